#include "worker/remote_depot.h"

#include <fmt/format.h>

#include <algorithm>

#include "rpc/status.h"
#include "rpc/transfer.h"
#include "storage/checkpoints.h"
#include "storage/layout.h"

namespace tune::internal {
namespace {

// Hard links, because a script that is reached through a symbolic link looks
// for its neighbours in the wrong folder.
void LinkTree(const Path& from, const Path& to) {
  namespace fs = std::filesystem;
  MakeDirs(to.parent_path());
  for (const TreeEntry& entry : ListTree(from).entries) {
    const Path target = entry.path.empty() ? to : to / entry.path;
    if (entry.is_folder) {
      MakeDirs(target);
    } else if (!fs::exists(target)) {
      const Path source = entry.path.empty() ? from : from / entry.path;
      std::error_code unsupported;
      fs::create_hard_link(source, target, unsupported);
      if (unsupported) fs::copy_file(source, target);
    }
  }
}

int64_t StepsUp(const wire::Input& input) {
  return std::ranges::count(Path(input.relative()).lexically_normal(),
                            Path(".."));
}

void NoteFetched(Workplace& workplace) {
  // In the past, so that a write shows however coarse the disk's clock is.
  const auto past =
      std::filesystem::file_time_type::clock::now() - std::chrono::seconds(4);
  for (const TreeEntry& entry : ListTree(workplace.trial_dir).entries) {
    if (entry.is_folder) continue;
    const Path file = workplace.trial_dir / entry.path;
    last_write_time(file, past);
    workplace.fetched[entry.path] = last_write_time(file);
  }
}

}  // namespace

RemoteDepot::RemoteDepot(Endpoint head, std::string session, NodeStore store)
    : head_(std::move(head)),
      session_(std::move(session)),
      store_(std::move(store)) {
  RemoveTree(store_.scratch);
  MakeDirs(store_.scratch);
  courier_.emplace(head_, store_.scratch);
}

RemoteDepot::~RemoteDepot() {
  courier_.reset();
  RemoveTree(store_.scratch);
}

wire::Parcel RemoteDepot::ParcelFor(const wire::AttemptKey& key) const {
  wire::Parcel parcel;
  parcel.set_session(session_);
  *parcel.mutable_attempt() = key;
  return parcel;
}

Cache::Lease RemoteDepot::Obtain(Cache& cache,
                                 const wire::Experiment& experiment,
                                 const wire::Parcel& parcel,
                                 const std::string& digest,
                                 const std::string& what,
                                 const std::stop_token& stop) {
  const auto fetch = [&](const Path& root) {
    if (parcel.has_checkpoint() &&
        courier_->Fetch(experiment, parcel, root, stop))
      return;
    if (FetchParcel(head_, parcel, root, stop).digest == digest) return;
    RemoveTree(root);
    if (parcel.has_checkpoint()) throw DamagedError(what + " is damaged");
    throw HeadStorageError(
        what +
        " has changed on the head since the run began; run the command again");
  };
  return cache.Get(digest, fetch, stop);
}

Workplace RemoteDepot::Furnish(const wire::Experiment& experiment,
                               const wire::AttemptKey& key,
                               const std::stop_token& stop) {
  std::unique_lock all(mutex_);
  Furnished& furnished = furnished_[experiment.id()];
  all.unlock();
  std::unique_lock lock(furnished.mutex, std::defer_lock);
  while (!lock.try_lock_until(std::chrono::system_clock::now() +
                              std::chrono::milliseconds(100))) {
    if (stop.stop_requested()) throw Error("cancelled");
  }
  if (furnished.workplace) return *furnished.workplace;

  // Deep enough that no relative path can climb out.
  int64_t depth = StepsUp(experiment.program());
  for (const wire::Input& file : experiment.files())
    depth = std::max(depth, StepsUp(file));
  Workplace workplace{.dir = FreshPath(store_.scratch)};
  for (int64_t level = 0; level < depth; ++level) workplace.dir /= "_";
  MakeDirs(workplace.dir);
  const auto place = [&](const wire::Input& input) {
    wire::Parcel parcel = ParcelFor(key);
    parcel.set_input(input.digest());
    const Path cached = *furnished.leases.emplace_back(Obtain(
        store_.inputs, experiment, parcel, input.digest(), input.path(), stop));
    const Path relative = Path(input.relative()).lexically_normal();
    Path target =
        relative.empty() || relative.is_absolute()
            ? FreshPath(store_.scratch) / Path(input.path()).filename()
            : (workplace.dir / relative).lexically_normal();
    LinkTree(cached, target);
    return target;
  };
  if (experiment.has_program()) workplace.program = place(experiment.program());
  for (const wire::Input& file : experiment.files()) {
    const Path path = place(file);
    if (!file.name().empty()) workplace.files[file.name()] = path;
  }
  return *(furnished.workplace = workplace);
}

Workplace RemoteDepot::Prepare(const wire::Experiment& experiment,
                               const wire::AttemptKey& key,
                               const wire::Start& start,
                               const std::stop_token& stop) {
  Workplace workplace = Furnish(experiment, key, stop);
  if (start.has_restore()) {
    wire::Parcel parcel = ParcelFor(key);
    *parcel.mutable_checkpoint() = start.restore();
    const Path on_head = CheckpointDir(
        experiment.dir(), {start.restore().trial(), start.restore().index()});
    const auto lease =
        Obtain(store_.checkpoints, experiment, parcel, start.restore().digest(),
               "the checkpoint " + on_head.string(), stop);
    workplace.checkpoint = *lease;
    workplace.lease = lease;
  }
  workplace.trial_dir =
      store_.scratch /
      fmt::format("trials-{}-{}", experiment.id(), key.rank()) /
      TrialNumber(key.trial());
  MakeDirs(workplace.trial_dir);
  if (key.number() > 1) {
    wire::Parcel parcel = ParcelFor(key);
    parcel.mutable_trial_folder();
    FetchParcel(head_, parcel, workplace.trial_dir, stop);
    NoteFetched(workplace);
  }
  return workplace;
}

Path RemoteDepot::Staging(const wire::Experiment& /*experiment*/) {
  return FreshPath(store_.scratch);
}

TreeSum RemoteDepot::Store(const wire::Experiment& experiment,
                           const wire::AttemptKey& key, int64_t index,
                           int shards, const Path& staging,
                           const std::stop_token& stop) {
  wire::Parcel parcel = ParcelFor(key);
  parcel.mutable_checkpoint()->set_trial(key.trial());
  parcel.mutable_checkpoint()->set_index(index);
  parcel.set_shards(shards);
  const Tree tree = ListTree(staging);
  TreeSum sum = courier_->Deliver(experiment, parcel, tree, stop);
  if (shards == 1 && !tree.has_links) store_.checkpoints.Adopt(sum, staging);
  return sum;
}

void RemoteDepot::HandBack(const wire::AttemptKey& key,
                           const Workplace& workplace,
                           const std::stop_token& stop) {
  Tree tree = ListTree(workplace.trial_dir, IsTrialsOwn, FolderLinks::kSkip);
  // An untouched copy must not replace what another rank has written.
  std::erase_if(tree.entries, [&](const TreeEntry& entry) {
    const auto fetched = workplace.fetched.find(entry.path);
    return fetched != workplace.fetched.end() &&
           fetched->second == last_write_time(tree.root / entry.path);
  });
  if (tree.entries.size() > 1) {
    wire::Parcel parcel = ParcelFor(key);
    parcel.mutable_trial_folder();
    PutParcel(head_, parcel, tree, stop);
  }
  RemoveTree(workplace.trial_dir);
}

}  // namespace tune::internal
