#include "space/formula.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;

std::string WithFormula(const std::string& text) {
  Json config = Parse(R"({"n": 3, "x": 0.05, "on": true, "kind": "sgd",
                          "o": {"a.b": 8}, "list": [4, 5]})");
  config["e"] = {{"expr", text}};
  return Dump(config);
}

TEST(FormulaTest, ComputesTidyNumbers) {
  for (const auto& [text, value] : std::map<std::string, std::string>{
           {"{n} * {x}", "0.15"},
           {"2^{n} / 2", "4"},
           {"-{n}^2", "-9"},
           {"1 + {o/a.b} % {n} * 2", "5"},
           {"{o/a.b}%{n}", "2"},
           {"floor(0.3 / 0.1) + ceil({x}) + round(2.5)", "7"},
           {"max(1, {list/1}, 2) - min({n}, 9)", "2"},
           {"log2(8) + log10(100) + sqrt(abs(-4)) + log(exp(1))", "8"},
           {"{on} ? 1e-3 : 2", "0.001"},
           {"{x} && {on} == true", "1"},
           {"{kind} == 'sgd' && {kind} != \"adam\"", "1"},
           {"{n} >= 4 || {n} <= 2", "0"}}) {
    EXPECT_EQ(Dump(Sample(SpaceOf(WithFormula(text)), 0)["e"]), value) << text;
  }
}

TEST(FormulaTest, MistakesAreRefusedAtLoad) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"n * 2",
            R"(unknown word "n"; a formula holds parameters in braces)"},
           {"sin({n})", R"(unknown word "sin")"},
           {"{n} +", "is malformed"},
           {"{n}{x}", "is malformed"},
           {"{n", "unclosed {"},
           {"{n} = 3", "write == to compare"},
           {"{n}, {x}", "several values"},
           {"{kinds} == 1", R"(lacks (did you mean "kind"?))"},
           {"{kind} * 2", R"({kind} may be "sgd")"},
           {"{o} + 1", "may be an object or a list"},
           {"{list} + 1", "may be [4,5]"},
           {"{e} + 1", "depends on its own value"}}) {
    EXPECT_THAT(RefusalOfSpace(WithFormula(text)),
                testing::AllOf(HasSubstr("config/e/expr"), HasSubstr(message)));
  }
  EXPECT_THAT(RefusalOfSpace(R"({"a": {"expr": "{b}"}, "b": {"expr": "{a}"}})"),
              HasSubstr("depends on its own value"));
  EXPECT_THAT(RefusalOfSpace(R"({"a": 1})", R"(["{a} > 0", "{z} > 0"])"),
              HasSubstr("constraints/1"));
}

TEST(FormulaTest, FormulasAndFunctionsReadEachOtherInAnyOrder) {
  const Space space = SpaceOf(
      R"({"a": {"expr": "{f} + 1"}, "b": {"expr": "{c} * 2"},
          "c": {"expr": "{d} * 2"}, "d": 1, "f": {"$function": "tenfold"}})",
      "[]", {{"tenfold", [](const Json& config, uint64_t) {
                return Json(config["b"].get<int>() * 10);
              }}});
  EXPECT_EQ(Sample(space, 0),
            Parse(R"({"a":41, "b":4, "c":2, "d":1, "f":40})"));
}

TEST(FormulaTest, AnInactiveOperandDropsAFormulaAndMeetsAConstraint) {
  const Space space = SpaceOf(R"({"rest": {"expr": "1 - {o/m}"},
      "o": {"grid_search": [{"kind": "adam"}, {"kind": "sgd", "m": 0.9}]}})",
                              R"(["{o/m} < 0.5"])");
  EXPECT_FALSE(Sample(space, 0, 0).contains("rest"));
  EXPECT_TRUE(Admits(space, Sample(space, 0, 0)));
  EXPECT_EQ(Sample(space, 0, 1)["rest"], 0.1);
  EXPECT_FALSE(Admits(space, Sample(space, 0, 1)));
}

TEST(FormulaTest, AConstraintThatGivesNaNIsBroken) {
  const Space space = SpaceOf(R"({"x": -1})", R"j(["sqrt({x})"])j");
  EXPECT_FALSE(Admits(space, Sample(space, 0)));
}

TEST(FormulaTest, DeriveFollowsAChangedConfigAndKeepsTheRest) {
  const Space space = SpaceOf(R"({"batch": {"grid_search": [8, 16]},
      "lr": {"uniform": [0, 1]}, "steps": {"expr": "960 / {batch}"}})");
  EXPECT_EQ(Derive(space, Parse(R"({"batch":20, "lr":7, "steps":1, "own":2})")),
            Parse(R"({"batch":20, "lr":7, "steps":48, "own":2})"));
}

bool Holds(const std::string& constraint, const Json& config = Json::object()) {
  const Json text = constraint;
  return Formula(Field(text)).Violation(config) == 0;
}

TEST(FormulaTest, DecimalsCompareAsTheyAreWrittenAtAnyScale) {
  for (const int exponent : {-200, -20, -9, -1, 0, 9, 21, 200}) {
    const auto number = [&](int digits) {
      return std::stod(std::to_string(digits) + "e" + std::to_string(exponent));
    };
    for (const int a : {1, 2, 7, 9999}) {
      for (const int b : {1, 2, 6}) {
        for (const int over : {-1, 0, 1}) {
          const Json config = {
              {"a", number(a)}, {"b", number(b)}, {"c", number(a + b - over)}};
          for (const auto& [sign, expected] :
               std::map<std::string, bool>{{"<", over < 0},
                                           {"<=", over <= 0},
                                           {"==", over == 0},
                                           {"!=", over != 0},
                                           {">=", over >= 0},
                                           {">", over > 0}}) {
            EXPECT_EQ(Holds("{a} + {b} " + sign + " {c}", config), expected)
                << sign << config;
            EXPECT_EQ(Holds("{b} " + sign + " {c} - {a}", config), expected)
                << sign << config;
            EXPECT_EQ(Holds("{a} + {b} - {c} " + sign + " 0", config), expected)
                << sign << config;
          }
        }
      }
    }
  }
}

TEST(FormulaTest, RoundingMisleadsNoOperationAndHidesNoTrueDifference) {
  for (const char* text : {"0.1 * 3 == 0.3",
                           "0.3 / 0.1 == 3",
                           "0.3 % 0.1 == 0",
                           "0.35 % 0.1 == 0.05",
                           "0.1^2 == 0.01",
                           "1/3 + 1/3 + 1/3 == 1",
                           "sqrt(1 - 0.9 - 0.1) == 0",
                           "sqrt(2)^2 <= 2",
                           "-(0.1 + 0.2) >= -0.3",
                           "floor((1 - 0.9999) * 10000) == 1",
                           "round(1.005 * 100) == 101",
                           "max(0.1 + 0.2, 0) <= 0.3",
                           "(0.1 + 0.2 > 0.3 ? 5 : 1 < 2 ? 6 : 7) == 6",
                           "1e15 + 1 > 1e15",
                           "1e15 % 7 == 6",
                           "1e-300 > 0",
                           "1.000000000001 > 1",
                           "1/0 >= 1/0",
                           "1/0 > 1e308",
                           "0/0 != 0/0"}) {
    EXPECT_TRUE(Holds(text)) << text;
  }
}

TEST(FormulaTest, ADerivedValueCarriesNoRoundingIntoAConstraint) {
  const Space space = SpaceOf(R"({"a": 0.9999, "rest": {"expr": "1 - {a}"},
      "none": {"expr": "1 - 0.9 - 0.1"}, "third": {"expr": "1 / 3"}})",
                              R"(["3 * {third} == 1"])");
  const Json config = Sample(space, 0);
  EXPECT_EQ(config["rest"], 0.0001);
  EXPECT_EQ(config["none"], 0);
  EXPECT_TRUE(Admits(space, config));
}

}  // namespace
}  // namespace tune::internal
