#include "upload/uploader.h"

#include <fmt/format.h>

#include <algorithm>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "os/clock.h"
#include "os/pause.h"
#include "record/format.h"
#include "record/reader.h"
#include "record/snapshot.h"

namespace tune::internal {
namespace {

class ForeignHistory : public Error {
 public:
  using Error::Error;
};

// All but checkpoints, and the views, which are rebuilt from the record.
bool TravelsWithTrial(const std::string& name) {
  return IsTrialsOwn(name) || name == "params.json" ||
         name.starts_with("stdout.log") || name.starts_with("stderr.log");
}

}  // namespace

// What a copy of the record names.
struct Uploader::Contents {
  explicit Contents(const Path& snapshot) {
    RecordReader reader(snapshot);
    reader.ReadTrials([&](TrialSummary&& trial) {
      // A trial ends before its process does, and before its files are back.
      if (trial.attempts > 0 &&
          reader.ReadAttempt(trial.id, trial.attempts).ended)
        items.insert(UploadItem::FilesOf(trial.id, trial.attempts));
      for (const auto& [kept, score] : reader.ReadCheckpoints(trial.id)) {
        items.insert(UploadItem::Of(kept.id, kept.digest));
        checkpoints.insert(kept.id);
      }
    });
  }

  // Whether the receipt, which this does not name, can never be named again.
  // A receipt comes before its fact, so it may also be ahead of the record.
  bool Supersedes(const UploadItem& item) const {
    for (auto later = items.lower_bound({item.trial, item.number, ""});
         later != items.end() && later->trial == item.trial; ++later) {
      if (later->is_checkpoint() == item.is_checkpoint()) return true;
    }
    return false;
  }

  std::set<UploadItem> items;
  std::set<CheckpointId> checkpoints;
};

Uploader::Uploader(const Upload& upload, Path dir, std::string uuid,
                   Handlers handlers)
    : dir_(std::move(dir)),
      uuid_(std::move(uuid)),
      prefix_(upload.prefix),
      handlers_(std::move(handlers)),
      receipts_(dir_),
      store_(MakeStore(
          {upload, WorkDir(dir_), upload.timeout_s, abandoned_.get_token()})),
      outcome_(std::async(std::launch::async, [this] { return Run(); })) {}

Uploader::~Uploader() {
  abandoned_.request_stop();
  closing_.request_stop();
  if (outcome_.valid()) outcome_.wait();
}

std::string Uploader::Close(const std::function<bool()>& patient) {
  constexpr int kPollsBeforeAWord = 30;
  closing_.request_stop();
  for (int polls = 1; outcome_.wait_for(std::chrono::milliseconds(100)) !=
                      std::future_status::ready;
       ++polls) {
    if (!patient()) abandoned_.request_stop();
    if (polls == kPollsBeforeAWord)
      handlers_.warn("waiting for the last upload to " + prefix_);
  }
  return outcome_.get();
}

bool Uploader::TakesOver(CheckpointId id) {
  const std::lock_guard lock(mutex_);
  if (held_ && !held_->contains(id)) return false;
  taken_over_.push_back(id);
  return true;
}

void Uploader::Hold(std::optional<std::set<CheckpointId>> ids) {
  std::vector<CheckpointId> dropped;
  {
    const std::lock_guard lock(mutex_);
    held_ = std::move(ids);
    dropped.swap(taken_over_);
  }
  for (const CheckpointId id : dropped) {
    if (!TakesOver(id)) RemoveTree(RetireCheckpoint(dir_, id));
  }
}

std::string Uploader::Run() {
  const double began = SteadyTime();
  int64_t sent_id = -1;
  std::string failure;
  while (!abandoned_.stop_requested()) {
    const bool is_last = closing_.stop_requested();
    const int64_t last_id = last_id_;
    double record_s = 0;
    try {
      if (is_last || last_id != sent_id) record_s = Round(is_last);
      sent_id = last_id;
      if (!std::exchange(failure, "").empty())
        handlers_.warn("uploads to " + prefix_ + " work again");
    } catch (const ForeignHistory& error) {
      Hold(std::set<CheckpointId>());
      handlers_.fail(error.what());
      return error.what();
    } catch (const std::exception& error) {
      Hold(std::set<CheckpointId>());
      if (std::exchange(failure, error.what()).empty() &&
          !closing_.stop_requested()) {
        handlers_.warn(fmt::format(
            "cannot upload to {}: {}; the run goes on, and tries again",
            prefix_, failure));
      }
    }
    if (is_last && failure.empty()) return left_out_;
    if (is_last) break;
    Pause(SnapshotPause(SteadyTime() - began, record_s), closing_.get_token());
  }
  return fmt::format(
      "the last upload to {} failed: {}", prefix_,
      abandoned_.stop_requested() ? "it was interrupted" : failure);
}

void Uploader::Survey() {
  const auto records = StoredRecord::Among(store_->Open());
  const int64_t own = LastSerial(dir_);
  std::vector<StoredRecord> others = records;
  std::erase_if(others, [&](const StoredRecord& record) {
    return record.uuid == uuid_ && record.serial <= own;
  });
  if (const auto other = FetchWhole(*store_, others, WorkDir(dir_) / "other")) {
    throw ForeignHistory(fmt::format(
        "{} holds {}. Move {} away to go on with that, or upload elsewhere",
        prefix_,
        other->uuid == uuid_ ? "a later state of this experiment"
                             : "another experiment of this name",
        dir_.string()));
  }
  if (has_sent_record_ && records.empty())
    throw Error("what this run uploaded is gone; is the store still mounted?");
  if (!surveyed_ &&
      ((records.empty() && own > 0) || LastStoreDiffers(dir_, prefix_))) {
    for (const UploadItem& item : receipts_.List()) {
      if (!item.is_checkpoint() ||
          exists(CheckpointDir(dir_, {item.trial, item.number}))) {
        receipts_.Remove(item);
      }
    }
  }
  if (!surveyed_) SetLastStore(dir_, prefix_);
  serial_ = std::max(own, records.empty() ? 0 : records.front().serial);
  std::erase_if(stale_, [](const StoreKey& key) {
    return key.text().starts_with(kRecordArea);
  });
  for (const StoredRecord& record : records)
    stale_.insert(stale_.begin(), record.Key());
  surveyed_ = true;
}

double Uploader::Round(bool is_last) {
  // The last round deletes by listing, so it first makes sure of its ground.
  if (!surveyed_ || (is_last && store_->CanList())) Survey();
  const std::vector<UploadItem> receipts = receipts_.List();
  const Path snapshot = WorkDir(dir_) / "upload";
  MakeDirs(snapshot);
  Hold(std::nullopt);
  const double began = SteadyTime();
  CopyRecord(dir_, RecordPath(snapshot));
  const Contents contents(snapshot);
  const double copy_s = SteadyTime() - began;
  Hold(contents.checkpoints);
  Manifest manifest = SendNamed(contents);
  Hold(std::set<CheckpointId>());

  // A trial that runs again keeps the files of its last attempt until it ends.
  for (const UploadItem& item : receipts) {
    if (item.is_checkpoint() || contents.Supersedes(item)) continue;
    if (const auto key = receipts_.Find(item)) manifest.emplace(item, *key);
  }
  WriteManifest(snapshot, manifest);
  const Tree tree = ListTree(snapshot);
  const TreeSum sum = SumTree(snapshot);
  const StoreKey key = StoredRecord{++serial_, uuid_, sum.digest}.Key();
  SetLastSerial(dir_, serial_);
  Put(tree, key);
  has_sent_record_ = true;
  RemoveTree(snapshot);

  std::vector<UploadItem> unnamed = receipts;
  std::erase_if(unnamed, [&](const UploadItem& item) {
    return manifest.contains(item) ||
           !(is_last || named_.contains(item) || contents.Supersedes(item));
  });
  named_ = std::move(manifest);
  try {
    DeleteUnnamed(unnamed, is_last);
  } catch (const std::exception& error) {
    // Nothing is lost by it.
    if (!abandoned_.stop_requested() && !std::exchange(cannot_delete_, true)) {
      handlers_.warn(
          fmt::format("cannot delete from {}: {}", prefix_, error.what()));
    }
  }
  stale_.insert(stale_.begin(), key);
  // By size, not by the clock: one stall must not hold back later rounds.
  constexpr double kBytesPerSecond = 20e6;
  return copy_s + static_cast<double>(sum.bytes) / kBytesPerSecond;
}

Manifest Uploader::SendNamed(const Contents& contents) {
  constexpr double kPoll = 0.05;
  Manifest manifest;
  std::vector<UploadItem> left(contents.items.begin(), contents.items.end());
  while (true) {
    std::erase_if(left, [&](const UploadItem& item) {
      if (const auto known = named_.find(item); known != named_.end())
        return manifest.insert(*known).second;
      // Asked first, as a worker adds its receipt and then withdraws.
      const bool promised =
          !closing_.stop_requested() && receipts_.IsPromised(item);
      auto key = receipts_.Find(item);
      if (!key && promised) return false;
      if (!key) key = Send(item);
      if (key) manifest.emplace(item, *key);
      return true;
    });
    if (left.empty()) return manifest;
    Pause(kPoll, closing_.get_token());
  }
}

std::optional<StoreKey> Uploader::Send(const UploadItem& item) {
  const Path folder = item.is_checkpoint()
                          ? CheckpointDir(dir_, {item.trial, item.number})
                          : TrialDir(dir_, item.trial);
  if (!exists(folder)) return std::nullopt;
  const Path copy = WorkDir(dir_) / "files";
  RemoveTree(copy);
  if (!item.is_checkpoint()) {
    try {
      TreeWriter writer(copy);
      StreamTree(ListTree(folder, TravelsWithTrial, FolderLinks::kSkip),
                 {&writer}, abandoned_.get_token());
    } catch (const std::exception& error) {
      // Before the end, the trial may be running again, and changing them.
      if (closing_.stop_requested()) {
        left_out_ = fmt::format("the files of trial {} are not in {}: {}",
                                item.trial, prefix_, error.what());
      }
      return std::nullopt;
    }
  }
  const StoreKey key = item.NewKey();
  Put(ListTree(item.is_checkpoint() ? folder : copy), key);
  stale_.push_back(key);
  receipts_.Add(item, key);
  RemoveTree(copy);
  // A worker may have been quicker after all.
  auto standing = receipts_.Find(item);
  if (standing && standing->text() == key.text()) stale_.pop_back();
  return standing;
}

void Uploader::Put(const Tree& tree, const StoreKey& key) {
  cut_short_.push_back(key);
  store_->Put(tree, key);
  cut_short_.pop_back();
}

// Older snapshots go first, so that none ever names what is missing.
void Uploader::DeleteUnnamed(const std::vector<UploadItem>& unnamed,
                             bool is_last) {
  std::set<std::string> needed;
  for (const auto& [item, key] : named_) needed.insert(key.text());
  const auto remove = [&](const StoreKey& key) {
    if (!needed.contains(key.text())) store_->Remove(key);
  };
  for (const StoreKey& key : std::exchange(cut_short_, {})) {
    try {
      remove(key);
    } catch (const std::exception&) {
      // It may never have been made, which some commands take for an error.
    }
  }
  for (; !stale_.empty(); stale_.erase(stale_.begin())) remove(stale_.front());
  for (const UploadItem& item : unnamed) {
    if (const auto key = receipts_.Find(item)) remove(*key);
    receipts_.Remove(item);
  }
  if (!is_last || !store_->CanList()) return;
  // What killed heads and lost workers left.
  for (const std::string& name : store_->ListTrialsArea()) {
    if (UploadItem::IsNameInStore(name))
      remove(StoreKey(fmt::format("{}/{}", kTrialsArea, name)));
  }
}

}  // namespace tune::internal
