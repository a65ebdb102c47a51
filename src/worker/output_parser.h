#ifndef TUNE_WORKER_OUTPUT_PARSER_H_
#define TUNE_WORKER_OUTPUT_PARSER_H_

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "json/json.h"
#include "wire.pb.h"
#include "worker/result_gatherer.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace tune::internal {

// Whether the experiment's results are read from what its trials print.
inline bool ReadsOutput(const wire::Experiment& experiment) {
  return experiment.stdout_metrics_size() > 0 || experiment.reading().json();
}

// Finds the values in an unchanged program's output, by patterns or as JSON
// lines. Of a line that is redrawn, as a progress bar's is, only the last
// values count. An Attempt owns it.
class OutputParser {
 public:
  // The patterns are valid, and have a group each.
  explicit OutputParser(const wire::Experiment& experiment);

  void Add(bool is_stderr, std::string_view text);
  // Reads lines that have no end yet. Throws as ResultGatherer::Finish does.
  void Finish();

  ResultGatherer& results() { return results_; }
  const ResultGatherer& results() const { return results_; }

 private:
  // The line that one of the two streams is at.
  struct Line {
    std::string text;  // Since the last \r or \n.
    bool is_redrawn = false;
    Json drawn = Json::object();  // The latest values that it has shown.
  };

  Json ValuesIn(std::string_view text, bool is_stderr) const;
  void ReadText(bool is_stderr, bool ends_line);

  std::vector<std::pair<std::string, std::shared_ptr<const re2::RE2>>>
      patterns_;
  bool reads_json_;
  bool has_steps_;
  std::array<Line, 2> lines_;
  ResultGatherer results_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_OUTPUT_PARSER_H_
