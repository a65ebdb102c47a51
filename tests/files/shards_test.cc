#include "files/shards.h"

#include <gmock/gmock.h>

#include <string>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "os/private_dir.h"

namespace tune::internal {
namespace {

class ShardsTest : public testing::Test {
 protected:
  // Adds one of `count` shards, which holds its attempt's number in a file
  // named after its rank. Returns whether that made the checkpoint whole.
  bool Add(int attempt, int64_t index, int rank, int count = 2) {
    const Path folder = FreshPath(WorkDir(experiment_.path()));
    MakeDirs(folder);
    WriteFile(folder / std::to_string(rank), std::to_string(attempt));
    const Shard shard{{0, index}, attempt, rank, count, SumTree(folder)};
    return !AddShard(folder, experiment_.path(), shard).digest.empty();
  }

  std::string Saved(int64_t index, int rank) const {
    return ReadFile(CheckpointDir(experiment_.path(), {0, index}) /
                    std::to_string(rank));
  }

  // As if the head had died just before it gave the joined folder its name.
  void Unpublish(int64_t index, const char* gathering) {
    std::filesystem::rename(
        CheckpointDir(experiment_.path(), {0, index}),
        WorkDir(experiment_.path()) / "shards-0" / gathering / "0");
  }

 private:
  PrivateDir experiment_;
};

TEST_F(ShardsTest, ANewAttemptDoesNotUseTheShardsOfALostOne) {
  EXPECT_FALSE(Add(1, 0, 0));
  EXPECT_FALSE(Add(2, 0, 1));
  EXPECT_TRUE(Add(2, 0, 0));
  EXPECT_EQ(Saved(0, 0), "2");
}

TEST_F(ShardsTest, ALateShardOfALostAttemptChangesNothing) {
  EXPECT_FALSE(Add(10, 0, 0));
  EXPECT_FALSE(Add(9, 0, 1));
  EXPECT_TRUE(Add(10, 0, 1));
  EXPECT_FALSE(Add(9, 0, 0));
  EXPECT_FALSE(Add(9, 0, 1));
  EXPECT_EQ(Saved(0, 0), "10");
  EXPECT_EQ(Saved(0, 1), "10");
}

TEST_F(ShardsTest, ALostAttemptsWholeCheckpointDoesNotReplaceALaterOne) {
  EXPECT_TRUE(Add(1, 0, 0, 1));
  EXPECT_TRUE(Add(2, 0, 0, 1));
  EXPECT_FALSE(Add(1, 0, 0, 1));
  EXPECT_EQ(Saved(0, 0), "2");
}

TEST_F(ShardsTest, ARepeatedShardDoesNotHoldUpTheNextCheckpoint) {
  EXPECT_FALSE(Add(1, 0, 0));
  EXPECT_TRUE(Add(1, 0, 1));
  EXPECT_TRUE(Add(1, 0, 1));
  EXPECT_FALSE(Add(1, 1, 0));
  EXPECT_FALSE(Add(1, 0, 1));
  EXPECT_TRUE(Add(1, 1, 1));
}

TEST_F(ShardsTest, TheLastShardComesAgainAfterTheHeadDiedWithAllJoined) {
  EXPECT_FALSE(Add(1, 0, 1));
  EXPECT_TRUE(Add(1, 0, 0));
  Unpublish(0, "1-0");
  EXPECT_TRUE(Add(1, 0, 0));
  EXPECT_EQ(Saved(0, 1), "1");
}

}  // namespace
}  // namespace tune::internal
