#include "worker/remote_transport.h"

#include <fmt/format.h>

#include <algorithm>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "rpc/status.h"
#include "rpc/transfer.h"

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

void RecordFetchedFiles(Workspace& workspace) {
  // In the past, so that a write shows however coarse the disk's clock is.
  const auto past =
      std::filesystem::file_time_type::clock::now() - std::chrono::seconds(4);
  for (const TreeEntry& entry : ListTree(workspace.trial_dir).entries) {
    if (entry.is_folder) continue;
    const Path file = workspace.trial_dir / entry.path;
    last_write_time(file, past);
    workspace.fetched[entry.path] = last_write_time(file);
  }
}

}  // namespace

RemoteTransport::RemoteTransport(Endpoint head, std::string session,
                                 NodeStorage storage)
    : head_(std::move(head)),
      session_(std::move(session)),
      storage_(std::move(storage)) {
  RemoveTree(storage_.scratch);
  MakeDirs(storage_.scratch);
  store_client_.emplace(head_, storage_.scratch);
}

RemoteTransport::~RemoteTransport() {
  store_client_.reset();
  RemoveTree(storage_.scratch);
}

wire::TreeRequest RemoteTransport::RequestFor(
    const wire::AttemptKey& key) const {
  wire::TreeRequest request;
  request.set_session(session_);
  *request.mutable_attempt() = key;
  return request;
}

Cache::Lease RemoteTransport::GetCached(Cache& cache,
                                        const wire::Experiment& experiment,
                                        const wire::TreeRequest& request,
                                        const std::string& digest,
                                        const std::string& what,
                                        const std::stop_token& stop) {
  const auto fetch = [&](const Path& root) {
    if (request.has_checkpoint() &&
        store_client_->Fetch(experiment, request, root, stop))
      return;
    if (FetchTree(head_, request, root, stop).digest == digest) return;
    RemoveTree(root);
    if (request.has_checkpoint()) throw DamagedError(what + " is damaged");
    throw HeadStorageError(
        what +
        " has changed on the head since the run began; run the command again");
  };
  return cache.Get(digest, fetch, stop);
}

Workspace RemoteTransport::FetchInputs(const wire::Experiment& experiment,
                                       const wire::AttemptKey& key,
                                       const std::stop_token& stop) {
  std::string version = fmt::format("{} {}", experiment.id(),
                                    experiment.program().SerializeAsString());
  for (const wire::Input& file : experiment.files())
    version += file.SerializeAsString();
  std::unique_lock all(mutex_);
  SharedInputs& inputs = shared_inputs_[version];
  all.unlock();
  std::unique_lock lock(inputs.mutex, std::defer_lock);
  while (!lock.try_lock_until(std::chrono::system_clock::now() +
                              std::chrono::milliseconds(100))) {
    if (stop.stop_requested()) throw Error("cancelled");
  }
  if (inputs.workspace) return *inputs.workspace;

  // Deep enough that no relative path can climb out.
  int64_t depth = StepsUp(experiment.program());
  for (const wire::Input& file : experiment.files())
    depth = std::max(depth, StepsUp(file));
  Workspace workspace{.dir = FreshPath(storage_.scratch)};
  for (int64_t level = 0; level < depth; ++level) workspace.dir /= "_";
  MakeDirs(workspace.dir);
  const auto place = [&](const wire::Input& input) {
    wire::TreeRequest request = RequestFor(key);
    request.set_input(input.digest());
    const Path cached = *inputs.leases.emplace_back(
        GetCached(storage_.inputs, experiment, request, input.digest(),
                  input.path(), stop));
    const Path relative = Path(input.relative()).lexically_normal();
    Path target =
        relative.empty() || relative.is_absolute()
            ? FreshPath(storage_.scratch) / Path(input.path()).filename()
            : (workspace.dir / relative).lexically_normal();
    LinkTree(cached, target);
    return target;
  };
  if (experiment.has_program()) workspace.program = place(experiment.program());
  for (const wire::Input& file : experiment.files()) {
    const Path path = place(file);
    if (!file.name().empty()) workspace.files[file.name()] = path;
  }
  return *(inputs.workspace = workspace);
}

Workspace RemoteTransport::Prepare(const wire::Experiment& experiment,
                                   const wire::AttemptKey& key,
                                   const wire::Start& start,
                                   const std::stop_token& stop) {
  Workspace workspace = FetchInputs(experiment, key, stop);
  if (start.has_restore()) {
    wire::TreeRequest request = RequestFor(key);
    *request.mutable_checkpoint() = start.restore();
    const Path on_head = CheckpointDir(
        experiment.dir(), {start.restore().trial(), start.restore().index()});
    const auto lease = GetCached(storage_.checkpoints, experiment, request,
                                 start.restore().digest(),
                                 "the checkpoint " + on_head.string(), stop);
    workspace.checkpoint = *lease;
    workspace.lease = lease;
  } else if (const wire::Input* given = GivenCheckpoint(start)) {
    wire::TreeRequest request = RequestFor(key);
    request.set_input(given->digest());
    const auto lease = GetCached(storage_.checkpoints, experiment, request,
                                 given->digest(), given->path(), stop);
    workspace.checkpoint = *lease;
    workspace.lease = lease;
  }
  workspace.trial_dir =
      storage_.scratch /
      fmt::format("trials-{}-{}", experiment.id(), key.rank()) /
      TrialNumber(key.trial());
  MakeDirs(workspace.trial_dir);
  if (key.number() > 1) {
    wire::TreeRequest request = RequestFor(key);
    request.mutable_trial_folder();
    FetchTree(head_, request, workspace.trial_dir, stop);
    RecordFetchedFiles(workspace);
  }
  return workspace;
}

Path RemoteTransport::Staging(const wire::Experiment& /*experiment*/) {
  return FreshPath(storage_.scratch);
}

TreeSum RemoteTransport::Store(const wire::Experiment& experiment,
                               const wire::AttemptKey& key, int64_t index,
                               int shards, const Path& staging,
                               const std::stop_token& stop) {
  wire::TreeRequest request = RequestFor(key);
  request.mutable_checkpoint()->set_trial(key.trial());
  request.mutable_checkpoint()->set_index(index);
  request.set_shards(shards);
  const Tree tree = ListTree(staging);
  TreeSum sum = store_client_->Save(experiment, request, tree, stop);
  if (shards == 1 && !tree.has_links) storage_.checkpoints.Adopt(sum, staging);
  return sum;
}

void RemoteTransport::UploadTrialFolder(const wire::AttemptKey& key,
                                        const Workspace& workspace,
                                        const std::stop_token& stop) {
  // Nothing else here is tunectl's, whatever its name.
  const auto is_trials = [](const std::string& name) {
    return name != "params.json";
  };
  Tree tree = ListTree(workspace.trial_dir, is_trials, FolderLinks::kSkip);
  // An untouched copy must not replace what another rank has written.
  std::erase_if(tree.entries, [&](const TreeEntry& entry) {
    const auto fetched = workspace.fetched.find(entry.path);
    return fetched != workspace.fetched.end() &&
           fetched->second == last_write_time(tree.root / entry.path);
  });
  if (tree.entries.size() > 1) {
    wire::TreeRequest request = RequestFor(key);
    request.mutable_trial_folder();
    PutTree(head_, request, tree, stop);
  }
  RemoveTree(workspace.trial_dir);
}

}  // namespace tune::internal
