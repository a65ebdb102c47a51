// Runs training code in a test's own process, with no tuner and no Init. Link
// `tune::trainable`. It runs as rank 0 of 1.
#ifndef TUNE_TESTING_H_
#define TUNE_TESTING_H_

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tune/function.h"
#include "tune/trainable.h"

namespace tune {
namespace testing {

// The trial that the code is given.
struct Options {
  Config config = Config::object();
  // The trial is stopped after so many reports, unless it ends sooner.
  int64_t steps = 10;
  std::optional<std::filesystem::path> checkpoint = std::nullopt;
  int64_t iteration = 0;  // The steps that `checkpoint` has had.
  // An empty or new folder, which gets the last checkpoint that Run is offered.
  std::optional<std::filesystem::path> save_to = std::nullopt;
  uint32_t seed = 0;
  std::map<std::string, std::filesystem::path> files = {};  // And blobs.
  nlohmann::json resources = {{"cpu", 1}};
  nlohmann::json available_resources = {{"cpu", 0}};
  // Metrics that CheckResume lets differ, such as a speed.
  std::vector<std::string> ignore = {};
};

// What the code did.
struct Output {
  std::vector<Metrics> reports;
  Metrics value;  // What a function returned; null if it was stopped.
};

}  // namespace testing

// Serves the functions below; not for direct use.
namespace internal {

struct CodeUnderTest {
  TrainableFactory make = nullptr;  // Either this,
  TrainFunction train = nullptr;    // or this.
  bool can_save = false;
};

template <typename T>
CodeUnderTest ClassUnderTest() {
  return {[] { return std::make_unique<T>(); }, nullptr,
          !InheritsDefaultSave<T>};
}

template <typename F>
CodeUnderTest FunctionUnderTest(F function) {
  return {nullptr, [function](const Config& config, Context& context) mutable {
            return CallTrainingCode(function, config, context);
          }};
}

testing::Output RunUnderTest(const CodeUnderTest& code,
                             const testing::Options& options);
std::string CheckResumeOf(const CodeUnderTest& code,
                          const testing::Options& options);

}  // namespace internal

namespace testing {

// Runs a class, or a function, which here may have captures. What the code
// throws is passed on. Throws std::invalid_argument for bad options, and for a
// `save_to` if the code never offers a checkpoint.
template <std::derived_from<Trainable> T>
Output Run(const Options& options = {}) {
  return internal::RunUnderTest(internal::ClassUnderTest<T>(), options);
}
template <internal::TrainingCode F>
Output Run(F function, const Options& options = {}) {
  return internal::RunUnderTest(
      internal::FunctionUnderTest(std::move(function)), options);
}

// Runs the code unbroken, and then anew from a checkpoint of each step. Returns
// "" if all report the same, and otherwise the first difference in words.
template <std::derived_from<Trainable> T>
[[nodiscard]] std::string CheckResume(const Options& options = {}) {
  return internal::CheckResumeOf(internal::ClassUnderTest<T>(), options);
}
template <internal::TrainingCode F>
[[nodiscard]] std::string CheckResume(F function, const Options& options = {}) {
  return internal::CheckResumeOf(
      internal::FunctionUnderTest(std::move(function)), options);
}

}  // namespace testing
}  // namespace tune

#endif  // TUNE_TESTING_H_
