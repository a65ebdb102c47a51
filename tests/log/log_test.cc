#include "log/log.h"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "os/private_dir.h"

namespace tune::internal {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::Pair;

class LogTest : public testing::Test {
 protected:
  PrivateDir dir_;
  Screen screen_;
  Log::Setting setting_{.file = dir_.path() / "head.log", .name = "exp"};
};

TEST_F(LogTest, AMessageIsOneLineWithItsTimeAndLevel) {
  Log log(setting_, screen_);
  log.Write(LogLevel::kDebug, "detail");
  log.Write(LogLevel::kWarning, "two\nlines {} %v");
  EXPECT_THAT(ReadFile(setting_.file),
              MatchesRegex("[-0-9]{10} [:.0-9]{12}[-+][:0-9]{5} warning "
                           "two[^\n]+lines \\{\\} %v\n"));
}

TEST_F(LogTest, SecretsAreHiddenButShortValuesGarbleNothing) {
  setting_.secrets = {"1", "", "hunter2", "hunter2-and-more"};
  Log(setting_, screen_).Write(LogLevel::kInfo, "1: hunter2-and-more, hunter2");
  EXPECT_THAT(ReadFile(setting_.file), EndsWith(" 1: (hidden), (hidden)\n"));
}

TEST_F(LogTest, AFullFileIsRotatedAndTheOldestGoes) {
  setting_.file_bytes = 1000;
  for (int run = 0; run < 200; ++run)
    Log(setting_, screen_)
        .Write(LogLevel::kInfo, "line " + std::to_string(run));
  EXPECT_THAT(ReadFile(setting_.file), EndsWith("line 199\n"));
  EXPECT_LE(file_size(dir_.path() / "head.3.log"), 1000);
  EXPECT_THAT(ReadFile(dir_.path() / "head.3.log"), Not(HasSubstr("line 0")));
  EXPECT_FALSE(exists(dir_.path() / "head.4.log"));
}

TEST_F(LogTest, ASinkGetsEveryLevelAndMayThrow) {
  std::vector<std::pair<LogLevel, std::string>> lines;
  setting_.options.sink = [&](LogLevel level, std::string_view line) {
    lines.emplace_back(level, line);
    throw std::runtime_error("no matter");
  };
  Log log(setting_, screen_);
  log.Write(LogLevel::kDebug, "a");
  log.Write(LogLevel::kError, "b");
  EXPECT_THAT(lines, ElementsAre(Pair(LogLevel::kDebug, "exp: a"),
                                 Pair(LogLevel::kError, "exp: b")));
  EXPECT_THAT(ReadFile(setting_.file), MatchesRegex("[^\n]* error +b\n"));
}

TEST_F(LogTest, AFullDiskFailsNoCaller) {
  setting_.file = "/dev/full";
  EXPECT_NO_THROW(Log(setting_, screen_).Write(LogLevel::kError, "lost"));
}

}  // namespace
}  // namespace tune::internal
