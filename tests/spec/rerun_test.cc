#include "spec/rerun.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "spec/reading.h"

namespace tune::internal {
namespace {

using testing::HasSubstr;

std::string RefusalOfRerun(const std::string& first,
                           const std::string& second) {
  return RefusalOf([&] { SpecWith(second, SpecWith(first).stored); });
}

TEST(Rerun, KeepsTheSeedThatWasDrawn) {
  const Spec first = SpecWith("{}");
  EXPECT_EQ(SpecWith("{}", first.stored).rules.study.seed,
            first.rules.study.seed);
}

TEST(Rerun, MayChangeHowTrialsRun) {
  EXPECT_EQ(
      RefusalOfRerun(
          R"({"checkpoint": {"keep": 1}})",
          R"({"num_samples": 9, "failure": {"grace_s": 1}, "env": {"A": 1}})"),
      "");
}

TEST(Rerun, MaySpellTheSameSettingsAnotherWay) {
  EXPECT_EQ(
      RefusalOfRerun(
          R"({"searcher": "TPE"})",
          R"({"searcher": {"type": "tpe"}, "metric": ["loss"], "mode": ["MIN"]})"),
      "");
}

TEST(Rerun, ListsEveryForbiddenChange) {
  EXPECT_THAT(
      RefusalOfRerun(
          R"({"seed": 1})",
          R"({"seed": 2, "mode": "max", "config": {}, "searcher": "gp", "num_samples": 2})"),
      HasSubstr(R"(begun:
  mode: "min" -> "max"
  config/x: {"uniform":[0,1]} -> nothing
  seed: 1 -> 2
  searcher/type: "auto" -> "gp"
Change them back)"));
}

TEST(Rerun, MayOnlyRaiseMaxT) {
  const std::string low = R"({"type": "asha", "max_t": 4})";
  const std::string high = R"({"type": "asha", "max_t": "1e1"})";
  const auto plain = [](const std::string& base) {
    return R"({"scheduler": )" + base + "}";
  };
  const auto wrapped = [&](const std::string& base) {
    return plain(R"({"type": "resource_changing", "base": )" + base + "}");
  };
  EXPECT_EQ(RefusalOfRerun(plain(low), plain(high)), "");
  EXPECT_EQ(RefusalOfRerun(wrapped(low), wrapped(high)), "");
  EXPECT_THAT(RefusalOfRerun(wrapped(high), wrapped(low)),
              HasSubstr(R"(scheduler/base/max_t: "1e1" -> 4)"));
  EXPECT_THAT(RefusalOfRerun(plain(R"("asha")"), plain(low)),
              HasSubstr("scheduler/max_t: nothing -> 4"));
}

TEST(Rerun, MayRaiseMaxTOfAProgramsOwnScheduler) {
  const auto with = [](int max_t) {
    return Json{{"scheduler", {{"type", "mine"}, {"max_t", max_t}}}};
  };
  const SettingList settings = ExperimentSettings();
  const Setting& scheduler = *FindSetting(settings, "scheduler");
  EXPECT_EQ(ForbiddenChanges(scheduler, with(1), with(2), false), Strings());
  EXPECT_EQ(ForbiddenChanges(scheduler, with(2), with(1), false),
            Strings{"scheduler/max_t: 2 -> 1"});
}

TEST(Rerun, FixesConstraintsOnlyForAGrid) {
  EXPECT_EQ(RefusalOfRerun("{}", R"({"constraints": ["{x} < 0.5"]})"), "");
  const std::string grid = R"({"config": {"x": {"grid_search": [0, 1]}})";
  EXPECT_THAT(
      RefusalOfRerun(grid + "}", grid + R"(, "constraints": ["{x} < 0.5"]})"),
      HasSubstr("constraints: nothing -> "));
}

TEST(Rerun, FixesAProgramsStoppers) {
  Json stored = SpecWith("{}").stored;
  stored["stoppers"] = {"plateau"};
  EXPECT_THAT(RefusalOf([&] { SpecWith("{}", stored); }),
              HasSubstr(R"(stoppers: ["plateau"] -> nothing)"));
}

TEST(Rerun, AKeysOwnRuleWinsOverThatOfItsObject) {
  const auto members = []() -> SettingList {
    return {{.name = "fixed", .on_rerun = OnRerun::kFixed},
            {.name = "free", .on_rerun = OnRerun::kMayChange}};
  };
  Setting object = {"o", takes::Object(members)};
  const Json before = Parse(R"({"o": {"fixed": 1, "free": 1}})");
  EXPECT_EQ(ForbiddenChanges(object, before, Json::object(), false),
            Strings{"o/fixed: 1 -> nothing"});
  object.on_rerun = OnRerun::kFixed;
  EXPECT_EQ(
      ForbiddenChanges(object, before, Parse(R"({"o": {"fixed": 1}})"), false),
      Strings());
}

}  // namespace
}  // namespace tune::internal
