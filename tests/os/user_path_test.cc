#include "os/user_path.h"

#include <gtest/gtest.h>
#include <pwd.h>

#include <cstdlib>
#include <string>

#include "os/private_dir.h"

namespace tune::internal {
namespace {

TEST(UserPath, HomeFoldersAreExpandedOnlyAtTheStart) {
  setenv("HOME", "/home/me", 1);
  EXPECT_EQ(ExpandPath("~"), "/home/me");
  EXPECT_EQ(ExpandPath("~/runs"), "/home/me/runs");
  EXPECT_EQ(ExpandPath("~root/runs"), Path(getpwnam("root")->pw_dir) / "runs");
  EXPECT_EQ(ExpandPath("./~/a~"), "./~/a~");
  EXPECT_THROW(ExpandPath("~no-such-user/runs"), InputError);
}

TEST(UserPath, VariablesAreExpandedOnceOrRefused) {
  setenv("TUNE_TEST_DISK", "/a$b", 1);
  setenv("TUNE_TEST_EMPTY", "", 1);
  EXPECT_EQ(ExpandPath("$TUNE_TEST_DISK/x${TUNE_TEST_DISK}y"), "/a$b/x/a$by");
  EXPECT_EQ(ExpandPath("a$$b/$1/c$"), "a$b/$1/c$");
  EXPECT_EQ(ExpandPath(EscapePath("/a$b/$$/${c}")), "/a$b/$$/${c}");
  EXPECT_THROW(ExpandPath("$TUNE_TEST_UNSET/runs"), InputError);
  EXPECT_THROW(ExpandPath("${TUNE_TEST_EMPTY}/runs"), InputError);
}

TEST(UserPath, WhatIsThereIsTakenLiterally) {
  setenv("HOME", "/home/me", 1);
  const PrivateDir base;
  MakeDirs(base.path() / "~/runs/old");
  EXPECT_EQ(ExpandUnlessPresent("~/runs", base.path()), "~/runs");
  EXPECT_EQ(ExpandUnlessPresent("~/runs", base.path(), "old"), "~/runs");
  EXPECT_EQ(ExpandUnlessPresent("~/runs", base.path(), "new"), "/home/me/runs");
}

}  // namespace
}  // namespace tune::internal
