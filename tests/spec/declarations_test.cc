#include <gmock/gmock.h>

#include <map>
#include <string>

#include "os/file.h"
#include "spec/schema.h"
#include "spec/spec.h"

namespace tune::internal {
namespace {

using testing::HasSubstr;

std::string ReadDocument(const char* name) {
  return ReadFile(Path(TUNE_TEST_DATA) / "../../docs" / name);
}

// Adds every declared key by its path, such as "loggers[]/wandb/mode".
void Collect(const SettingList& settings, const std::string& prefix,
             std::map<std::string, Setting>& all) {
  for (const Setting& setting : settings) {
    const std::string path =
        prefix + setting.name + (setting.type.is_list ? "[]" : "");
    EXPECT_TRUE(all.emplace(path, setting).second) << path << " has two owners";
    if (setting.type.settings != nullptr)
      Collect(setting.type.settings(), path + "/", all);
    if (setting.type.variants == nullptr || !prefix.empty()) continue;
    for (const Variant& variant : setting.type.variants())
      Collect(SettingsOf(variant), path + "/" + variant.name + "/", all);
  }
}

std::map<std::string, Setting> AllDeclarations() {
  std::map<std::string, Setting> all;
  Collect(ExperimentSettings(), "", all);
  return all;
}

TEST(Declarations, TheCommittedSchemaIsUpToDate) {
  EXPECT_TRUE(ReadDocument("experiment.schema.json") == ExperimentSchema())
      << "run tools/dev schema";
}

TEST(Declarations, EachKeyHasHelp) {
  for (const auto& [path, setting] : AllDeclarations())
    EXPECT_THAT(setting.help, testing::EndsWith(".")) << path;
}

// A rerun compares lists whole, and cannot compare what is not stored.
TEST(Declarations, ARerunCanEnforceEachRule) {
  for (const auto& [path, setting] : AllDeclarations()) {
    if (setting.on_rerun == OnRerun::kAsParent) continue;
    EXPECT_THAT(path, testing::Not(HasSubstr("[]/")));
    EXPECT_EQ(setting.in_record, InRecord::kKept) << path;
  }
}

TEST(Declarations, TheDocsListWhatARerunMayNotChange) {
  const std::string page = ReadDocument("crashes.md");
  const auto is_listed = [&](const Setting& setting, const char* effect) {
    const size_t end = page.find(effect);
    const size_t start = page.rfind('\n', end);
    return page.find(std::string("`") + setting.name + "`", start) < end;
  };
  for (const Setting& setting : ExperimentSettings()) {
    const bool is_fixed = setting.on_rerun == OnRerun::kFixed ||
                          setting.on_rerun == OnRerun::kFixedForGrids;
    EXPECT_EQ(is_listed(setting, "| refused, with the difference"),
              is_fixed && !setting.amendable)
        << setting.name;
    EXPECT_EQ(is_listed(setting, "| refused without [`--amend`]"),
              setting.amendable)
        << setting.name;
  }
}

}  // namespace
}  // namespace tune::internal
