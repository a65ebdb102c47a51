#include "space/placeholders.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Strings Expanded(const Strings& command, const char* config) {
  const Json parsed = Parse(config);
  return ExpandCommand(
      command,
      {.config = &parsed, .trial_id = 4, .seed = 9, .trial_dir = "/t"});
}

TEST(PlaceholderTest, ValuesPrintAsPeopleWriteThem) {
  EXPECT_THAT(
      Expanded({"{a}", "--b={o/b.c}", "{list}", "{on}", "{text}"},
               R"j({"a": 2.0, "o": {"b.c": 1e-5}, "list": [1.0, "x"],
                           "on": true, "text": "$(x) {a}"})j"),
      ElementsAre("2.0", "--b=1e-05", R"([1.0,"x"])", "true", "$(x) {a}"));
}

TEST(PlaceholderTest, TheTrialsOwnValuesAreGiven) {
  EXPECT_THAT(Expanded({"{tune.trial_dir}/{tune.trial_id}-{tune.seed}",
                        "--from={tune.checkpoint}"},
                       "{}"),
              ElementsAre("/t/4-9"));
}

TEST(PlaceholderTest, InactiveKeysAndFlagsThatAreOffDropTheirArgument) {
  EXPECT_THAT(Expanded({"--m={m}", "{on?--on}", "{off?--off}", "{m?--m}", ""},
                       R"({"on": true, "off": false})"),
              ElementsAre("--on", ""));
}

TEST(PlaceholderTest, DoubledBracesAndShellVariablesAreLiteral) {
  EXPECT_THAT(Expanded({"{{{a}}}", "${HOME:-${X}}/{a}"}, R"({"a": 1})"),
              ElementsAre("{1}", "${HOME:-${X}}/1"));
}

TEST(PlaceholderTest, AllParametersBecomeArgumentsOrOverrides) {
  const char* config = R"({"n": "1", "o": {"lr": 0.5}, "s": "a,'b"})";
  EXPECT_THAT(Expanded({"{tune.args}"}, config),
              ElementsAre("--n=1", "--o.lr=0.5", "--s=a,'b"));
  EXPECT_THAT(Expanded({"{tune.overrides}"}, config),
              ElementsAre("n='1'", "o.lr=0.5", R"(s='a,\'b')"));
}

TEST(PlaceholderTest, MistakesAreRefused) {
  EXPECT_THAT(PlaceholderPaths("{a/b}{c?-c}{tune.seed}", false),
              ElementsAre("a/b", "c"));
  const auto refusal = [](const char* text) {
    return RefusalOf([&] { PlaceholderPaths(text, true); });
  };
  for (const char* text : {"{a", "a}", "{}", "}a}"}) {
    EXPECT_THAT(refusal(text), HasSubstr("stray brace")) << text;
  }
  EXPECT_THAT(refusal("{tune.sede}"), HasSubstr("tune.seed"));
  EXPECT_THAT(refusal("x{tune.args}"), HasSubstr("a whole argument"));
}

}  // namespace
}  // namespace tune::internal
