#include "backend/settings.h"

namespace tune::internal {
namespace {

// In each, the first word is the default.
constexpr SettingType kBackendType =
    takes::OneOf("gloo|torch|tensorflow|horovod|none");
constexpr SettingType kReportsType = takes::OneOf("all|rank0");

SettingList GroupSettings() {
  return {
      {"backend", kBackendType,
       "How the ranks find each other. Default: gloo."},
      {"reports", kReportsType, "Which ranks report and save. Default: all."},
      {"timeout_s", takes::NumberAbove(0),
       "How long a rank may wait for the others.",
       Into<&GroupRules::timeout_s>()}};
}

}  // namespace

SettingList BackendSettings() {
  return {{"group", takes::Object(GroupSettings),
           "Starts a process in every bundle that is not empty."}};
}

std::string ReadGroup(const Field& group, const Strings& supplied,
                      GroupRules& rules) {
  AllowSettings(group, GroupSettings());
  ReadSettings(group, GroupSettings(), rules);
  if (const auto reports = group.Find("reports"))
    rules.all_report = kReportsType.Read(*reports) == "all";
  Strings names = kBackendType.Words();
  const auto backend = group.Find("backend");
  if (!backend) return names.front();
  names.insert(names.begin(), supplied.rbegin(), supplied.rend());
  return backend->OneOf(names);
}

}  // namespace tune::internal
