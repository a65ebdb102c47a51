#include "storage/receipts.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <mutex>
#include <random>

#include "os/clock.h"
#include "storage/checkpoints.h"
#include "storage/layout.h"

namespace tune::internal {
namespace {

std::string StemOf(const Subject& subject) {
  return fmt::format("{}-{}_{:06}", TrialNumber(subject.trial),
                     subject.is_checkpoint() ? "checkpoint" : "files",
                     subject.number);
}

}  // namespace

std::optional<Subject> Subject::Named(const std::string& name) {
  static const RE2 kName(R"((\d+)-[a-z]+_(\d+)-?([0-9a-f]*))");
  Subject subject;
  if (!RE2::FullMatch(name, kName, &subject.trial, &subject.number,
                      &subject.digest) ||
      subject.Name() != name) {
    return std::nullopt;
  }
  return subject;
}

bool Subject::IsNameInStore(const std::string& name) {
  static const RE2 kName(R"(\d+-(checkpoint|files)_\d+-[0-9a-f]{16})");
  return RE2::FullMatch(name, kName);
}

std::string Subject::Name() const {
  return is_checkpoint() ? StemOf(*this) + "-" + digest : StemOf(*this);
}

StoreKey Subject::NewKey() const {
  std::random_device random;
  return StoreKey(fmt::format("{}/{}-{:08x}{:08x}", kTrialsArea, StemOf(*this),
                              random(), random()));
}

void Receipts::Add(const Subject& subject, const StoreKey& key) const {
  if (!Subject::Named(subject.Name()))
    throw Error(Quote(subject.digest) + " is no digest");
  if (create_directory(dir())) Sync(experiment_);
  const Path draft = FreshPath(WorkDir(experiment_));
  AppendToFile(draft, key.text());
  Sync(draft);
  {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (!exists(FileOf(subject)))
      std::filesystem::rename(draft, FileOf(subject));
  }
  RemoveTree(draft);
  Sync(dir());
}

std::optional<StoreKey> Receipts::Find(const Subject& subject) const {
  const auto text = TryReadFile(FileOf(subject));
  if (!text || !StoreKey::IsValid(*text)) return std::nullopt;
  return StoreKey(*text);
}

std::vector<Subject> Receipts::List() const {
  std::vector<Subject> subjects;
  if (!exists(dir())) return subjects;
  for (const std::string& name : NamesIn(dir())) {
    if (const auto subject = Subject::Named(name)) subjects.push_back(*subject);
  }
  return subjects;
}

void Receipts::Remove(const Subject& subject) const {
  RemoveTree(FileOf(subject));
}

Path Receipts::PromiseFile(const Subject& subject) const {
  return WorkDir(experiment_) / ("promise-" + StemOf(subject));
}

void Receipts::Promise(const Subject& subject, int64_t bytes) const {
  constexpr double kLeastSeconds = 30;
  constexpr double kBytesPerSecond = 5e6;
  ReplaceFile(PromiseFile(subject),
              FormatNumber(SteadyTime() + kLeastSeconds +
                           static_cast<double>(bytes) / kBytesPerSecond));
}

void Receipts::Withdraw(const Subject& subject) const {
  RemoveTree(PromiseFile(subject));
}

bool Receipts::IsPromised(const Subject& subject) const {
  const auto until =
      ParseNumber(TryReadFile(PromiseFile(subject)).value_or(""));
  return until && SteadyTime() < until->get<double>();
}

void FetchCheckpoint(Store& store, const StoreKey& key, const Subject& subject,
                     const Path& to) {
  try {
    store.Get(key, to);
    if (SumTree(to).digest != subject.digest) {
      throw DamagedError("the checkpoint " + key.text() +
                         " in the store is damaged or missing");
    }
  } catch (...) {
    RemoveTree(to);
    throw;
  }
}

void RecallCheckpoint(Store& store, const StoreKey& key, const Subject& subject,
                      const Path& experiment) {
  const Path landing = FreshPath(WorkDir(experiment));
  FetchCheckpoint(store, key, subject, landing);
  SyncTree(landing);
  // Two clones may want it at once, and one may be reading it already.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const CheckpointId id{subject.trial, subject.number};
  if (exists(CheckpointDir(experiment, id))) return RemoveTree(landing);
  PublishCheckpoint(landing, experiment, id);
}

}  // namespace tune::internal
