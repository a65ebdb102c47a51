#include "os/machine.h"

#include <gtest/gtest.h>

#include "os/private_dir.h"

namespace tune::internal {
namespace {

class CgroupTest : public testing::Test {
 protected:
  void Put(const Path& file, std::string_view text) {
    MakeDirs((root_.path() / file).parent_path());
    AppendToFile(root_.path() / file, text);
  }

  PrivateDir root_;
};

TEST_F(CgroupTest, Version2TakesTheTightestOfAGroupAndItsParents) {
  Put("proc/self/cgroup", "0::/jobs/mine\n");
  Put("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  Put("sys/fs/cgroup/jobs/memory.max", "max\n");
  Put("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  Put("sys/fs/cgroup/jobs/mine/memory.max", "1073741824\n");
  const CgroupLimits limits = ReadCgroupLimits(root_.path());
  EXPECT_EQ(limits.cpus, 2.5);
  EXPECT_EQ(limits.memory, 1 << 30);
}

TEST_F(CgroupTest, Version1IsFoundInAContainerThatSeesOnlyItsOwnGroup) {
  Put("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
  Put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  Put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  Put("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  const CgroupLimits limits = ReadCgroupLimits(root_.path());
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory, 4096);
}

TEST_F(CgroupTest, AQuotaOfMinusOneIsNoLimit) {
  Put("proc/self/cgroup", "3:cpu:/\n");
  Put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  Put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(ReadCgroupLimits(root_.path()).cpus, std::nullopt);
}

}  // namespace
}  // namespace tune::internal
