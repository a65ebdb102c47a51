#include "spec/settings_file.h"

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <utility>

#include "spec/reading.h"

namespace tune::internal {
namespace {

using testing::HasSubstr;

std::string AsUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::u16string(text)) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::string RefusalOfFile(const std::string& bytes) {
  return RefusalOf([&] { const SettingsFile file("e.json", bytes); });
}

std::string Located(const SettingsFile& file, const std::string& key) {
  return file.Locate(InputError("wrong", key)).what();
}

TEST(SettingsFile, TakesCommentsAndTrailingCommas) {
  const SettingsFile file(
      "dir/e.json",
      "\xEF\xBB\xBF{/* a */ \"a\": [1,], // b\r\n \"b\": \"//,]\",}");
  EXPECT_EQ(file.json(), Parse(R"({"a": [1], "b": "//,]", "name": "e"})"));
}

TEST(SettingsFile, DecodesUtf16InEitherByteOrder) {
  for (const bool big_endian : {false, true}) {
    const SettingsFile file("e.json",
                            AsUtf16(u"{\"name\": \"é学😀\"}", big_endian));
    EXPECT_EQ(file.json()["name"], "é学😀");
  }
}

TEST(SettingsFile, RefusesDamagedUtf16) {
  const std::string message = "e.json: it starts as UTF-16, but line 2 holds";
  EXPECT_THAT(RefusalOfFile(AsUtf16(u"{\n\"a\xD800\": 1}", false)),
              HasSubstr(message));
  EXPECT_THAT(RefusalOfFile(AsUtf16(u"{\n}", true) + 'x'), HasSubstr(message));
}

TEST(SettingsFile, GivesTheLineOfBadJson) {
  EXPECT_THAT(RefusalOfFile("{\n/*\n*/ \"a\": x}"),
              HasSubstr("e.json:3: not valid JSON"));
  EXPECT_EQ(RefusalOfFile("{\"a\": {\"b\": 1,\n\"b\": 2}}"),
            "e.json:2: a/b: the key is repeated; it is also on line 1");
  EXPECT_THAT(RefusalOfFile("// nothing"), HasSubstr("the file is empty"));
  EXPECT_EQ(RefusalOfFile("[]"), "e.json:1: got [], expected an object");
}

TEST(SettingsFile, LocatesAKeyOrTheNearestAroundIt) {
  const SettingsFile file("e.json", "{\n\"a\": {\n\"b\": [1,\n2]}}");
  EXPECT_EQ(Located(file, "a/b"), "e.json:3: wrong");
  EXPECT_EQ(Located(file, "a/b/1"), "e.json:4: wrong");
  EXPECT_EQ(Located(file, "a/missing"), "e.json:2: wrong");
  EXPECT_EQ(Located(file, "missing"), "e.json: wrong");
}

// Without the long paths, which lie within ranges.
std::string OrderOf(const SettingsFile& file) {
  Strings paths = file.ParameterOrder();
  std::erase_if(paths, [](const std::string& path) { return path.size() > 3; });
  return Join(paths, " ");
}

TEST(SettingsFile, KeepsTheOrderOfParameters) {
  const std::string text = R"({"config": {"z": 1, "o": {"choice": [{"y": 1},
      {"y": 2, "b": {"uniform": [0, 1]}}]}, "a": 1}, "name": "n"})";
  for (const char* name : {"e.json", "e.yaml"})
    EXPECT_EQ(OrderOf(SettingsFile(name, text)), "z o o/y o/b a") << name;
  EXPECT_EQ(
      OrderOf(SettingsFile(
          "e.yaml", "config: {z: 1, <<: [{y: 1, c: 1}, {b: 1}], a: 1, y: 2}")),
      "z y c b a");

  SettingsFile file("e.json", text);
  file.Set("config/c=1");
  file.Set("config/z=2");
  file.Set(R"(config/o={"x": 1, "d": 1, "d": 2})");
  EXPECT_EQ(OrderOf(file), "z o a c o/x o/d");
  file.SetEach(R"({"config": {"y": 1, "a": 1, "k": 1}})");
  EXPECT_EQ(OrderOf(file), "y a k");
}

TEST(SettingsFile, SetsValuesAtAnyDepth) {
  SettingsFile file(
      "e.json",
      R"({"scheduler": "asha", "l": [1, 2], "stop": {"val/loss": 1}})");
  for (const char* assignment : {"scheduler/max_t=9", "l/1=two",
                                 "stop/val/loss=.5", "a/b=[true]", "name=x=y"})
    file.Set(assignment);
  EXPECT_EQ(file.json(), Parse(R"({
    "scheduler": {"type": "asha", "max_t": 9}, "l": [1, "two"],
    "stop": {"val/loss": 0.5}, "a": {"b": [true]}, "name": "x=y"})"));
  EXPECT_EQ(Located(file, "scheduler/max_t"), "--set scheduler/max_t: wrong");
  EXPECT_EQ(Located(file, "l/0"), "e.json:1: wrong");
}

TEST(SettingsFile, RefusesABadAssignment) {
  SettingsFile file("e.json", R"({"l": [1], "n": 1})");
  for (const auto& [assignment, message] :
       {std::pair{"n", "expected KEY=VALUE"},
        {"l/1=0", "no position in a list of 1"},
        {"n/a=0", "1 has no key"},
        {"n={a", "starts like JSON"}}) {
    EXPECT_THAT(RefusalOf([&, given = assignment] { file.Set(given); }),
                HasSubstr(message));
  }
}

}  // namespace
}  // namespace tune::internal
