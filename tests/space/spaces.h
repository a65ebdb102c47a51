#ifndef TUNE_TESTS_SPACE_SPACES_H_
#define TUNE_TESTS_SPACE_SPACES_H_

#include <string>

#include "base/error.h"
#include "refusal.h"
#include "space/space.h"

namespace tune::internal {

inline Space SpaceOf(const std::string& config,
                     const std::string& constraints = "[]",
                     const SampleFunctions& functions = {}) {
  const Json parsed = Parse(config);
  Space space = Space::Read(Field(parsed, "config"), functions);
  const Json list = Parse(constraints);
  space.ReadConstraints(Field(list, "constraints"));
  return space;
}

inline std::string RefusalOfSpace(const std::string& config,
                                  const std::string& constraints = "[]") {
  return RefusalOf([&] { SpaceOf(config, constraints); });
}

}  // namespace tune::internal

#endif  // TUNE_TESTS_SPACE_SPACES_H_
