#include "trial/registry.h"

#include <cstdio>
#include <iostream>
#include <utility>

#include "trial/backtrace.h"
#include "trial/connection.h"
#include "trial/function_address.h"
#include "trial/session.h"

namespace tune::internal {
namespace {

std::map<std::string, Registration>& MutableRegistry() {
  static auto* const registry = new std::map<std::string, Registration>;
  return *registry;
}

void PrintAnswer(const Json& answer) {
  std::cout << '\n' << kProbeMarker << Dump(answer) << '\n' << std::flush;
}

void AnswerRequests(const Registration& trainable) {
  for (std::string line; std::getline(std::cin, line);) {
    try {
      PrintAnswer({{"resources", trainable.resources(Parse(line))}});
    } catch (const std::exception& error) {
      PrintAnswer({{"error", error.what()}});
    }
  }
}

}  // namespace

const std::map<std::string, Registration>& Registry() {
  return MutableRegistry();
}

const Registration& FindRegistered(const std::string& name) {
  if (TrainFunction train = FunctionAt(name))
    return MutableRegistry()[name] = {.train = std::move(train), .count = 1};
  const auto found = Registry().find(name);
  if (found == Registry().end() || found->second.count == 0)
    throw std::runtime_error("no trainable is named " + name);
  return found->second;
}

bool Register(const char* name, TrainableFactory make, bool can_save) {
  Registration& entry = MutableRegistry()[name];
  entry.make = std::move(make);
  entry.can_save = can_save;
  return ++entry.count == 1;
}

bool Register(const char* name, TrainFunction train) {
  Registration& entry = MutableRegistry()[name];
  entry.train = std::move(train);
  return ++entry.count == 1;
}

bool RegisterResources(const char* name, ResourceFunction resources) {
  MutableRegistry()[name].resources = std::move(resources);
  return true;
}

Json DescribeRegistry() {
  Json trainables = Json::array();
  for (const auto& [name, entry] : Registry()) {
    trainables.push_back(
        {{"name", name},
         {"count", entry.count},
         {"can_save", entry.make ? Json(entry.can_save) : Json()},
         {"computes_resources", entry.resources != nullptr}});
  }
  return {{"protocol", kTrialProtocol}, {"trainables", trainables}};
}

int Serve(const std::string& mode, const std::string& name) try {
  if (mode == "describe") {
    PrintAnswer(DescribeRegistry());
    return 0;
  }
  if (mode == "resources") {
    AnswerRequests(FindRegistered(name));
    return 0;
  }
  if (mode != "train") throw std::runtime_error("unknown mode " + mode);
  // So that the log follows training, and a crash loses none of it.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  PrintBacktraceOnCrash();
  return Session().Run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace tune::internal

// A plugin's one entry point, which tune-runner calls with its own arguments:
// PLUGIN MODE [NAME]. It is in this file so that registering pulls it in.
extern "C" [[gnu::visibility("default")]] int tune_plugin_main(int argc,
                                                               char** argv) {
  return tune::internal::Serve(argc > 1 ? argv[1] : "",
                               argc > 2 ? argv[2] : "");
}
