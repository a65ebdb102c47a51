#include "os/telling_line.h"

#include <gtest/gtest.h>

namespace tune::internal {
namespace {

TEST(TellingLineTest, ItIsTheLastThatLooksLikeAnError) {
  EXPECT_EQ(
      TellingLine("Traceback (most recent call last):\n  File \"a.py\", line "
                  "1\n    raise KeyError(\"Error: x\")\n"
                  "KeyError: 'x'\nUserWarning: cannot flush\nwandb: done\n",
                  false),
      "KeyError: 'x'");
  EXPECT_EQ(
      TellingLine("terminate called after throwing\n  what():  bad size\n",
                  false),
      "what():  bad size");
  EXPECT_EQ(TellingLine(
                "usage: t.py [-h]\nt.py: error: unrecognized arguments: --lr\n",
                false),
            "t.py: error: unrecognized arguments: --lr");
  EXPECT_EQ(TellingLine("sh: 1: trian: not found\nbye", true),
            "sh: 1: trian: not found");
}

TEST(TellingLineTest, ChatterIsTakenOnlyOnRequest) {
  EXPECT_EQ(TellingLine("10%\r20%\n\n", false), "");
  EXPECT_EQ(TellingLine("10%\r20%\n\n", true), "20%");
  EXPECT_EQ(TellingLine("", true), "");
}

}  // namespace
}  // namespace tune::internal
