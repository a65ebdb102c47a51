// Reads YAML as JSON.
#ifndef TUNE_SPEC_YAML_H_
#define TUNE_SPEC_YAML_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "json/json.h"

namespace tune::internal {

// Whose rules give a file's unquoted words their meaning.
enum class Dialect {
  // YAML 1.2, in which `no` is text. 1e3 is whole, and a repeated key is
  // refused.
  kOurs,
  // PyYAML's, which other tuners read with: `no` is false, 010 is 8 and 1_000
  // is 1000. 1e3 is real, and the last of repeated keys counts.
  kPython,
};

// Where a key is written.
struct KeyPlace {
  int line = 0;
  size_t rank = 0;  // Greater for a key that comes later, also on one line.
};

// By key, such as "config/lr".
using KeyPlaces = std::map<std::string, KeyPlace>;

// One document of a YAML text.
struct YamlDocument {
  Json json;
  int first_line = 1;
  KeyPlaces places;
};

// A fault of a YAML text, at a line.
class YamlError : public InputError {
 public:
  YamlError(int line, const std::string& message)
      : InputError(message), line_(line) {}

  int line() const { return line_; }

 private:
  int line_;
};

// The documents that are not empty. `most_bytes` bounds the text as it would be
// with its aliases written out. Throws YamlError.
std::vector<YamlDocument> ParseYaml(const std::string& text, Dialect dialect,
                                    size_t most_bytes);

}  // namespace tune::internal

#endif  // TUNE_SPEC_YAML_H_
