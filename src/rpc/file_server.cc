#include "rpc/file_server.h"

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/set_aside.h"
#include "files/shards.h"
#include "files/trial_lock.h"
#include "files/trial_log.h"
#include "rpc/status.h"
#include "upload/receipts.h"

namespace tune::internal {
namespace {

UploadItem ItemOf(const wire::Receipt& receipt) {
  const wire::Checkpoint& named = receipt.checkpoint();
  return UploadItem::Of({named.trial(), named.index()}, named.digest());
}

Tree FindReceipt(const Path& dir, const UploadItem& item) {
  const Receipts receipts(dir);
  if (exists(CheckpointDir(dir, {item.trial, item.number})) ||
      !receipts.Find(item)) {
    return {};
  }
  return ListTree(receipts.FileOf(item));
}

}  // namespace

void FileServer::AcceptReceipt(const wire::AttemptKey& key,
                               const wire::Receipt& receipt) const {
  const Path& dir = DirOf(key);
  const Receipts receipts(dir);
  const UploadItem item = ItemOf(receipt);
  if (!receipt.key().empty()) {
    receipts.Add(item, StoreKey(receipt.key()));
  } else if (receipt.failure().empty()) {
    return receipts.Promise(item, receipt.checkpoint().bytes());
  } else {
    logs_.Append(LogOf(key, wire::Output::STDERR), NumberForLogs(key),
                 "tunectl: " + receipt.failure() + "; the head steps in\n");
  }
  receipts.Withdraw(item);
}

int FileServer::NumberForLogs(const wire::AttemptKey& key) const {
  return key.number() +
         (inherited_.contains({key.experiment(), key.trial()}) ? 1 : 0);
}

Path FileServer::LogOf(const wire::AttemptKey& key,
                       wire::Output::File file) const {
  std::string name = file == wire::Output::STDERR ? "stderr.log" : "stdout.log";
  if (key.rank() > 0) name += ".rank" + std::to_string(key.rank());
  return TrialDir(DirOf(key), key.trial()) / name;
}

void FileServer::Add(Path dir, std::map<std::string, Tree> inputs) {
  dirs_.push_back(std::move(dir));
  const std::lock_guard lock(mutex_);
  inputs_.merge(inputs);
}

void FileServer::AddInput(const std::string& digest, Tree tree) {
  const std::lock_guard lock(mutex_);
  inputs_[digest] = std::move(tree);
}

void FileServer::Write(const wire::AttemptKey& key,
                       const wire::Output& output) const {
  if (output.file() != wire::Output::PARAMS)
    return logs_.Append(LogOf(key, output.file()), NumberForLogs(key),
                        output.text());
  const Path dir = TrialDir(DirOf(key), key.trial());
  MakeDirs(dir);
  ReplaceFile(dir / "params.json", output.text());
}

void FileServer::OnAttemptEnded(const wire::AttemptKey& key) const {
  for (const auto file : {wire::Output::STDOUT, wire::Output::STDERR})
    logs_.Reclaim(LogOf(key, file), NumberForLogs(key));
}

Tree FileServer::Find(const wire::TreeRequest& request) const {
  if (request.has_input()) {
    const std::lock_guard lock(mutex_);
    return inputs_.at(request.input());
  }
  const Path& dir = DirOf(request.attempt());
  if (request.has_receipt()) return FindReceipt(dir, ItemOf(request.receipt()));
  if (request.has_checkpoint()) {
    const Path folder = CheckpointDir(
        dir, {request.checkpoint().trial(), request.checkpoint().index()});
    if (!exists(folder))
      throw DamagedError("the checkpoint " + folder.string() + " is missing");
    return ListTree(folder);
  }
  const wire::AttemptKey& key = request.attempt();
  const Path folder = TrialDir(dir, key.trial());
  try {
    SupersedeEarlierAttempts(dir, key.trial(), key.number());
    MakeDirs(folder);
  } catch (const SystemError& error) {
    throw HeadStorageError(error.what());
  }
  return ListTree(folder, IsTrialsOwn, FolderLinks::kSkip);
}

Path FileServer::StagingPath(const wire::TreeRequest& request) const {
  return FreshPath(WorkDir(DirOf(request.attempt())));
}

TreeSum FileServer::Accept(const wire::TreeRequest& request,
                           const Path& staging, const TreeSum& sum) const {
  const wire::AttemptKey& key = request.attempt();
  const Path& dir = DirOf(request.attempt());
  if (request.has_receipt()) {
    AcceptReceipt(key, request.receipt());
    return sum;
  }
  if (request.has_checkpoint()) {
    return AddShard(staging, dir,
                    {{key.trial(), request.checkpoint().index()},
                     key.number(),
                     key.rank(),
                     request.shards(),
                     sum});
  }
  const TrialLock lock(dir, key.trial(), key.number());
  if (lock.superseded()) return sum;
  const Path folder = TrialDir(dir, key.trial());
  // First, so that the names that it has there are taken.
  if (is_directory(SetAsideDir(staging)))
    MergeTree(SetAsideDir(staging), SetAsideDir(folder));
  for (const auto& entry : std::filesystem::directory_iterator(staging)) {
    if (const Path name = entry.path().filename(); !IsTrialsOwn(name))
      SetAside(entry.path(), folder, name);
  }
  MergeTree(staging, folder);
  return sum;
}

}  // namespace tune::internal
