#include "upload/uploader.h"

#include <fmt/format.h>

#include <algorithm>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/views.h"
#include "os/clock.h"
#include "os/pause.h"
#include "record/format.h"
#include "record/reader.h"
#include "record/snapshot.h"

namespace tune::internal {
namespace {

// The store holds another experiment of this name, or a later state of this
// one.
class ForeignHistory : public Error {
 public:
  using Error::Error;
};

// All but checkpoints, and the views, which are rebuilt from the record.
bool TravelsWithTrial(const Path& item) {
  const std::string name = item.filename();
  return IsTrialsOwn(name) || name == "params.json" ||
         name.starts_with("stdout.log") || name.starts_with("stderr.log") ||
         HoldsTrialsData(item);
}

}  // namespace

// What a copy of the record names of some trials.
struct Uploader::Contents {
  void Add(RecordReader& reader, TrialId id) {
    const auto trial = reader.FindTrial(id);
    if (!trial) return;
    // A trial ends before its process does, and before its files are back.
    if (trial->attempts > 0 && reader.ReadAttempt(id, trial->attempts).ended)
      items.insert(UploadItem::FilesOf(id, trial->attempts));
    for (const CheckpointSaved& saved : reader.ReadCheckpoints(id)) {
      const Checkpoint& kept = saved.checkpoint;
      items.insert(UploadItem::Of(kept.id, kept.digest));
      checkpoints.insert(kept.id);
    }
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
  constexpr int kPollsBeforeNotice = 30;
  closing_.request_stop();
  for (int polls = 1; outcome_.wait_for(std::chrono::milliseconds(100)) !=
                      std::future_status::ready;
       ++polls) {
    if (!patient()) abandoned_.request_stop();
    if (polls == kPollsBeforeNotice)
      handlers_.warn("waiting for the last upload to " + prefix_);
  }
  return outcome_.get();
}

bool Uploader::TakesOver(CheckpointId id) {
  const std::lock_guard lock(mutex_);
  if (pinned_ && !pinned_->contains(id)) return false;
  taken_over_.push_back(id);
  return true;
}

void Uploader::Pin(std::optional<std::set<CheckpointId>> ids) {
  std::vector<CheckpointId> dropped;
  {
    const std::lock_guard lock(mutex_);
    pinned_ = std::move(ids);
    dropped.swap(taken_over_);
  }
  for (const CheckpointId id : dropped) {
    if (!TakesOver(id)) RetireCheckpoint(dir_, id)();
  }
}

std::string Uploader::Run() {
  const double began = SteadyTime();
  std::string failure;
  while (!abandoned_.stop_requested()) {
    const bool is_last = closing_.stop_requested();
    double record_s = 0;
    try {
      if (is_last || last_id_ > sent_id_) record_s = Round(is_last);
      if (!std::exchange(failure, "").empty())
        handlers_.warn("uploads to " + prefix_ + " work again");
    } catch (const ForeignHistory& error) {
      Pin(std::set<CheckpointId>());
      handlers_.fail(error.what());
      return error.what();
    } catch (const std::exception& error) {
      Pin(std::set<CheckpointId>());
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

// Learns which snapshots the store has, and forgets receipts that it cannot
// honour.
void Uploader::InspectStore() {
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
  if (!inspected_ &&
      ((records.empty() && own > 0) || LastStoreDiffers(dir_, prefix_))) {
    for (const UploadItem& item : receipts_.List()) {
      if (!item.is_checkpoint() ||
          exists(CheckpointDir(dir_, {item.trial, item.number}))) {
        receipts_.Remove(item);
      }
    }
  }
  if (!inspected_) SetLastStore(dir_, prefix_);
  serial_ = std::max(own, records.empty() ? 0 : records.front().serial);
  std::erase_if(stale_, [](const StoreKey& key) {
    return key.text().starts_with(kRecordArea);
  });
  for (const StoredRecord& record : records)
    stale_.insert(stale_.begin(), record.Key());
  inspected_ = true;
}

double Uploader::Round(bool is_last) {
  // The last round deletes by listing, so it first checks that the store is
  // still ours.
  if (!inspected_ || (is_last && store_->CanList())) InspectStore();
  // Before the copy, so that the copy has the facts of all older receipts.
  CollectReceipts();
  if (is_last) {
    for (const UploadItem& item : unnamed_) changed_.insert(item.trial);
  }
  const Path snapshot = WorkDir(dir_) / "upload";
  MakeDirs(snapshot);
  Pin(std::nullopt);
  const double began = SteadyTime();
  // A round that failed has left its copy, which serves until there is news.
  if (is_last || !copied_id_ || last_id_ > *copied_id_) {
    copied_id_.reset();
    copied_id_ = CopyRecord(dir_, RecordPath(snapshot));
  }
  const double copy_s = SteadyTime() - began;
  const Contents contents = ReadChanges(snapshot);
  Pin(contents.checkpoints);
  const ItemKeys sent = SendNamed(contents);
  Pin(std::set<CheckpointId>());

  UpdateManifest(contents, sent, is_last);
  manifest_.Write(snapshot);
  const Tree tree = ListTree(snapshot);
  const TreeSum sum = SumTree(snapshot);
  const StoreKey key = StoredRecord{++serial_, uuid_, sum.digest}.Key();
  SetLastSerial(dir_, serial_);
  Put(tree, key);
  has_sent_record_ = true;
  sent_id_ = *std::exchange(copied_id_, std::nullopt);
  RemoveTree(snapshot);

  try {
    DeleteUnnamed(is_last);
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

void Uploader::CollectReceipts() {
  std::vector<UploadItem> items = receipts_.TakeNew();
  if (!has_listed_receipts_) items = receipts_.List();
  has_listed_receipts_ = true;
  for (const UploadItem& item : items) {
    if (manifest_.Find(item) != nullptr) continue;
    unnamed_.insert(item);
    changed_.insert(item.trial);
  }
}

Uploader::Contents Uploader::ReadChanges(const Path& snapshot) {
  RecordReader reader(snapshot);
  const auto frozen = reader.Freeze();
  if (read_id_) {
    reader.ReadEntries(*read_id_, *copied_id_,
                       RecordReader::Entries::kFactsOnly,
                       [&](int64_t /*id*/, Entry&& entry) {
                         if (const auto trial = TrialOf(entry))
                           changed_.insert(*trial);
                       });
  } else {
    for (TrialId id = 0, count = reader.CountTrials(); id < count; ++id)
      changed_.insert(id);
  }
  read_id_ = copied_id_;
  Contents contents;
  for (const TrialId id : changed_) contents.Add(reader, id);
  return contents;
}

void Uploader::UpdateManifest(const Contents& contents, const ItemKeys& sent,
                              bool is_last) {
  for (const TrialId trial : std::exchange(changed_, {})) {
    ItemKeys keys(sent.lower_bound({trial}), sent.lower_bound({trial + 1}));
    const ItemKeys before = manifest_.OfTrial(trial);
    for (const auto& [item, key] : before) unnamed_.insert(item);
    const std::vector<UploadItem> receipts(unnamed_.lower_bound({trial}),
                                           unnamed_.lower_bound({trial + 1}));
    for (const UploadItem& item : receipts) {
      const bool superseded = contents.Supersedes(item);
      // A trial that runs again keeps its last attempt's files until it ends.
      if (!item.is_checkpoint() && !superseded) {
        if (const auto key = receipts_.Find(item)) keys.emplace(item, *key);
      }
      if (keys.contains(item)) {
        unnamed_.erase(item);
      } else if (is_last || superseded || before.contains(item)) {
        obsolete_.insert(unnamed_.extract(item));
      }
    }
    manifest_.SetTrial(trial, std::move(keys));
  }
  // What could not be sent is tried again.
  for (const UploadItem& item : contents.items) {
    if (!sent.contains(item)) changed_.insert(item.trial);
  }
}

ItemKeys Uploader::SendNamed(const Contents& contents) {
  constexpr double kPoll = 0.05;
  ItemKeys sent;
  std::vector<UploadItem> left(contents.items.begin(), contents.items.end());
  while (true) {
    std::erase_if(left, [&](const UploadItem& item) {
      if (const StoreKey* known = manifest_.Find(item))
        return sent.emplace(item, *known).second;
      // Asked first, as a worker adds its receipt and then withdraws.
      const bool promised =
          !closing_.stop_requested() && receipts_.IsPromised(item);
      auto key = receipts_.Find(item);
      if (!key && promised) return false;
      if (!key) key = Send(item);
      if (key) sent.emplace(item, *key);
      return true;
    });
    if (left.empty()) return sent;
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
      const auto travels = [&](const std::string& name) {
        return TravelsWithTrial(folder / name);
      };
      StreamTree(ListTree(folder, travels, FolderLinks::kSkip), {&writer},
                 abandoned_.get_token());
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
  partial_uploads_.push_back(key);
  store_->Put(tree, key);
  partial_uploads_.pop_back();
}

// Older snapshots go first, so that none ever names what is missing.
void Uploader::DeleteUnnamed(bool is_last) {
  const auto remove = [&](const StoreKey& key) {
    if (!manifest_.Names(key)) store_->Remove(key);
  };
  for (const StoreKey& key : std::exchange(partial_uploads_, {})) {
    try {
      remove(key);
    } catch (const std::exception&) {
      // It may never have been made, which some commands take for an error.
    }
  }
  for (; !stale_.empty(); stale_.erase(stale_.begin())) remove(stale_.front());
  for (; !obsolete_.empty(); obsolete_.erase(obsolete_.begin())) {
    const UploadItem& item = *obsolete_.begin();
    if (manifest_.Find(item) != nullptr) continue;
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
