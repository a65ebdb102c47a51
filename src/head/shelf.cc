#include "head/shelf.h"

#include "storage/checkpoints.h"
#include "storage/layout.h"
#include "storage/receipts.h"
#include "storage/shards.h"
#include "storage/trial_log.h"

namespace tune::internal {
namespace {

Subject SubjectOf(const wire::Receipt& receipt) {
  const wire::Checkpoint& named = receipt.checkpoint();
  return Subject::Of({named.trial(), named.index()}, named.digest());
}

Tree FindReceipt(const Path& dir, const Subject& subject) {
  const Receipts receipts(dir);
  if (exists(CheckpointDir(dir, {subject.trial, subject.number})) ||
      !receipts.Find(subject)) {
    return {};
  }
  return ListTree(receipts.FileOf(subject));
}

void AcceptReceipt(const Path& dir, const wire::Receipt& receipt) {
  const Receipts receipts(dir);
  const Subject subject = SubjectOf(receipt);
  if (!receipt.key().empty()) {
    receipts.Add(subject, StoreKey(receipt.key()));
  } else if (receipt.failure().empty()) {
    return receipts.Promise(subject, receipt.checkpoint().bytes());
  } else {
    AppendToLog(TrialDir(dir, subject.trial) / "stderr.log",
                "tunectl: " + receipt.failure() + "; the head steps in\n");
  }
  receipts.Withdraw(subject);
}

}  // namespace

void Shelf::Add(Path dir, std::map<std::string, Tree> inputs) {
  dirs_.push_back(std::move(dir));
  inputs_.merge(inputs);
}

void Shelf::Write(const wire::AttemptKey& key,
                  const wire::Output& output) const {
  const Path dir = TrialDir(DirOf(key), key.trial());
  if (output.file() != wire::Output::PARAMS) {
    std::string name =
        output.file() == wire::Output::STDERR ? "stderr.log" : "stdout.log";
    if (key.rank() > 0) name += ".rank" + std::to_string(key.rank());
    return AppendToLog(dir / name, output.text());
  }
  MakeDirs(dir);
  ReplaceFile(dir / "params.json", output.text());
}

Tree Shelf::Find(const wire::Parcel& parcel) const {
  if (parcel.has_input()) return inputs_.at(parcel.input());
  const Path& dir = DirOf(parcel.attempt());
  if (parcel.has_receipt())
    return FindReceipt(dir, SubjectOf(parcel.receipt()));
  if (parcel.has_checkpoint()) {
    const Path folder = CheckpointDir(
        dir, {parcel.checkpoint().trial(), parcel.checkpoint().index()});
    if (!exists(folder))
      throw DamagedError("the checkpoint " + folder.string() + " is missing");
    return ListTree(folder);
  }
  const Path folder = TrialDir(dir, parcel.attempt().trial());
  MakeDirs(folder);
  return ListTree(folder, IsTrialsOwn, FolderLinks::kSkip);
}

Path Shelf::Landing(const wire::Parcel& parcel) const {
  return FreshPath(WorkDir(DirOf(parcel.attempt())));
}

TreeSum Shelf::Accept(const wire::Parcel& parcel, const Path& landing,
                      const TreeSum& sum) const {
  const wire::AttemptKey& key = parcel.attempt();
  const Path& dir = DirOf(parcel.attempt());
  if (parcel.has_receipt()) {
    AcceptReceipt(dir, parcel.receipt());
    return sum;
  }
  if (parcel.has_checkpoint()) {
    return AddShard(landing, dir,
                    {{key.trial(), parcel.checkpoint().index()},
                     key.number(),
                     key.rank(),
                     parcel.shards(),
                     sum});
  }
  for (const auto& entry : std::filesystem::directory_iterator(landing)) {
    if (!IsTrialsOwn(entry.path().filename())) RemoveTree(entry.path());
  }
  MergeTree(landing, TrialDir(dir, key.trial()));
  return sum;
}

}  // namespace tune::internal
