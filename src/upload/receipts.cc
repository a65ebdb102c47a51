#include "upload/receipts.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <mutex>
#include <random>
#include <sstream>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "os/clock.h"
#include "os/durable.h"

namespace tune::internal {
namespace {

std::mutex adding_receipt;

// A line for each name. It need not outlast the run, as the next one lists.
Path NewReceiptsFile(const Path& experiment) {
  return WorkDir(experiment) / "new-receipts";
}

std::string StemOf(const UploadItem& item) {
  return fmt::format("{}-{}_{:06}", TrialNumber(item.trial),
                     item.is_checkpoint() ? "checkpoint" : "files",
                     item.number);
}

}  // namespace

std::optional<UploadItem> UploadItem::Named(const std::string& name) {
  static const RE2 kName(R"((\d{1,18})-[a-z]+_(\d+)-?([0-9a-f]*))");
  UploadItem item;
  if (!RE2::FullMatch(name, kName, &item.trial, &item.number, &item.digest) ||
      item.Name() != name) {
    return std::nullopt;
  }
  return item;
}

bool UploadItem::IsNameInStore(const std::string& name) {
  static const RE2 kName(R"(\d+-(checkpoint|files)_\d+-[0-9a-f]{16})");
  return RE2::FullMatch(name, kName);
}

std::string UploadItem::Name() const {
  return is_checkpoint() ? StemOf(*this) + "-" + digest : StemOf(*this);
}

StoreKey UploadItem::NewKey() const {
  std::random_device random;
  return StoreKey(fmt::format("{}/{}-{:08x}{:08x}", kTrialsArea, StemOf(*this),
                              random(), random()));
}

void Receipts::MakeDir() const {
  // Or a thread could find the folder that another has made and not yet synced.
  const std::lock_guard lock(adding_receipt);
  MakeDirsDurably(dir());
}

void Receipts::Add(const UploadItem& item, const StoreKey& key) const {
  if (!UploadItem::Named(item.Name()))
    throw Error(Quote(item.digest) + " is no digest");
  MakeDir();
  const Path draft = FreshPath(WorkDir(experiment_));
  AppendToFile(draft, key.text());
  Sync(draft);
  {
    const std::lock_guard lock(adding_receipt);
    AppendToFile(NewReceiptsFile(experiment_), item.Name() + '\n');
    if (!exists(FileOf(item))) std::filesystem::rename(draft, FileOf(item));
  }
  RemoveTree(draft);
  Sync(dir());
}

std::optional<StoreKey> Receipts::Find(const UploadItem& item) const {
  const auto text = TryReadFile(FileOf(item));
  if (!text || !StoreKey::IsValid(*text)) return std::nullopt;
  return StoreKey(*text);
}

std::vector<UploadItem> Receipts::List() const {
  std::vector<UploadItem> items;
  if (!exists(dir())) return items;
  for (const std::string& name : NamesIn(dir())) {
    if (const auto item = UploadItem::Named(name)) items.push_back(*item);
  }
  return items;
}

std::vector<UploadItem> Receipts::TakeNew() const {
  const std::lock_guard lock(adding_receipt);
  std::istringstream names(
      TryReadFile(NewReceiptsFile(experiment_)).value_or(""));
  RemoveTree(NewReceiptsFile(experiment_));
  std::vector<UploadItem> items;
  for (std::string name; std::getline(names, name);) {
    if (const auto item = UploadItem::Named(name)) items.push_back(*item);
  }
  return items;
}

void Receipts::Remove(const UploadItem& item) const {
  RemoveTree(FileOf(item));
}

Path Receipts::PromiseFile(const UploadItem& item) const {
  return WorkDir(experiment_) / ("promise-" + StemOf(item));
}

void Receipts::Promise(const UploadItem& item, int64_t bytes) const {
  constexpr double kLeastSeconds = 30;
  constexpr double kBytesPerSecond = 5e6;
  ReplaceFile(PromiseFile(item),
              FormatNumber(SteadyTime() + kLeastSeconds +
                           static_cast<double>(bytes) / kBytesPerSecond));
}

void Receipts::Withdraw(const UploadItem& item) const {
  RemoveTree(PromiseFile(item));
}

bool Receipts::IsPromised(const UploadItem& item) const {
  const auto until = ParseNumber(TryReadFile(PromiseFile(item)).value_or(""));
  return until && SteadyTime() < until->get<double>();
}

void FetchCheckpoint(Store& store, const StoreKey& key, const UploadItem& item,
                     const Path& to) {
  try {
    store.Get(key, to);
    if (SumTree(to).digest != item.digest) {
      throw DamagedError("the checkpoint " + key.text() +
                         " in the store is damaged or missing");
    }
  } catch (...) {
    RemoveTree(to);
    throw;
  }
}

void RecallCheckpoint(Store& store, const StoreKey& key, const UploadItem& item,
                      const Path& experiment) {
  const Path staging = FreshPath(WorkDir(experiment));
  FetchCheckpoint(store, key, item, staging);
  SyncTree(staging);
  // Two clones may want it at once, and one may be reading it already.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const CheckpointId id{item.trial, item.number};
  if (exists(CheckpointDir(experiment, id))) return RemoveTree(staging);
  PublishCheckpoint(staging, item.digest, experiment, id);
}

}  // namespace tune::internal
