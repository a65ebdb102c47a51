// A rank's share of a data set, and the preprocessor that all ranks use.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "trial/session.h"

namespace tune {
namespace {

// Fisher-Yates with SplitMix64, as in the Python client, so both give the same
// order.
std::vector<int64_t> Shuffled(int64_t count, uint64_t state) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t last = count - 1; last > 0; --last) {
    uint64_t bits = state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    std::swap(order[last], order[(bits ^ (bits >> 31)) % (last + 1)]);
  }
  return order;
}

}  // namespace

std::vector<std::vector<int64_t>> Context::Shard(int64_t count,
                                                 int64_t batch_size,
                                                 int64_t epoch) const {
  const int64_t world = world_size();
  if (batch_size < 1 || count < world) {
    throw std::invalid_argument(
        "a shard needs a batch size of 1 or more, and an item for each of " +
        std::to_string(world) + " ranks");
  }
  const std::vector<int64_t> order =
      Shuffled(count, (uint64_t{seed()} << 32) + epoch);
  const int64_t largest_shard = (count - 1) / world + 1;
  // Never more steps than the smallest shard has items, so that no batch is
  // empty.
  const int64_t steps =
      std::min((largest_shard - 1) / batch_size + 1, count / world);
  std::vector<std::vector<int64_t>> batches(steps);
  for (int64_t at = rank(); at < count; at += world)
    batches[at / world % steps].push_back(order[at]);
  return batches;
}

std::vector<std::vector<std::string_view>> Context::Shard(
    const std::string& name, int64_t batch_size, int64_t epoch) const {
  const std::span<const std::byte> bytes = Blob(name);
  std::vector<std::string_view> lines;
  for (std::string_view rest(reinterpret_cast<const char*>(bytes.data()),
                             bytes.size());
       !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) lines.push_back(line);
  }
  std::vector<std::vector<std::string_view>> batches;
  for (const std::vector<int64_t>& indices :
       Shard(std::ssize(lines), batch_size, epoch)) {
    batches.emplace_back();
    for (const int64_t index : indices) batches.back().push_back(lines[index]);
  }
  return batches;
}

nlohmann::json Context::Preprocessor(
    const std::function<nlohmann::json()>& fit) {
  constexpr const char* kKey = "preprocessor";
  // In a list, as null stands for none.
  nlohmann::json fitted = session_.Get(kKey, rank() != 0);
  if (fitted.is_null()) {
    session_.Put(kKey, nlohmann::json::array({fit()}));
    fitted = session_.Get(kKey, true);
  }
  return fitted.at(0);
}

}  // namespace tune
