// What an attempt and the backlog do about a head that goes, and its successor.
#include <gtest/gtest.h>

#include <deque>
#include <string>
#include <utility>

#include "rpc/translate.h"
#include "worker/attempt_fixture.h"
#include "worker/backlog.h"

namespace tune::internal {
namespace {

TEST_F(AttemptTest, TrainsOnFromAnUnrecordedCheckpointOnlyWithoutAHead) {
  experiment_.set_save_every(1);
  Start();
  const auto save = [&] {
    Line(kReport);
    Line(kSaved);
    return Stored();
  };
  const auto durable = [&](int64_t index) {
    return FromHead([&](wire::Message& message) {
      message.mutable_durable()->set_index(index);
    });
  };
  EXPECT_EQ(save(), "head: saved");
  attempt_->SetHeadless(true);
  EXPECT_EQ(Commands(), "trial: continue");
  attempt_->SetHeadless(false);
  EXPECT_EQ(save(), "head: saved");
  EXPECT_EQ(durable(0), "");
  EXPECT_EQ(durable(1), "trial: continue");
}

TEST_F(AttemptTest, IsLostIfTheInputsThatItStillFetchesChangeWithTheHead) {
  experiment_.add_files()->set_digest("old");
  Create();
  const auto introduce = [&](wire::Message& message) {
    *message.mutable_experiment() = experiment_;
  };
  EXPECT_EQ(FromHead(introduce), "");
  experiment_.mutable_files(0)->set_digest("new");
  EXPECT_EQ(FromHead(introduce), "cancel");
  Failure(CommandFailure::Kind::kOther);
  EXPECT_EQ(Outcome(), "LOST");
}

TEST(Backlog, FillsUpWithoutAHeadAndSendsTheNextOnlyWhatItLacks) {
  const AttemptId adopted{{}, 0, 1};
  const AttemptId moved{{}, 1, 1};
  Backlog backlog;
  for (const AttemptId& id : {adopted, moved}) {
    wire::Message start = MessageFor(id);
    start.mutable_start();
    backlog.OnCommand(start);
  }
  const auto print = [&](const AttemptId& id) {
    backlog.Add(OutputMessage(MessageFor(id).attempt(), wire::Output::STDOUT,
                              std::string(1 << 20, 'x')));
  };
  print(adopted);
  std::deque<wire::Message> unacknowledged = {backlog.Take()};
  EXPECT_EQ(backlog.Rewind(std::move(unacknowledged)).recaps_size(), 2);
  for (const AttemptId& id : {adopted, moved, moved}) print(id);
  EXPECT_FALSE(backlog.has_room());
  EXPECT_EQ(backlog.Peek(), nullptr);

  wire::Adopted answer;
  *answer.add_attempts() = MessageFor(adopted).attempt();
  answer.set_written_output(1);
  EXPECT_TRUE(backlog.OnAdopted(answer).contains(moved));
  EXPECT_TRUE(backlog.has_room());
  EXPECT_EQ(backlog.Take().output().serial(), 2);
  EXPECT_EQ(backlog.Peek(), nullptr);
}

}  // namespace
}  // namespace tune::internal
