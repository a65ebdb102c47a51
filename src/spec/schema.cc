#include "spec/schema.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/error.h"
#include "base/setting.h"
#include "spec/spec.h"

namespace tune::internal {
namespace {

// 15 in place of 15.0.
Json PlainNumber(double number) { return *ParseNumber(FormatNumber(number)); }

// Null if there is none. A member that starts with a value which the key does
// not take, such as 0 for "no limit", gives none.
Json DefaultOf(const Setting& setting) try {
  if (setting.required || setting.target.initial == nullptr) return nullptr;
  const Json initial = setting.target.initial();
  if (initial.empty()) return nullptr;
  const Json value = setting.type.Read(Field(initial));
  return value.is_number_float() ? PlainNumber(value) : value;
} catch (const InputError&) {
  return nullptr;
}

Json NumberSchema(const SettingType& type, const char* name) {
  Json schema = {{"type", name}};
  if (std::isfinite(type.low))
    schema[type.excludes_low ? "exclusiveMinimum" : "minimum"] =
        PlainNumber(type.low);
  if (std::isfinite(type.high)) schema["maximum"] = PlainNumber(type.high);
  return schema;
}

// Turns declarations into a JSON schema. Each `at` is the JSON pointer at which
// the result will stand, so that a scheduler's `base` can refer back to it.
class SchemaWriter {
 public:
  Json OfObject(const SettingList& settings, const std::string& at) {
    Json schema = {{"type", "object"}, {"additionalProperties", false}};
    for (const Setting& setting : settings) {
      Json& property = schema["properties"][setting.name];
      property = OfType(setting.type,
                        fmt::format("{}/properties/{}", at, setting.name));
      if (CountsSeconds(setting.name))  // Or a duration, such as "90m".
        property["type"] = Json::array({"number", "string"});
      property["description"] = setting.help;
      if (const Json value = DefaultOf(setting); !value.is_null())
        property["default"] = value;
      if (setting.required) schema["required"].push_back(setting.name);
    }
    return schema;
  }

 private:
  Json OfType(const SettingType& type, std::string at) {
    if (type.alternative != nullptr) at += "/anyOf/0";
    Json schema = OfOneValue(type, type.is_list ? at + "/items" : at);
    if (type.is_list) schema = {{"type", "array"}, {"items", schema}};
    if (type.fewest_items > 0) schema["minItems"] = type.fewest_items;
    if (type.alternative == nullptr) return schema;
    return {{"anyOf", Json::array({schema, Parse(type.alternative)})}};
  }

  Json OfOneValue(const SettingType& type, const std::string& at) {
    using enum SettingType::Kind;
    switch (type.kind) {
      case kFlag:
        return {{"type", "boolean"}};
      case kInteger:
        return NumberSchema(type, "integer");
      case kNumber:
        return NumberSchema(type, "number");
      case kBytes:
        return {{"type", Json::array({"number", "string"})}};
      case kName:
        return {{"type", "string"}};
      case kWord:
        return {{"enum", type.Words()}};
      case kObject:
        return OfObject(type.settings(), at);
      case kChoice:
        return OfChoice(type, at);
      case kCustom:
        break;
    }
    return Parse(type.schema);
  }

  Json OfChoice(const SettingType& type, const std::string& at) {
    const auto [first, is_new] = choices_.emplace(type.variants, at);
    if (!is_new) return {{"$ref", first->second}};
    Json forms = Json::array();
    Strings bare_names;
    for (const Variant& variant : type.variants()) {
      Json form = OfObject(SettingsOf(variant),
                           fmt::format("{}/anyOf/{}", at, forms.size()));
      if (!form.contains("required")) bare_names.emplace_back(variant.name);
      form["properties"]["type"] = {{"const", variant.name}};
      form["required"].push_back("type");
      forms.push_back(form);
    }
    if (type.allows_bare_name) forms.push_back({{"enum", bare_names}});
    return {{"anyOf", forms}};
  }

  std::map<Variants (*)(), std::string> choices_;  // Where each was written.
};

}  // namespace

std::string ExperimentSchema() {
  Json schema = SchemaWriter().OfObject(ExperimentSettings(), "#");
  schema["$schema"] = "https://json-schema.org/draft/2020-12/schema";
  schema["$comment"] = "`tools/dev schema` writes this file from the sources.";
  schema["title"] = "A tunectl experiment";
  return Dump(schema, 2) + '\n';
}

}  // namespace tune::internal
