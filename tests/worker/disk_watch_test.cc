#include "worker/disk_watch.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <optional>
#include <string>

#include "os/private_dir.h"

namespace tune::internal {
namespace {

TEST(LackOfRoom, NeedsAComplaintThatFitsThisDisk) {
  const PrivateDir dir;
  const auto blame = [&](const std::string& error, bool saving, bool low) {
    return LackOfRoom(dir.path(), {error, saving, low}).value_or(0);
  };
  const std::string full = "OSError: [Errno 28] No space left on device";
  EXPECT_EQ(blame(full, false, true), ENOSPC);
  EXPECT_EQ(blame(full, true, false), 0);
  EXPECT_EQ(blame("ValueError: nan", true, true), 0);
  EXPECT_EQ(blame(full + ": '/dev/full'", true, true), 0);
  EXPECT_EQ(blame("/bin/sh: write error: No space left on device", false, true),
            ENOSPC);
  EXPECT_EQ(
      blame(full + ": '" + dir.path().string() + "/gone/w'", false, false),
      ENOSPC);
  EXPECT_EQ(blame("[Errno 122] Disk quota exceeded", true, false), EDQUOT);
  EXPECT_EQ(blame("[Errno 122] Disk quota exceeded", false, false), 0);
}

}  // namespace
}  // namespace tune::internal
