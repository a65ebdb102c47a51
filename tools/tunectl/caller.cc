// What the Python package needs of the command line. `--help` lists none of it.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <string>

#include "analysis/importance.h"
#include "files/folder_lock.h"
#include "head/advisor_run.h"
#include "os/signals.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

void AnswerCaller(const Json& answer) {
  Print(Dump(answer) + '\n');
  std::fflush(stdout);
}

Json FailureAsJson(const std::exception& error) {
  const char* kind = "other";
  if (dynamic_cast<const InputError*>(&error) != nullptr) kind = "input";
  if (dynamic_cast<const NotFoundError*>(&error) != nullptr) kind = "not_found";
  return {{"failure", kind}, {"message", error.what()}};
}

// A signal that ended the caller may have come here too, and a second one would
// cut the trials' saves short.
void OnCallerGone(int /*signal*/) {
  if (!SignalCounter::AnyHasCome()) kill(getpid(), SIGTERM);
}

Json ServeAdvisor(AdvisorRun& advisor, const std::string& line) try {
  const Json request = Parse(line);
  if (request.contains("trial")) {
    advisor.Tell(Field(request).Get("trial").Integer(),
                 FindPath(request, "metrics"));
  } else if (const auto asked = Field(request).Find("repeat")) {
    return {{"repeat", advisor.RepeatOf(asked->Integer())}};
  } else if (const auto next = advisor.Ask()) {
    return {{"trial", next->trial}, {"config", next->config}};
  }
  return Json::object();
} catch (const std::exception& error) {
  return FailureAsJson(error);
}

}  // namespace

void EndWithCaller(int caller) {
  std::signal(SIGUSR1, OnCallerGone);
  prctl(PR_SET_PDEATHSIG, SIGUSR1);
  if (kill(caller, 0) != 0) OnCallerGone(0);
}

void TellCallerOfFailure(const std::exception& error) {
  Print("\n");
  AnswerCaller(FailureAsJson(error));
}

int LocateCommand(const Arguments& arguments) {
  DeclaredResources(arguments);
  const Path dir = LoadExperiment(arguments.files.at(0), arguments).spec.dir;
  RefuseIfOwned(dir);
  AnswerCaller(dir.string());
  return 0;
}

int ImportanceCommand(const Arguments& arguments) {
  RecordReader reader(arguments.dir);
  Json shares = Json::array();
  for (const Importance& one : FindImportance(reader))
    shares.push_back(Json::array({one.parameter, one.share}));
  AnswerCaller(shares);
  return 0;
}

// Each line of JSON on standard input gets one in answer. The first holds the
// settings. After it, {} asks, {"trial", "metrics"} tells, and {"trial"} tells
// of a failure. An empty line ends it, as the end of the input does.
int AdviseCommand(const Arguments& /*arguments*/) try {
  // The record is closed properly, though the caller has gone.
  std::signal(SIGPIPE, SIG_IGN);
  std::string line;
  std::getline(std::cin, line);
  AdvisorRun advisor(Parse(line));
  AnswerCaller({{"dir", advisor.dir().string()}});
  while (std::getline(std::cin, line) && !line.empty())
    AnswerCaller(ServeAdvisor(advisor, line));
  return 0;
} catch (const std::exception& error) {
  AnswerCaller(FailureAsJson(error));
  return kExitFailed;
}

}  // namespace tune::internal
