#include "worker/cache.h"

#include <algorithm>
#include <vector>

namespace tune::internal {
namespace {

bool IsDigest(const std::string& name) {
  return !name.empty() &&
         name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

Cache::Cache(Path dir, int64_t budget) : dir_(std::move(dir)), budget_(budget) {
  MakeDirs(dir_);
  for (const auto& entry : std::filesystem::directory_iterator(dir_)) {
    if (!IsDigest(entry.path().filename())) {
      RemoveTree(entry.path());
      continue;
    }
    Item& item = items_[entry.path().filename()];
    item.lease = std::make_shared<const Path>(entry.path());
    for (const TreeEntry& file : ListTree(entry.path()).entries)
      item.bytes += file.size;
  }
}

Cache::Lease Cache::Claim(const std::string& digest,
                          const std::stop_token& stop) {
  if (!IsDigest(digest))
    throw Error("the head named a file by something that is no digest");
  std::unique_lock lock(mutex_);
  if (!released_.wait(lock, stop, [&] { return !items_[digest].busy; }))
    throw Error("cancelled");
  Item& item = items_[digest];
  item.busy = true;
  if (item.lease == nullptr)
    item.lease = std::make_shared<const Path>(dir_ / digest);
  return item.lease;
}

void Cache::Release(const std::string& digest, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  Item& released = items_.at(digest);
  released = {released.lease, bytes, ++clock_, false};
  released_.notify_all();
  std::vector<std::pair<int64_t, std::string>> idle;
  int64_t idle_bytes = 0;
  for (const auto& [name, item] : items_) {
    if (item.lease.use_count() != 1) continue;
    idle.emplace_back(item.used, name);
    idle_bytes += item.bytes;
  }
  // Tiny trees would otherwise gather without end.
  constexpr size_t kMostIdle = 256;
  std::ranges::sort(idle);
  for (size_t i = 0;
       i < idle.size() && (idle_bytes > budget_ || idle.size() - i > kMostIdle);
       ++i) {
    const Item evicted = items_.extract(idle[i].second).mapped();
    idle_bytes -= evicted.bytes;
    Discard(*evicted.lease);
  }
}

void Cache::Discard(const Path& tree) {
  const Path discarded = tree.string() + ".gone-" + std::to_string(clock_);
  std::error_code error;
  std::filesystem::rename(tree, discarded, error);
  if (error) return RemoveTree(tree);
  remover_.Post([discarded] { RemoveTree(discarded); });
}

Cache::Lease Cache::Get(const std::string& digest,
                        const std::function<void(const Path&)>& fetch,
                        const std::stop_token& stop) {
  Lease lease = Claim(digest, stop);
  int64_t bytes = 0;
  try {
    if (!std::filesystem::exists(*lease) ||
        SumTree(*lease, stop).digest != digest) {
      RemoveTree(*lease);
      fetch(*lease);
    }
    for (const TreeEntry& file : ListTree(*lease).entries) bytes += file.size;
  } catch (...) {
    Release(digest, 0);
    throw;
  }
  Release(digest, bytes);
  return lease;
}

void Cache::Adopt(const TreeSum& sum, const Path& root) {
  const Lease lease = Claim(sum.digest, {});
  std::error_code ignored;
  if (!std::filesystem::exists(*lease, ignored))
    std::filesystem::rename(root, *lease, ignored);
  RemoveTree(root);
  Release(sum.digest, sum.bytes);
}

}  // namespace tune::internal
