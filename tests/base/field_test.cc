#include "base/field.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "refusal.h"

namespace tune::internal {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Field, NamesTheKeyTheValueAndWhatWouldDo) {
  const Json json = {{"a", {{"b", {1, "x"}}}}};
  EXPECT_EQ(
      RefusalOf([&] { Field(json).Get("a").Get("b").Items()[1].Number(); }),
      R"(a/b/1: got "x", expected a number)");
}

TEST(Field, SuggestsTheNearestKey) {
  const Json json = {{"metirc", 1}};
  EXPECT_THAT(RefusalOf([&] {
                Field(json).AllowKeys({"metric", "mode"});
              }),
              AllOf(HasSubstr("metirc: unknown key"),
                    HasSubstr(R"(did you mean "metric")")));
}

TEST(Field, TakesNullForAbsent) {
  const Json json = {{"a", nullptr}};
  EXPECT_FALSE(Field(json).Find("a"));
  EXPECT_THAT(RefusalOf([&] { Field(json).Get("a"); }),
              HasSubstr("is required"));
}

TEST(Field, ReadsFiniteNumbersEvenFromStrings) {
  EXPECT_EQ(Field(Json("1e-3")).Number(), 0.001);
  for (const Json& bad :
       {Json("nan"), Json("inf"), Json("1x"), Json(true), Json("")}) {
    EXPECT_THROW(Field(bad).Number(), InputError) << bad;
  }
  EXPECT_THROW(Field(Json(0)).NumberAbove(0), InputError);
  EXPECT_THROW(Field(Json(1.5)).NumberIn(0, 1), InputError);
  EXPECT_EQ(Field(Json(1)).NumberIn(0, 1), 1);
}

TEST(Field, ReadsWholeNumbersExactly) {
  EXPECT_EQ(Field(Json(INT64_MAX)).Integer(), INT64_MAX);
  EXPECT_EQ(Field(Json("1e3")).Integer(), 1000);
  for (const Json& bad : {Json(1.5), Json(UINT64_MAX), Json(1e19), Json(-2)}) {
    EXPECT_THROW(Field(bad).Integer(-1), InputError) << bad;
  }
}

TEST(Field, ReadsSizes) {
  EXPECT_EQ(Field(Json("4Gi")).Bytes(), int64_t{4} << 30);
  EXPECT_EQ(Field(Json("500 MB")).Bytes(), 500'000'000);
  EXPECT_EQ(Field(Json("1.5kib")).Bytes(), 1536);
  EXPECT_EQ(Field(Json(12)).Bytes(), 12);
  for (const char* bad : {"", "Gi", "4i", "-1G", "4X", "nan", "9999999Pi"}) {
    EXPECT_THROW(Field(Json(bad)).Bytes(), InputError) << bad;
  }
}

TEST(Field, ReadsChoicesInAnyLetterCase) {
  EXPECT_EQ(Field(Json("MAX")).OneOf({"min", "max"}), "max");
  EXPECT_THAT(RefusalOf([] {
                Field(Json("top")).OneOf({"min", "max"});
              }),
              HasSubstr("one of: min, max"));
}

TEST(Field, RefusesTextThatNoProcessCouldTake) {
  EXPECT_THROW(Field(Json(std::string("a\0b", 3))).Text(), InputError);
  EXPECT_THROW(Field(Json("")).Name(), InputError);
}

}  // namespace
}  // namespace tune::internal
