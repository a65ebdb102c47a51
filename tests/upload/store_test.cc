#include "upload/store.h"

#include <gmock/gmock.h>

#include "net/aws.h"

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

TEST(AwsTest, AddressesABucketAsItsServerExpects) {
  AwsAccess access{.region = "eu-west-3"};
  EXPECT_EQ(access.BucketUrl("a"), "https://a.s3.eu-west-3.amazonaws.com");
  EXPECT_EQ(access.BucketUrl("a.b"), "https://s3.eu-west-3.amazonaws.com/a.b");
  access.endpoint = "http://localhost:9000/";
  EXPECT_EQ(access.BucketUrl("a"), "http://localhost:9000/a");
}

}  // namespace
}  // namespace tune::internal
