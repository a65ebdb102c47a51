#include "json/json.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

namespace tune::internal {
namespace {

TEST(JsonTest, NonFiniteNumbersAreWrittenAsStringsAndReadBack) {
  const std::string text = Dump(Json::array({NAN, INFINITY, -INFINITY}));
  EXPECT_EQ(text, R"(["NaN","Infinity","-Infinity"])");
  const Json back = ParseWithNonFinite(text);
  EXPECT_TRUE(std::isnan(back[0].get<double>()));
  EXPECT_EQ(back[2], -INFINITY);
}

TEST(JsonTest, NumbersSurviveExactly) {
  const Json numbers = {-3.1e-07, 1e308, INT64_MIN, UINT64_MAX};
  EXPECT_EQ(Dump(numbers),
            "[-3.1e-07,1e+308,-9223372036854775808,18446744073709551615]");
}

TEST(JsonTest, BytesThatAreNotUtf8AreReplaced) {
  EXPECT_EQ(Dump("a\xff"), "\"a\xEF\xBF\xBD\"");
}

TEST(JsonTest, BracketsInStringsDoNotCountAsNesting) {
  const std::string brackets(kMaxNesting + 1, '[');
  EXPECT_TRUE(NestsTooDeep(brackets));
  EXPECT_FALSE(NestsTooDeep(brackets.substr(1)));
  EXPECT_FALSE(NestsTooDeep(R"("\")" + brackets + '"'));
}

TEST(JsonTest, PathsReachNestedKeysAndKeysWithSlashes) {
  const Json root = Parse(R"({"a": {"b": [5, 6]}, "train/loss": 7})");
  EXPECT_EQ(*FindPath(root, "a/b/1"), 6);
  EXPECT_EQ(*FindPath(root, "train/loss"), 7);
  EXPECT_EQ(FindPath(root, "a/c"), nullptr);
}

}  // namespace
}  // namespace tune::internal
