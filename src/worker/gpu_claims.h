#ifndef TUNE_WORKER_GPU_CLAIMS_H_
#define TUNE_WORKER_GPU_CLAIMS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "os/file.h"

namespace tune::internal {

// Chooses the card behind each GPU that the head grants, so that workers on one
// machine keep out of each other's way. The head knows a node's GPUs only by
// their positions. A position that comes into use gets the card that the fewest
// other workers have claimed, and keeps it while it is in use.
//
// A claim is the name of an abstract Unix socket. All users see those, they
// need no shared folder, and they go with the process that holds them. For the
// worker's loop only.
class GpuClaims {
 public:
  using Holds = std::vector<std::shared_ptr<const void>>;
  struct Lease {
    Strings cards;    // As CUDA_VISIBLE_DEVICES names them.
    Holds positions;  // While these live, the positions keep their cards.
    Holds claims;     // While these live, other workers avoid the cards.
  };

  // There must be a card for each position.
  explicit GpuClaims(const Strings& cards);

  // Throws SystemError if there is no descriptor for a claim.
  Lease Take(const std::vector<int>& positions);

 private:
  struct Use {
    size_t card = 0;
    std::shared_ptr<const Fd> claim;
  };
  struct Card {
    std::string name;
    std::optional<std::string> stem = {};  // What its claims' names start with.
    std::weak_ptr<const Fd> claim = {};
    std::weak_ptr<const Use> use = {};
  };
  struct Position {
    size_t last_card = 0;
    std::weak_ptr<const Use> use = {};
  };

  // Of the cards that no position uses. `preferred` wins a tie, as an idle
  // process may be waiting for it.
  Use ClaimLeastClaimed(size_t preferred);

  std::vector<Card> cards_;
  std::map<int, Position> positions_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_GPU_CLAIMS_H_
