#ifndef TUNE_WORKER_RESULT_GATHERER_H_
#define TUNE_WORKER_RESULT_GATHERER_H_

#include <deque>
#include <optional>
#include <set>
#include <string>

#include "base/text.h"
#include "json/json.h"
#include "wire.pb.h"

namespace tune::internal {

// Decides which of an unchanged program's lines make one result together.
//
// With a `step_key`, they are the lines of one step. With patterns, they are
// the line with the experiment's metric, those before it, and those after it
// that bring new names. Otherwise each line is a result. An OutputParser owns
// it.
class ResultGatherer {
 public:
  explicit ResultGatherer(const wire::Experiment& experiment);

  // The values of one line, as an object.
  void Add(const Json& values);
  // No more lines will come. Throws Error if none has had the step's key.
  void Finish();

  std::optional<Json> Take();
  size_t backlog() const { return results_.size(); }
  // The name that completes a result; empty if there is none.
  const std::string& closing_name() const { return closing_name_; }

 private:
  void AddByStep(const Json& values);
  void AddAroundMetric(const Json& values);
  void Close();

  std::string step_key_;
  bool has_patterns_;
  std::string closing_name_;
  Strings objectives_;
  // The names that have never come before the metric, and so may follow it.
  std::set<std::string> may_follow_;
  Json gathered_ = Json::object();
  std::deque<Json> results_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_RESULT_GATHERER_H_
