#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <vector>

#include "os/private_dir.h"
#include "record/format.h"
#include "record/reader.h"
#include "record/writer.h"

namespace tune::internal {
namespace {

using testing::ElementsAre;

class RecordTest : public testing::Test {
 protected:
  RecordTest() {
    RecordWriter::Create(dir(), {.entries = {RunStarted{{{"seed", 1}}}}});
    writer_ = std::make_unique<RecordWriter>(dir());
  }

  const Path& dir() const { return dir_.path(); }

  AttemptStarted Attempt(int number, int64_t from) const {
    return {0, number, "node", config_, {from, from}};
  }
  static Result Step(int attempt, int64_t sequence) {
    return {.attempt = attempt, .sequence = sequence};
  }
  TrialSummary Ended(TrialId id, double objective,
                     std::optional<EndCause> end) const {
    return {.id = id, .config = config_, .objective = objective, .end = end};
  }

  PrivateDir dir_;
  ConfigPtr config_ = std::make_shared<const Config>(Config::object());
  std::unique_ptr<RecordWriter> writer_;
};

TEST_F(RecordTest, ARestoreTakesUndoneStepsFromTheHistoryButNotTheRecord) {
  writer_->Commit({.entries = {Attempt(1, 0), Step(1, 1), Step(1, 2),
                               Attempt(2, 1), Step(2, 2)}});
  RecordReader reader(dir());
  std::vector<int> attempts;
  reader.ReadHistory(
      0, [&](const Result& result) { attempts.push_back(result.attempt); });
  EXPECT_THAT(attempts, ElementsAre(1, 2));
  std::vector<bool> is_result;
  reader.ReadEntries(
      1, reader.LastId(), RecordReader::Entries::kAll,
      [&](int64_t /*id*/, Entry&& entry) {
        is_result.push_back(std::holds_alternative<Result>(entry));
      });
  EXPECT_THAT(is_result, ElementsAre(false, true, true, false, true));
}

TEST_F(RecordTest, ABatchThatFailsLeavesNothing) {
  EXPECT_THROW(
      writer_->Commit({.entries = {Step(1, 1), Attempt(1, 0), Attempt(1, 0)}}),
      DatabaseError);
  EXPECT_EQ(RecordReader(dir()).LastId(), 1);
  EXPECT_EQ(writer_->last_id(), 1);
}

TEST_F(RecordTest, TheBestTrialIsOneThatMayWinIfThereIsAny) {
  const Study by{.metric = "loss"};
  writer_->Commit({.trials = {Ended(0, NAN, EndCause::kCompleted),
                              Ended(1, 2, EndCause::kStopped),
                              Ended(2, 1, EndCause::kFailed)}});
  RecordReader reader(dir());
  EXPECT_EQ(reader.BestTrial(by)->trial, 2);
  EXPECT_TRUE(reader.BestTrial(by)->fallback);
  writer_->Commit(
      {.trials = {Ended(3, 9, EndCause::kStoppedByUser),
                  Ended(4, 8, std::nullopt), Ended(5, 8, EndCause::kBound)}});
  EXPECT_EQ(reader.BestTrial(by)->trial, 4);
  EXPECT_FALSE(reader.BestTrial(by)->fallback);
  EXPECT_EQ(reader.BestTrial(by, true)->trial, 2);
}

TEST_F(RecordTest, NodesChangeOneByOneAndGoWithTheirRun) {
  writer_->Commit(
      {.nodes = {{NodeId{1}, "a"}, {NodeId{2}, "b"}, {NodeId{3}, "c"}}});
  writer_->Commit({.nodes = {{NodeId{1}, nullptr}, {NodeId{3}, "C"}}});
  EXPECT_THAT(RecordReader(dir()).ReadNodes(), ElementsAre("b", "C"));
  writer_->Commit({.entries = {RunStarted{{{"seed", 1}}}}});
  EXPECT_TRUE(RecordReader(dir()).ReadNodes().empty());
}

TEST_F(RecordTest, AMissingEntryIsDamage) {
  writer_->Commit({.entries = {Step(1, 1), Step(1, 2)}});
  Database(RecordPath(dir()), Database::Access::kWrite)
      .Script("DELETE FROM results WHERE id = 2");
  EXPECT_THROW(RecordReader(dir()).ReadEntries(
                   0, 3, RecordReader::Entries::kAll, [](int64_t, Entry&&) {}),
               InputError);
}

}  // namespace
}  // namespace tune::internal
