#ifndef TUNE_WORKER_OUTPUT_PARSER_H_
#define TUNE_WORKER_OUTPUT_PARSER_H_

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "json/json.h"
#include "wire.pb.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace tune::internal {

// Reads the results of an unchanged program from its output. Matches gather
// until the metric's pattern matches; without such a pattern, any match will
// do.
class OutputParser {
 public:
  // The patterns are valid, and have a group each.
  explicit OutputParser(const wire::Experiment& experiment);

  void Add(bool is_stderr, std::string_view text);
  // Reads lines that have no end yet.
  void Finish();

  std::optional<Json> Take();
  size_t backlog() const { return results_.size(); }

 private:
  void ReadLine(std::string& line);

  std::vector<std::pair<std::string, std::shared_ptr<const re2::RE2>>>
      patterns_;
  std::string closing_name_;
  std::array<std::string, 2> lines_;
  Json gathered_ = Json::object();
  std::deque<Json> results_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_OUTPUT_PARSER_H_
