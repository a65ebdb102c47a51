#include "worker/output_parser.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "worker/metrics_file.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string Unquoted(std::string text) {
  std::erase(text, '"');
  return text;
}

// Its metric is `l`, and its patterns take "l=1", "a=1" and "e=1".
class OutputParserTest : public testing::Test {
 protected:
  OutputParserTest() { experiment_.set_metric("l"); }

  // The results, with "|" where the output ends. Between two "~" the text goes
  // to standard error. It is passed in letter by letter.
  std::string Results(std::string_view names, std::string_view text) {
    experiment_.clear_stdout_metrics();
    for (const char name : names) {
      wire::NamedText& pattern = *experiment_.add_stdout_metrics();
      pattern.set_name(std::string(1, name));
      pattern.set_text(name + std::string(R"(=(\S+))"));
    }
    OutputParser parser(experiment_);
    bool is_stderr = false;
    for (const char& letter : text) {
      is_stderr ^= letter == '~';
      if (letter != '~') parser.Add(is_stderr, {&letter, 1});
    }
    std::string results;
    while (const auto result = parser.results().Take())
      results += Dump(*result);
    results += '|';
    parser.Finish();
    while (const auto result = parser.results().Take())
      results += Dump(*result);
    return Unquoted(results);
  }

  wire::Experiment experiment_;
};

TEST_F(OutputParserTest, MetricsStayWithTheirStepInEitherOrder) {
  for (const char* text :
       {"l=1\na=1\nl=2\na=2\n", "a=1\nl=1\na=2\nl=2\n", "l=1 a=1\nl=2 a=2\n",
        "a=9\na=1\nl=1\na=9\na=2\nl=2\na=9\n",
        "l=1\r\na=1\r\n\r\nl=2\r\na=2\r\n"}) {
    EXPECT_EQ(Results("la", text), "{a:1,l:1}{a:2,l:2}|") << text;
  }
  EXPECT_EQ(Results("lae", "e=1\nl=1\na=1\ne=2\nl=2\ne=3\nl=3\na=3"),
            "{a:1,e:1,l:1}{e:2,l:2}|{a:3,e:3,l:3}");
}

TEST_F(OutputParserTest, OnlyAMetricThatMayFollowIsWaitedFor) {
  EXPECT_EQ(Results("la", "l=1\nl=2\na=7\n"), "{l:1}{a:7,l:2}|");
  EXPECT_EQ(Results("la", "l=1\nl=2\n"), "{l:1}|{l:2}");
  EXPECT_EQ(Results("la", "a=1\nl=1\nl=2\na=3\nl=3\n"),
            "{a:1,l:1}{l:2}{a:3,l:3}|");
}

TEST_F(OutputParserTest, ABarGivesItsLastValues) {
  for (const char* text :
       {"\rl=9\rl=8\rl=1\n\rl=9\rl=2\n",
        "1/2 l=9\r2/2 l=1\r\n1/2 l=9\r2/2 l=2\n",
        "\b\rl=9\b\b\b\rl=1\n\b\rl=9\b\b\b\rl=2\n",
        "\rl=9\rl=1\r   \r\rl=9\rl=2\r   \r",
        "\n\rl=9\x1b[A\n\rl=1\x1b[A\n\r  \x1b[A\n\rl=9\x1b[A\n\rl=2\n",
        "Epoch 1/2 l=1\rEpoch 2/2 l=2\r"}) {
    EXPECT_EQ(Results("l", text), "{l:1}{l:2}|") << text;
  }
  EXPECT_EQ(Results("la", "~\ra=9\ra=1\r~l=1\n~a=9\ra=2\r~l=2\n"),
            "{a:1,l:1}{a:2,l:2}|");
}

TEST_F(OutputParserTest, ColoursAreNoPartOfAValue) {
  EXPECT_EQ(
      Results("la", "\x1b[1ml\x1b[0m=\x1b[1;32m1\x1b[m a=2\x1b[0m\x1b[K\n"),
      "{a:2,l:1}|");
  experiment_.mutable_stdout_metrics(0)->set_text(R"(\[32m(\d))");
  OutputParser parser(experiment_);
  parser.Add(false, "a=2 \x1b[32m7\x1b[0m\n");
  EXPECT_EQ(parser.results().Take().value_or(Json())["l"], 7);
}

TEST_F(OutputParserTest, AProgramsOwnDoneEndsNothing) {
  experiment_.mutable_reading()->set_json(true);
  EXPECT_EQ(Results("", R"({"l": 1, "done": true})"),
            "|{l:1,reported_done:true}");
}

TEST_F(OutputParserTest, AStepKeyGroupsLines) {
  experiment_.mutable_reading()->set_step_key("e");
  EXPECT_EQ(Results("lae", "\re=0 l=9\re=0 l=1\na=1\n\re=5 l=2\re=6"),
            "{a:1,e:0,l:1,training_iteration:0}|"
            "{e:5,l:2,training_iteration:5}");
  EXPECT_THAT(
      [&] { Results("le", "l=1\n"); },
      ThrowsMessage<Error>(HasSubstr(R"(never gave the step_key "e")")));
}

TEST_F(OutputParserTest, JsonLinesAreReadFromStandardOutput) {
  experiment_.mutable_reading()->set_json(true);
  experiment_.mutable_reading()->add_objectives("l");
  EXPECT_EQ(Results("", R"({"l": "1e-1", "timestamp": "noon", "a": null}
                           {oops
                           [1]
                           ~{"l": 5}
                           ~{"l": -Infinity, "a": NaN, "s": "\" NaN", "n": -1})"),
            R"({l:0.1}|{a:NaN,l:-Infinity,n:-1,s:\ NaN})");
}

std::string RowsOf(const std::string& bytes, bool is_csv, bool whole) {
  return Unquoted(Dump(ReadMetricRows(bytes, is_csv, "l", whole)));
}

TEST(MetricsFileTest, OnlyWholeRowsAreRead) {
  const std::string csv = "title\r\n,  l,  a\r\n0,1,NA\r\n1,,2\r\n2,0.2";
  EXPECT_EQ(RowsOf(csv, true, false), "[{l:1},{a:2}]");
  EXPECT_EQ(RowsOf(csv, true, true), "[{l:1},{a:2},{l:0.2}]");
  const std::string lines = "\xEF\xBB\xBF{\"l\":1}\r\n\n{\"l\":2";
  EXPECT_EQ(RowsOf(lines, false, false), "[{l:1}]");
  EXPECT_EQ(RowsOf(lines + "}", false, false), "[{l:1},{l:2}]");
}

TEST(MetricsFileTest, AJsonFileMayBeOneObjectOrAList) {
  const std::string object = "{\r\n  \"l\": NaN,\r\n  \"a\": null\r\n";
  EXPECT_EQ(RowsOf(object + "}", false, false), "[{l:NaN}]");
  EXPECT_EQ(RowsOf(object, false, false), "[]");
  EXPECT_THROW(RowsOf(object, false, true), InputError);
  EXPECT_EQ(RowsOf(R"([{"l": 1}, {"l": 2}])", false, true), "[{l:1},{l:2}]");
  EXPECT_THROW(RowsOf(R"([{"l": 1}, 2])", false, true), InputError);
}

TEST(MetricsFileTest, ACsvWaitsForTheMetricsColumn) {
  EXPECT_EQ(RowsOf("a\n1\n", true, false), "[]");
  EXPECT_EQ(RowsOf("a\n1\n", true, true), "[{a:1}]");
}

// The new rows of each version of a CSV file in turn.
std::string NewsOf(const std::vector<std::string>& versions) {
  std::vector<Json> known;
  std::string news;
  for (const std::string& text : versions)
    news +=
        Dump(TakeNewRows(ReadMetricRows(text, true, "l", true), "l", known));
  return Unquoted(news);
}

TEST(MetricsFileTest, AHistoryThatIsWrittenAnewRepeatsNothing) {
  EXPECT_EQ(NewsOf({"l\nnan\n0.3\n", "l\n", "l\nnan\n",
                    "l,a\nnan,1\n0.30000000000000004,0\n",
                    "l,a\nnan,0\n0.3,0\n1,1\n"}),
            "[{l:NaN},{l:0.3}][][][][{a:1,l:1}]");
}

TEST(MetricsFileTest, RowsThatReplaceOthersAreNew) {
  EXPECT_EQ(NewsOf({"e,l\n1,5\n", "e,l\n2,4\n", "e,l\n2,4\n", "e,l\n3,4\n"}),
            "[{e:1,l:5}][{e:2,l:4}][][{e:3,l:4}]");
  EXPECT_EQ(NewsOf({"l\n1\n2\n3\n", "l\n7\n", "l\n7\n8\n"}),
            "[{l:1},{l:2},{l:3}][{l:7}][{l:8}]");
  EXPECT_EQ(NewsOf({"e,l\n1,5\n2,\n", "e,l\n1,5\n2,4\n"}),
            "[{e:1,l:5},{e:2}][{e:2,l:4}]");
}

}  // namespace
}  // namespace tune::internal
