#include "worker/cache.h"

#include <gtest/gtest.h>

#include "os/private_dir.h"
#include "upload/store.h"

namespace tune::internal {
namespace {

class CacheTest : public testing::Test {
 protected:
  Cache::Lease Get(const std::string& content) {
    ReplaceFile(dir_.path() / "source", content);
    return cache_.Get(SumTree(dir_.path() / "source").digest,
                      [&](const Path& root) {
                        ++fetches_;
                        AppendToFile(root, content);
                      },
                      {});
  }

  PrivateDir dir_;
  Cache cache_{dir_.path() / "cache", 10};
  int fetches_ = 0;
};

TEST_F(CacheTest, ATreeIsFetchedOnceUnlessItIsSpoilt) {
  Get("abc");
  AppendToFile(*Get("abc"), "!");
  EXPECT_EQ(fetches_, 1);
  EXPECT_EQ(ReadFile(*Get("abc")), "abc");
}

TEST_F(CacheTest, EvictedTreesLeaveTheDiskEvenIfAKillCameBetween) {
  const Path dir = dir_.path() / "other";
  MakeDirs(dir / "abc.gone-1");
  {
    Cache cache(dir, 0);
    for (const char* digest : {"a", "b"})
      cache.Get(digest, [](const Path& root) { WriteFile(root, "x"); }, {});
  }
  EXPECT_EQ(NamesIn(dir), Strings{"b"});
}

TEST_F(CacheTest, EvictionSparesWhatIsHeld) {
  const Cache::Lease held = Get("held, and over the budget");
  const Path old = *Get("older");
  const Path recent = *Get("recently");
  Get("x");
  EXPECT_TRUE(exists(*held));
  EXPECT_FALSE(exists(old));
  EXPECT_TRUE(exists(recent));
}

}  // namespace
}  // namespace tune::internal
