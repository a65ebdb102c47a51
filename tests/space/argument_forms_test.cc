#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "space/placeholders.h"
#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string CommandLine(const Strings& command, const char* config) {
  const Json parsed = Parse(config);
  return Join(ExpandCommand(command, {.config = &parsed, .budget = 9}), " ");
}

TEST(ArgumentFormsTest, AFlagGoesWithItsAbsentValue) {
  EXPECT_EQ(CommandLine({"p", "--m", "{m}", "-r", "{tune.checkpoint}/x", "--n",
                         "{n...}", "--k", "{k}", "{m}"},
                        R"({"k": 1, "n": null})"),
            "p --k 1");
  EXPECT_EQ(CommandLine({"-a", "--m={m}", "-b", "m={m}", "-c", "{m?-m}", "--",
                         "{m}", "-1", "{m}", "--d=1", "{m}"},
                        "{}"),
            "-a -b -c -- -1 --d=1");
}

TEST(ArgumentFormsTest, ASwitchMayBeNegated) {
  EXPECT_EQ(CommandLine({"{!on?a}", "{!off?b}", "{!inactive?c}"},
                        R"({"on": true, "off": false})"),
            "b");
}

TEST(ArgumentFormsTest, ArgparseGetsFlagsAndSpreadLists) {
  const char* config =
      R"({"l": [1, "a"], "no": false, "none": null, "o": {"x": -1e-5}, "on": true})";
  EXPECT_EQ(CommandLine({"{tune.argparse}"}, config),
            "--l 1 a --o.x=-1e-05 --on");
  EXPECT_EQ(CommandLine({"{l...}", "{on...}", "{tune.budget}"}, config),
            "1 a true 9");
  EXPECT_EQ(CommandLine({"{tune.config}"}, R"({"a": [1]})"), R"({"a":[1]})");
}

TEST(ArgumentFormsTest, AParameterNamedLikeAFormKeepsItsMeaning) {
  EXPECT_EQ(CommandLine({"{!a?on}", "{a:python}", "{a...}"},
                        R"({"a": 1, "!a": 1, "a:python": true, "a...": [1]})"),
            "on true [1]");
  const auto is_parameter = [](const std::string& name) {
    return name == "!a";
  };
  EXPECT_THAT(PlaceholderPaths("{!a?x}{!b?x}{c:python}", true, is_parameter),
              ElementsAre("!a", "b", "c"));
}

TEST(ArgumentFormsTest, ASpreadListIsAWholeArgument) {
  EXPECT_THAT(RefusalOf([] { PlaceholderPaths("--l={l...}", true); }),
              HasSubstr("{l...} gives several arguments"));
  EXPECT_THAT(RefusalOf([] { PlaceholderPaths("{l...}", false); }),
              HasSubstr("a whole argument"));
}

}  // namespace
}  // namespace tune::internal
