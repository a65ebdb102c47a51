#include "worker/gpu_claims.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <set>
#include <sstream>
#include <tuple>
#include <utility>

#include "os/nvml.h"

namespace tune::internal {
namespace {

// A claim is named by this, the card, "/" and a number that no other has.
constexpr const char* kClaimPrefix = "tunectl/gpu/";

std::string StemOf(const std::string& card) {
  constexpr size_t kLongestIdentity = 80;
  return kClaimPrefix + GpuIdentity(card).substr(0, kLongestIdentity) + "/";
}

std::set<std::string> ListClaims() {
  const std::string marker = std::string(" @") + kClaimPrefix;
  std::set<std::string> names;
  std::istringstream lines(TryReadFile("/proc/net/unix").value_or(""));
  for (std::string line; std::getline(lines, line);) {
    if (const size_t at = line.find(marker); at != std::string::npos)
      names.insert(line.substr(at + 2));
  }
  return names;
}

// Null if another has the name. Nothing can connect, as it never listens.
std::shared_ptr<const Fd> TryToClaim(const std::string& name) {
  auto claim = std::make_shared<const Fd>(
      socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!*claim) throw SystemError("make", "a socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size =
      name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  const bool is_bound =
      bind(claim->get(), reinterpret_cast<const sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + 1 + size) == 0;
  // Where claims are forbidden, the trial runs without one.
  return is_bound || errno != EADDRINUSE ? claim : nullptr;
}

}  // namespace

GpuClaims::GpuClaims(const Strings& cards) {
  cards_.reserve(cards.size());
  for (const std::string& name : cards) cards_.push_back({name});
}

GpuClaims::Lease GpuClaims::Take(const std::vector<int>& positions) {
  Lease lease;
  for (const int number : positions) {
    Position& position =
        positions_.try_emplace(number, Position{static_cast<size_t>(number)})
            .first->second;
    std::shared_ptr<const Use> use = position.use.lock();
    if (use == nullptr) {
      use = std::make_shared<const Use>(ClaimLeastClaimed(position.last_card));
      position = {use->card, use};
      cards_[use->card].claim = use->claim;
      cards_[use->card].use = use;
    }
    lease.cards.push_back(cards_[use->card].name);
    lease.claims.push_back(use->claim);
    lease.positions.push_back(std::move(use));
  }
  return lease;
}

GpuClaims::Use GpuClaims::ClaimLeastClaimed(size_t preferred) {
  std::set<std::string> taken = ListClaims();
  while (true) {
    // The claims of others, whether it is not the preferred, and its index.
    std::optional<std::tuple<ptrdiff_t, bool, size_t>> best;
    for (size_t index = 0; index < cards_.size(); ++index) {
      Card& card = cards_[index];
      if (!card.use.expired()) continue;
      if (!card.stem) card.stem = StemOf(card.name);
      const ptrdiff_t claims = std::ranges::count_if(
          taken,
          [&](const auto& name) { return name.starts_with(*card.stem); });
      const std::tuple rank(claims - (card.claim.expired() ? 0 : 1),
                            index != preferred, index);
      if (!best || rank < *best) best = rank;
    }
    if (!best) throw Error("the node has fewer GPUs than the head has granted");
    const size_t index = std::get<2>(*best);
    const Card& card = cards_[index];
    if (auto own = card.claim.lock()) return {index, std::move(own)};
    // Two workers that choose a card at once try the same name, and the one
    // that fails chooses again.
    int number = 0;
    while (!taken.insert(*card.stem + std::to_string(number)).second) ++number;
    if (auto claim = TryToClaim(*card.stem + std::to_string(number)))
      return {index, std::move(claim)};
  }
}

}  // namespace tune::internal
