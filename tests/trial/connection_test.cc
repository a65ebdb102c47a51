#include "trial/connection.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "trial/scripted_worker.h"

namespace tune::internal {
namespace {

auto FailsWith(const std::string& part) {
  return ::testing::ThrowsMessage<std::runtime_error>(
      ::testing::HasSubstr(part));
}

TEST(ConnectionTest, GreetsAndCarriesLinesLongerThanOneRead) {
  const Json large = {{"text", std::string(100000, 'x') + "\n"}};
  ScriptedWorker worker({{{"type", "trial"}}, large});
  TrialConnection connection;
  EXPECT_EQ(connection.Greet()["type"], "trial");
  EXPECT_EQ(connection.Ask({{"loss", std::nan("")}, {"note", "a\nb"}}), large);
  EXPECT_EQ(Json(worker.Heard()), Parse(R"([{"type": "hello", "protocol": 1},
                                            {"loss": "NaN", "note": "a\nb"}])"));
}

TEST(ConnectionTest, AWorkerThatHasGoneIsAnErrorAndNoSignal) {
  ScriptedWorker worker({});
  TrialConnection connection;
  worker.Heard();
  EXPECT_THAT([&] { connection.Greet(); }, FailsWith("the worker has gone"));
}

TEST(ConnectionTest, SaysWhyItCannotConnect) {
  const auto connect = [] { const TrialConnection connection; };
  const PrivateDir empty;
  setenv("TUNE_SOCKET", (empty.path() / "socket").c_str(), 1);
  EXPECT_THAT(connect, FailsWith("cannot reach the worker at /"));
  setenv("TUNE_SOCKET", std::string(200, 'x').c_str(), 1);
  EXPECT_THAT(connect, FailsWith("names no socket"));
  unsetenv("TUNE_SOCKET");
  EXPECT_THAT(connect, FailsWith("not running as a trial"));
}

}  // namespace
}  // namespace tune::internal
