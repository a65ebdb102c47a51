#include "files/layout.h"

#include <gtest/gtest.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "os/private_dir.h"

namespace tune::internal {
namespace {

// Such a file may vanish while the trial's own are being sent.
TEST(LayoutTest, TheDraftOfAReplacedFileIsNotTheTrialsOwn) {
  const PrivateDir dir;
  const Fd watch(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  ASSERT_GE(inotify_add_watch(watch.get(), dir.path().c_str(), IN_CREATE), 0);
  ReplaceFile(dir.path() / "params.json", "{}");
  std::array<char, 512> event{};
  ASSERT_GT(read(watch.get(), event.data(), event.size()), 0);
  const std::string draft = &event[sizeof(inotify_event)];
  EXPECT_NE(draft, "params.json");
  EXPECT_FALSE(IsTrialsOwn(draft)) << draft;
  EXPECT_TRUE(IsTrialsOwn(".params.json"));
}

}  // namespace
}  // namespace tune::internal
