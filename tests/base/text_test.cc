#include "base/text.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tune::internal {
namespace {

TEST(Text, FindsMisspellingsButNotStrangers) {
  EXPECT_EQ(Nearest("unifrom", {"randint", "uniform"}), "uniform");
  EXPECT_EQ(Nearest("lr", {"mode", "seed"}), std::nullopt);
  EXPECT_EQ(DidYouMean("loss", {"accuracy", "val_loss"}),
            R"( (did you mean "val_loss"?))");
}

TEST(Text, ParsesOnlyWholeTextsAsNumbers) {
  EXPECT_TRUE(ParseNumber("+7")->is_number_integer());
  EXPECT_EQ(ParseNumber("18446744073709551615"), Json(UINT64_MAX));
  EXPECT_EQ(ParseNumber("-3.1e-07"), Json(-3.1e-7));
  EXPECT_TRUE(std::isnan(ParseNumber("nan")->get<double>()));
  for (const char* bad : {"", "+-1", "1 ", "0x10", "1,5"})
    EXPECT_FALSE(ParseNumber(bad)) << bad;
}

TEST(Text, FormatsValuesAsPeopleTypeThem) {
  EXPECT_EQ(FormatValue(3.0), "3.0");
  EXPECT_EQ(FormatValue(0.1), "0.1");
  EXPECT_EQ(FormatValue("adam"), "adam");
  EXPECT_EQ(FormatValue(Json::parse(R"([1.0, "a", true])")),
            R"([1.0,"a",true])");
  EXPECT_EQ(FormatNumber(-INFINITY), "-Infinity");
  EXPECT_EQ(FormatDuration(4.2), "4.2s");
  EXPECT_EQ(FormatDuration(187), "3m07s");
  EXPECT_EQ(FormatDuration(7500), "2h05m");
}

TEST(Text, CutsLongValuesBetweenCharacters) {
  std::string accents;
  for (int i = 0; i < 100; ++i) accents += "é";
  EXPECT_TRUE(Quote(accents).ends_with("é..."));
  EXPECT_LT(Quote(accents).size(), 125);
}

TEST(Text, SpellsOutControlCharacters) {
  EXPECT_EQ(Printable("\x1b[2J\u009b\né"), "\\x1b[2J\\x9b\\né");
  EXPECT_EQ(Printable("a\n\tb\r", /*keep_lines=*/true), "a\n\tb\\x0d");
}

}  // namespace
}  // namespace tune::internal
