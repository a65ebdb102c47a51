#include "spec/secrets.h"

namespace tune::internal {
namespace {

void Mask(Json& value) {
  constexpr const char* kMask = "(not stored)";
  if (value.is_object()) {
    for (Json& member : value) member = kMask;
  } else if (!value.is_null()) {
    value = Json::array({kMask});
  }
}

}  // namespace

void RemoveSecrets(const SettingList& settings, Json& object) {
  if (!object.is_object()) return;
  for (const Setting& setting : settings) {
    if (!object.contains(setting.name)) continue;
    Json& value = object[setting.name];
    if (setting.in_record == InRecord::kLeftOut) {
      object.erase(setting.name);
    } else if (setting.in_record == InRecord::kMasked) {
      Mask(value);
    } else if (value.is_array()) {
      for (Json& item : value) RemoveSecrets(setting.type.KeysIn(item), item);
    } else {
      RemoveSecrets(setting.type.KeysIn(value), value);
    }
  }
}

}  // namespace tune::internal
