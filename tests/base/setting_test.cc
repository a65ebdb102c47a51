#include "base/setting.h"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "base/error.h"

namespace tune::internal {
namespace {

struct RetryOptions {
  int64_t tries = 3;
  std::optional<double> pause_s;
  std::string on = "error";
  Strings hosts;
};

SettingList RetrySettings() {
  return {{"tries", takes::Integer(1, 10), "", Into<&RetryOptions::tries>()},
          {"pause_s", takes::NumberAbove(0, 60), "",
           Into<&RetryOptions::pause_s>()},
          {"on", takes::OneOf("error|timeout"), "", Into<&RetryOptions::on>()},
          {"hosts", takes::Name().List(), "", Into<&RetryOptions::hosts>()},
          {"note", takes::Name(), "Its owner reads it."}};
}

Variants RetryVariants() { return {{"never"}, {"retry", RetrySettings}}; }

RetryOptions ReadRetry(const std::string& text) {
  const Json json = Parse(text);
  const Field field(json, "retry");
  RetryOptions options;
  AllowSettings(field, RetrySettings());
  ReadSettings(field, RetrySettings(), options);
  return options;
}

auto RefusesWith(const std::string& message) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(message));
}

TEST(Setting, KeepsTheDefaultOfAnAbsentOrNullKey) {
  const RetryOptions options = ReadRetry(R"({"tries": null})");
  EXPECT_EQ(options.tries, 3);
  EXPECT_EQ(options.pause_s, std::nullopt);
  EXPECT_EQ(RetrySettings()[0].target.initial(), 3);
}

TEST(Setting, StoresValuesInTheirPlainForm) {
  const RetryOptions options = ReadRetry(
      R"({"tries": 5.0, "pause_s": "1e-3", "on": "TimeOut", "hosts": ["a", "b"], "note": 1})");
  EXPECT_EQ(options.tries, 5);
  EXPECT_EQ(options.pause_s, 0.001);
  EXPECT_EQ(options.on, "timeout");
  EXPECT_EQ(options.hosts, (Strings{"a", "b"}));
}

TEST(Setting, NamesTheKeyAndWhatWouldDo) {
  for (const auto& [text, message] :
       {std::pair{R"({"tries": 0})",
                  "retry/tries: got 0, expected a whole number of 1 or more"},
        {R"({"tries": 11})", "expected at most 10"},
        {R"({"pause_s": 0})", "expected a number above 0"},
        {R"({"pause_s": 61})", "expected a number from 0 to 60"},
        {R"({"on": "x"})", "expected one of: error, timeout"},
        {R"({"hosts": ["a", ""]})", "retry/hosts/1: "},
        {R"({"trys": 1})",
         "the keys here are: tries, pause_s, on, hosts, note"}}) {
    EXPECT_THAT([given = text] { ReadRetry(given); }, RefusesWith(message));
  }
}

TEST(Setting, RefusesAMissingKeyThatIsRequired) {
  SettingList settings = RetrySettings();
  settings[0].required = true;
  const Json empty = Json::object();
  RetryOptions options;
  EXPECT_THAT([&] { ReadSettings(Field(empty), settings, options); },
              RefusesWith(R"(the key "tries" is required)"));
}

TEST(Setting, NeverWritesIntoAnotherStruct) {
  const Json empty = Json::object();
  int other = 0;
  EXPECT_THROW(ReadSettings(Field(empty), RetrySettings(), other),
               std::logic_error);
}

TEST(Setting, AVariantTakesOnlyItsOwnKeys) {
  const auto read = [](const Json& json) {
    return ReadVariant(Field(json), RetryVariants());
  };
  EXPECT_EQ(read({{"type", "RETRY"}, {"tries", 1}}), 1);
  EXPECT_THAT([&] { read(Parse(R"({"type": "never", "tries": 1})")); },
              RefusesWith("the keys here are: type"));
  const SettingType choice = takes::Choice(RetryVariants);
  EXPECT_TRUE(choice.KeysIn({{"type", "Never"}}).empty());
  EXPECT_EQ(choice.KeysIn({{"type", "mine"}}).size(), RetrySettings().size());
}

}  // namespace
}  // namespace tune::internal
