#ifndef TUNE_TESTS_SPEC_READING_H_
#define TUNE_TESTS_SPEC_READING_H_

#include <optional>
#include <string>

#include "base/error.h"
#include "spec/spec.h"

namespace tune::internal {

// Reads a small experiment, with the top-level keys of `changes` replaced.
// `stored` is what an earlier run left.
inline Spec SpecWith(const std::string& changes,
                     const std::optional<Json>& stored = std::nullopt,
                     bool amend = false) {
  Json settings = Parse(R"({
    "name": "e", "trainable": {"command": ["true"]}, "metric": "loss",
    "mode": "min", "config": {"x": {"uniform": [0, 1]}}})");
  settings.update(Parse(changes));
  return ReadSpec(
      {.settings = settings, .base_dir = "/nonexistent"},
      [&](const Path& /*dir*/) { return stored; }, amend);
}

// The message of the InputError that `call` throws; empty if it returns.
template <typename F>
std::string RefusalOf(F call) try {
  call();
  return "";
} catch (const InputError& error) {
  return error.what();
}

}  // namespace tune::internal

#endif  // TUNE_TESTS_SPEC_READING_H_
