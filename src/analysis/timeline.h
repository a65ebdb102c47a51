#ifndef TUNE_ANALYSIS_TIMELINE_H_
#define TUNE_ANALYSIS_TIMELINE_H_

#include <map>
#include <optional>
#include <string>

#include "model/entry.h"
#include "tune/log.h"

namespace tune::internal {

// One thing that happened, in words.
struct TimelineItem {
  std::string message;
  std::optional<TrialId> trial = std::nullopt;
  LogLevel level = LogLevel::kInfo;
  // What a failed trial said. It is apart from the message, as it may hold
  // anything that the trial knew.
  std::string error = {};
};

// Puts a record's facts into words, for `tunectl events` and head.log. It
// remembers just enough of earlier facts to say why an attempt starts or ends.
class Timeline {
 public:
  // Takes the entries in order, from anywhere in the record on. Not for a
  // Result.
  TimelineItem Describe(const Entry& entry);

 private:
  // What is known of a trial, until it and its last attempt have ended.
  struct Context {
    std::string node;       // Of its open attempt.
    std::string why_next;   // Why its next attempt will start.
    std::string why_leave;  // The decision that ends its open attempt.
    bool has_ended = false;
  };

  TimelineItem OnStart(const AttemptStarted& started);
  TimelineItem OnEnd(const AttemptEnded& ended);
  TimelineItem OnDecision(const Decided& decided);
  TimelineItem OnTrialEnd(const TrialEnded& ended);

  std::map<TrialId, Context> trials_;
};

// Such as "goal=0.1, num_samples=20".
std::string DescribeAssignments(const nlohmann::json& values);
std::string DescribeJoin(const NodeJoined& joined);
std::string DescribeVerdict(const NodeJudged& judged);
std::string DescribeLeave(const NodeLeft& left);
std::string DescribeLoss(const StepsLost& lost);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_TIMELINE_H_
