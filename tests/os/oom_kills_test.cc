#include "os/oom_kills.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "os/private_dir.h"

namespace tune::internal {
namespace {

// Takes the text of /proc/self/cgroup, and the file that should count.
class OomKillsTest
    : public testing::TestWithParam<std::pair<const char*, const char*>> {
 protected:
  void Count(const Path& file, int kills) {
    MakeDirs((root_.path() / file).parent_path());
    WriteFile(root_.path() / file,
              "oom_kill_disable 9\noom_kill " + std::to_string(kills) + "\n");
  }

  PrivateDir root_;
};

TEST_P(OomKillsTest, EachNewKillOfTheNearestCounterIsClaimedOnce) {
  const auto [groups, counter] = GetParam();
  MakeDirs(root_.path() / "proc/self");
  WriteFile(root_.path() / "proc/self/cgroup", groups);
  Count("proc/vmstat", 50);
  Count(counter, 3);
  OomKills kills(root_.path());
  Count("proc/vmstat", 60);
  Count(counter, 3);
  kills.Look(1);
  EXPECT_FALSE(kills.AnySince(0));
  Count(counter, 5);
  kills.Look(2);
  EXPECT_FALSE(kills.ClaimSince(2.5));
  EXPECT_TRUE(kills.ClaimSince(1.5));
  EXPECT_TRUE(kills.ClaimSince(1.5));
  EXPECT_FALSE(kills.ClaimSince(0));
}

INSTANTIATE_TEST_SUITE_P(
    Counters, OomKillsTest,
    testing::Values(
        std::pair("0::/jobs/mine\n", "sys/fs/cgroup/jobs/mine/memory.events"),
        std::pair("0::/jobs/mine\n", "sys/fs/cgroup/jobs/memory.events"),
        std::pair("4:memory:/docker/abc\n",
                  "sys/fs/cgroup/memory/memory.oom_control"),
        std::pair("0::/\n", "proc/vmstat")));

}  // namespace
}  // namespace tune::internal
