// What a run keeps in order to adopt the attempts that outlived the last head.
#ifndef TUNE_CORE_ADOPTION_H_
#define TUNE_CORE_ADOPTION_H_

#include <map>
#include <optional>
#include <vector>

#include "json/json.h"
#include "model/entry.h"
#include "model/recap.h"
#include "placement/ledger.h"

namespace tune::internal {

// What an attempt has reserved, as AttemptStarted records it for the next head.
struct Holding {
  static Holding FromJson(const Json& json);
  Json ToJson() const;

  PlacementGroup group;
  Reservation reservation;
  // How many processes a group has, and how many report. 0 without a group.
  int ranks = 0;
  int reporters = 0;
};

// The open attempts and the workers' sessions that a record ends with, of those
// that could outlive their head. It follows the replay.
struct Bequest {
  // An open attempt.
  struct Attempt {
    Json holding;
    bool started = false;  // Its ProcessStarted is recorded.
  };

  void Replay(const Entry& entry);

  std::map<TrialId, Attempt> attempts;
  std::map<NodeId, NodeJoined> nodes;
};

// An inherited attempt's state until each of its processes is accounted for.
// Meanwhile the core's commands and the ranks' events wait here.
struct Absence {
  // If not, the settings of its group have changed, and it can only be ended.
  bool fits_rules = true;
  std::vector<std::optional<Recap>> recaps = {};  // By rank.
  std::vector<Event> events = {};
  std::vector<Halt> halts = {};
};

}  // namespace tune::internal

#endif  // TUNE_CORE_ADOPTION_H_
