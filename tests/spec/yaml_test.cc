#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <string>

#include "spec/reading.h"
#include "spec/settings_file.h"

namespace tune::internal {
namespace {

std::string ValueInYaml(const std::string& text,
                        Dialect dialect = Dialect::kOurs) {
  return Dump(SettingsFile("e.yaml", "x: " + text, dialect).json()["x"]);
}

TEST(Yaml, UnquotedWordsMeanWhatTheirDialectSays) {
  const std::string words =
      "[1e-3, 1e3, 1.0, 1, .5, no, On, True, ~, 010, 0x1F, 1_000, -.inf, nan, "
      "'1', !!str 2, !!float 3, 2024-01-02]";
  EXPECT_EQ(ValueInYaml(words),
            R"([0.001,1000,1.0,1,0.5,"no","On",true,null,10,31,"1_000",)"
            R"("-Infinity","nan","1","2",3.0,"2024-01-02"])");
  EXPECT_EQ(ValueInYaml(words, Dialect::kPython),
            R"([0.001,1000.0,1.0,1,0.5,false,true,true,null,8,31,1000,)"
            R"("-Infinity","nan","1","2",3.0,"2024-01-02"])");
}

TEST(Yaml, JsonAndSetKeepThePointToo) {
  SettingsFile file("e.json",
                    R"({"e1": [1.0, 1e3, 2.5E5, 1e-3, "1e3", true]})");
  file.Set("y=[1e2, 2.0]");
  EXPECT_EQ(Dump(file.json()["e1"]), R"([1.0,1000,250000,0.001,"1e3",true])");
  EXPECT_EQ(Dump(file.json()["y"]), "[100,2.0]");
}

TEST(Yaml, ArgumentsAndVariablesStayAsTheyAreWritten) {
  const SettingsFile file(
      "e.YML", "trainable: {command: [run, 3.10, 007, True]}\renv: {A: 1e3}");
  EXPECT_EQ(Dump(file.json()), R"({"env":{"A":"1e3"},"name":"e","trainable":)"
                               R"({"command":["run","3.10","007","True"]}})");
}

TEST(Yaml, AnchorsAndMergesWork) {
  EXPECT_EQ(
      ValueInYaml("[&a {p: 1, q: 2}, *a, {q: 3, <<: [*a, {p: 4, r: 5}]}]"),
      R"([{"p":1,"q":2},{"p":1,"q":2},{"p":1,"q":3,"r":5}])");
}

TEST(Yaml, AKeyIsLocatedAtItsLine) {
  const SettingsFile file("e.yaml", "# c\na:\n  b:\n    - 1\n    - c: 2\n");
  EXPECT_STREQ(file.Locate(InputError("wrong", "a/b/1/c/d")).what(),
               "e.yaml:5: wrong");
}

TEST(Yaml, FaultsAreRefusedAtTheirLine) {
  std::string bomb = "a0: &a0 [lol]\n";
  std::string deep = bomb;
  for (int i = 1; i < 70; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {bomb, "with its aliases written out, the file is larger than 16"},
           {deep, "it nests deeper than 64 levels"},
           {"a: " + std::string(5000, '['), "e.yaml:1: "},
           {"a: 1\nb: &b [*b]", ":2: an alias stands inside its own anchor"},
           {"a: 1\nb: *c", "e.yaml:2: not valid YAML"},
           {"a:\n b: 1\n b: 2", ":3: a/b: the key is repeated; it is also on "},
           {"a: 1\n---\nb: 2", "e.yaml:3: a second document"},
           {"a: 'open\nb: 2\n", "not valid YAML"},
           {",", "not valid YAML"},
           {"a: 1\nb:\u00A02\nc: 3", "Line 2 has a no-break space"},
           {"a: !!python/tuple [1]", R"(a: the tag "!!python/tuple" is not)"},
           {"a: !!int x", R"(a: "x" is no int)"},
           {"a: 1e999", "beyond the range of numbers"},
           {"a: caf\xE9", "save it as UTF-8"},
           {"[1]: 2", "a key must be text"},
           {"trainable:\n command: [a, {lr}]", ":2: trainable/command/1: put"},
           {"- 1", "e.yaml:1: got [1], expected an object"},
           {"# nothing", "e.yaml: the file is empty"}}) {
    EXPECT_THAT(RefusalOf([&text = text] { SettingsFile("e.yaml", text); }),
                testing::HasSubstr(message));
  }
}

TEST(Durations, AreTakenWhereverSecondsAre) {
  const Spec spec = SpecWith(R"({"time_budget_s": "100h",
      "failure": {"grace_s": "1m30s"}, "stop": {"time_total_s": "2 d"},
      "scheduler": {"type": "asha", "time_attr": "time_total_s",
                    "max_t": "1.5h", "grace_period": "500ms"}})");
  EXPECT_EQ(spec.rules.time_budget_s, 360'000);
  EXPECT_EQ(spec.rules.failure.grace_s, 90);
  EXPECT_EQ(spec.rules.stop[0].value, 172'800);
  EXPECT_EQ(spec.rules.stop[1].value, 5400);
  for (const char* changes :
       {R"({"time_budget_s": "1h30"})", R"({"time_budget_s": "0s"})",
        R"({"time_budget_s": "-1h"})", R"({"time_budget_s": ""})",
        R"({"scheduler": {"type": "asha", "max_t": "1h"}})"}) {
    EXPECT_THAT(RefusalOf([&] { SpecWith(changes); }),
                testing::HasSubstr("expected a number"));
  }
}

}  // namespace
}  // namespace tune::internal
