#include "os/oom_kills.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>

#include "os/machine.h"

namespace tune::internal {
namespace {

std::optional<int64_t> ReadKillCount(const Path& file) {
  constexpr std::string_view kLabel = "\noom_kill ";
  const std::string text = TryReadFile(file).value_or("");
  const size_t at = text.find(kLabel);
  if (at == std::string::npos) return std::nullopt;
  return std::strtoll(text.c_str() + at + kLabel.size(), nullptr, 10);
}

}  // namespace

OomKills::OomKills(const Path& root) : counter_(root / "proc/vmstat") {
  for (const Path& group : OwnCgroups(root)) {
    for (const char* name : {"memory.events", "memory.oom_control"}) {
      if (ReadKillCount(group / name)) counter_ = group / name;
    }
  }
  count_ = ReadKillCount(counter_);
}

void OomKills::Look(double now) {
  constexpr size_t kMostKept = 1024;
  const std::optional<int64_t> count = ReadKillCount(counter_);
  if (!count) return;
  for (int64_t kill = count_.value_or(*count); kill < *count; ++kill) {
    unclaimed_.push_back(now);
    if (unclaimed_.size() > kMostKept) unclaimed_.pop_front();
  }
  count_ = count;
}

bool OomKills::AnySince(double time) const {
  return !unclaimed_.empty() && unclaimed_.back() >= time;
}

bool OomKills::ClaimSince(double time) {
  if (!AnySince(time)) return false;
  unclaimed_.erase(std::ranges::lower_bound(unclaimed_, time));
  return true;
}

}  // namespace tune::internal
