#include "upload/store.h"

#include <gmock/gmock.h>

namespace tune::internal {
namespace {

TEST(StoreKeyTest, NoKeyLeavesItsFolderOrNamesAWholeArea) {
  EXPECT_TRUE(StoreKey::IsValid("trials/00001-files_000001-ab"));
  for (const char* key :
       {"", "trials", "trials/", "trials/..", "trials/0/../..", "/trials/0",
        "other/0", "record/0 *", "record/-rf"}) {
    EXPECT_FALSE(StoreKey::IsValid(key)) << key;
  }
}

TEST(EmptyFoldersTest, FindsThoseWithNoEntry) {
  EXPECT_EQ(EmptyFolders({"", {{"", true}}}), Strings{""});
  EXPECT_EQ(
      EmptyFolders(
          {"", {{"", true}, {"a", true}, {"a/b", true}, {"c", true}, {"c/d"}}}),
      Strings{"a/b"});
}

}  // namespace
}  // namespace tune::internal
