#ifndef TUNE_CORE_REPORT_CHECKS_H_
#define TUNE_CORE_REPORT_CHECKS_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/entry.h"
#include "model/rules.h"

namespace tune::internal {

// A setting that names a key of the trials' reports.
struct WatchedKey {
  std::string key;
  std::string setting;  // Such as "checkpoint/score".
  bool numeric = true;  // Otherwise any value will do.
};

// Compares what trials report with what the settings expect of them, and words
// a warning, once, for each setting that therefore does not do what it says.
// It sees one run's entries, and keeps nothing for each trial.
class ReportChecks {
 public:
  // The keys of `stop` and the objectives are watched without being listed.
  ReportChecks(const Rules& rules, const std::vector<WatchedKey>& watched);

  // Appends the warnings that this entry brings about.
  void Observe(const Entry& entry, Strings& warnings);

 private:
  void CheckKeys(const Result& result, Strings& warnings);
  void WarnOfMissingKeys(Strings& warnings);
  void CheckFirstStep(const Result& result, Strings& warnings);
  void CheckNames(const Result& result, Strings& warnings);
  void CheckLength(const Result& result);
  void WarnOfLength(Strings& warnings);

  std::vector<WatchedKey> missing_;
  std::set<std::string> reported_;  // Some of the keys that came instead.
  int64_t results_ = 0;
  std::optional<double> first_result_at_;
  // The bounds that have yet to let any trial past its first report.
  std::vector<Bound> untested_bounds_;
  Strings unused_fields_;  // Each as it would stand in JSON, with its quotes.
  // The `auto` scheduler's `max_t`, until a trial has come near it.
  std::optional<Bound> unreached_limit_;
  double longest_time_ = 0;
  int64_t completed_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_REPORT_CHECKS_H_
