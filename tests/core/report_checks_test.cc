#include "core/report_checks.h"

#include <gmock/gmock.h>

#include <optional>
#include <vector>

namespace tune::internal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ReportChecksTest : public testing::Test {
 protected:
  Strings See(const Entry& entry) {
    if (!checks_) checks_.emplace(rules_, watched_);
    Strings warnings;
    checks_->Observe(entry, warnings);
    return warnings;
  }
  Strings Report(const Json& metrics, double time = 0) {
    return See(Result{.timestamp = time, .metrics_json = Dump(metrics)});
  }

  Rules rules_{.study = {.metric = "loss"}};
  std::vector<WatchedKey> watched_;
  std::optional<ReportChecks> checks_;
};

TEST_F(ReportChecksTest, AMissingKeyIsNamedOnceWhenATrialHasFinished) {
  watched_ = {{"val_acc", "checkpoint/score"},
              {"epoch", "scheduler/time_attr"},
              {"phase", "progress/metrics", false},
              {"time_total_s", "scheduler/base/time_attr"}};
  rules_.stop = {{"epoch", 9}};
  EXPECT_THAT(See(TrialEnded{}), IsEmpty());
  EXPECT_THAT(
      Report({{"val", {{"acc", 1}}}, {"epoch", "first"}, {"phase", "a"}}),
      IsEmpty());
  EXPECT_THAT(See(TrialEnded{.cause = EndCause::kFailed}), IsEmpty());
  EXPECT_THAT(
      See(TrialEnded{}),
      ElementsAre(
          R"(checkpoint/score names "val_acc", but no result so far has it (did you mean "val/acc"?))",
          R"(scheduler/time_attr names "epoch", but no result so far has it as a number)"));
  EXPECT_THAT(See(RunEnded{}), IsEmpty());
}

TEST_F(ReportChecksTest, ASlowTrialNeedNotEndFirst) {
  rules_.study.further_objectives = {{"size"}};
  EXPECT_THAT(Report({{"loss", 1}}, 0), IsEmpty());
  EXPECT_THAT(Report({{"loss", 1}}, 3600), IsEmpty());
  EXPECT_THAT(Report({{"loss", 1}}, 7200), ElementsAre(HasSubstr("\"size\"")));
}

TEST_F(ReportChecksTest, AKeyNeedNotBeInEveryReport) {
  watched_ = {{"acc", "checkpoint/score"}};
  for (int step = 1; step < 200; ++step)
    EXPECT_THAT(Report({{step % 40 == 0 ? "acc" : "loss", 1}}), IsEmpty());
  EXPECT_THAT(See(RunEnded{}), IsEmpty());
}

TEST_F(ReportChecksTest, ABoundThatTheFirstValueIsPastPointsToItsOpposite) {
  rules_.stop = {{"loss", 0.1}, {"acc", 0.9, true}};
  EXPECT_THAT(Report({{"loss", 2}, {"acc", 0.5}}),
              ElementsAre(HasSubstr(R"(write "loss": {"below": 0.1})"),
                          HasSubstr(R"(write "acc": 0.9)")));
  EXPECT_THAT(Report({{"loss", 2}, {"acc", 0.5}}), IsEmpty());
}

TEST_F(ReportChecksTest, ATargetAndAGuardAgainstDivergenceDrawNoWarning) {
  rules_.stop = {{"loss", 5, true}, {"loss", 100}, {"epoch", 1}};
  EXPECT_THAT(Report({{"loss", 2}, {"epoch", 1}}), IsEmpty());
  EXPECT_THAT(Report({{"loss", 1000}}), IsEmpty());
}

TEST_F(ReportChecksTest, OnlyATopLevelKeyClashesWithAField) {
  EXPECT_THAT(Report({{"a", "date"}, {"b", {{"date", 1}}}}), IsEmpty());
  EXPECT_THAT(Report({{"date", 1}}), ElementsAre(HasSubstr("reported_date")));
  EXPECT_THAT(Report({{"date", 1}}), IsEmpty());
}

TEST_F(ReportChecksTest, WarnsOnceIfTrialsEndFarBeforeTheMaxTOfAuto) {
  rules_.policy = PolicyRules{"epoch", 100};
  Report({{"epoch", 9}});
  EXPECT_THAT(See(TrialEnded{0}), IsEmpty());
  EXPECT_THAT(See(TrialEnded{1}), IsEmpty());
  EXPECT_THAT(See(TrialEnded{2}), ElementsAre(HasSubstr("max_t is 100")));
  EXPECT_THAT(See(RunEnded{}), IsEmpty());
}

TEST_F(ReportChecksTest, WarnsOfMaxTAtTheEndOfAShortRun) {
  rules_.policy = PolicyRules{"epoch", 100};
  Report({{"epoch", 9}});
  See(TrialEnded{0});
  EXPECT_THAT(See(RunEnded{}), ElementsAre(HasSubstr("past epoch 9")));
}

TEST_F(ReportChecksTest, AcceptsAMaxTThatATrialComesNear) {
  rules_.policy = PolicyRules{"epoch", 100};
  Report({{"epoch", 99}});
  See(TrialEnded{0});
  EXPECT_THAT(See(RunEnded{}), IsEmpty());
}

}  // namespace
}  // namespace tune::internal
