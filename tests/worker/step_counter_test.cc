#include "worker/step_counter.h"

#include <gtest/gtest.h>

namespace tune::internal {
namespace {

class StepCounterTest : public testing::Test {
 protected:
  wire::Reported Step(const Json& metrics, double seconds = 1) {
    if (!counter_) counter_.emplace(experiment_, from_);
    counter_->StartStep(now_);
    now_ += seconds;
    return counter_->Count(metrics.is_null() ? Json::object() : metrics,
                           ask_at_, now_, 0);
  }

  void SetUp() override { ask_at_.set_sequence(INT64_MAX); }

  wire::Experiment experiment_;
  wire::Position from_;
  wire::AskAt ask_at_;
  std::optional<StepCounter> counter_;
  double now_ = 100;
};

TEST_F(StepCounterTest, TotalsGoOnFromTheCheckpoint) {
  from_.set_iteration(5);
  from_.set_sequence(9);
  from_.set_time_total_s(50);
  from_.set_timesteps_total(1000);
  const wire::Reported result = Step({{"timesteps_this_iter", 24}}, 2);
  EXPECT_EQ(result.iteration(), 6);
  EXPECT_EQ(result.sequence(), 10);
  EXPECT_EQ(result.time_total_s(), 52);
  EXPECT_EQ(Parse(result.metrics_json())["timesteps_total"], 1024);
}

TEST_F(StepCounterTest, APeriodIsMetByIterationsThatJumpOverIt) {
  experiment_.set_save_every(100);
  Step({{"training_iteration", 70}});
  EXPECT_FALSE(counter_->SaveIsDue());
  Step({{"training_iteration", 140}});
  Step({});
  EXPECT_TRUE(counter_->SaveIsDue());
  counter_->OnSaved(now_);
  EXPECT_EQ(Step({}).iteration(), 142);
  EXPECT_FALSE(counter_->SaveIsDue());
}

TEST_F(StepCounterTest, APeriodInSecondsCountsFromTheLastSave) {
  experiment_.set_save_every_s(10);
  Step({}, 9);
  counter_->OnSaved(now_);
  Step({}, 9);
  EXPECT_FALSE(counter_->SaveIsDue());
  Step({}, 1);
  EXPECT_TRUE(counter_->SaveIsDue());
}

TEST_F(StepCounterTest, ATrialWaitsOnlyAtItsHorizonAndNaNMeetsNoBound) {
  wire::Bound& stop = *experiment_.add_stop();
  stop.set_key("val/acc");
  stop.set_value(0.9);
  wire::Bound& horizon = *ask_at_.add_bounds();
  horizon.set_key("training_iteration");
  horizon.set_value(2);
  const wire::Reported first = Step({{"val", {{"acc", "NaN"}}}});
  EXPECT_EQ(first.last(), wire::Reported::NOT_LAST);
  EXPECT_FALSE(first.waits());
  EXPECT_TRUE(Step({}).waits());
  EXPECT_EQ(Step({{"val", {{"acc", 0.9}}}}).last(), wire::Reported::AT_BOUND);
}

}  // namespace
}  // namespace tune::internal
