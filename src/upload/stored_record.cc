#include "upload/stored_record.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "files/checkpoints.h"
#include "files/layout.h"

namespace tune::internal {
namespace {

Path SerialFile(const Path& experiment) {
  return Receipts(experiment).dir() / "serial";
}

Path StoreFile(const Path& experiment) {
  return Receipts(experiment).dir() / "store";
}

// The folder holds no absolute path.
std::string MarkOf(const std::string& prefix) {
  TreeHasher hasher;
  hasher.OnData(prefix);
  return hasher.sum().digest;
}

void WriteDurably(const Path& experiment, const Path& file,
                  const std::string& text) {
  const Path draft = FreshPath(WorkDir(experiment));
  AppendToFile(draft, text);
  Sync(draft);
  Receipts(experiment).MakeDir();
  std::filesystem::rename(draft, file);
  Sync(file.parent_path());
}

}  // namespace

std::vector<StoredRecord> StoredRecord::Among(const Strings& names) {
  static const RE2 kName(R"((\d{10})-([0-9a-f]+)-([0-9a-f]+))");
  std::vector<StoredRecord> records;
  for (const std::string& name : names) {
    if (StoredRecord record; RE2::FullMatch(name, kName, &record.serial,
                                            &record.uuid, &record.digest)) {
      records.push_back(std::move(record));
    }
  }
  std::ranges::sort(records, std::greater(), &StoredRecord::serial);
  return records;
}

StoreKey StoredRecord::Key() const {
  return StoreKey(
      fmt::format("{}/{:010}-{}-{}", kRecordArea, serial, uuid, digest));
}

int64_t LastSerial(const Path& experiment) {
  return ParseNumber(TryReadFile(SerialFile(experiment)).value_or(""))
      .value_or(0)
      .get<int64_t>();
}

void SetLastSerial(const Path& experiment, int64_t serial) {
  WriteDurably(experiment, SerialFile(experiment), std::to_string(serial));
}

bool LastStoreDiffers(const Path& experiment, const std::string& prefix) {
  const auto mark = TryReadFile(StoreFile(experiment));
  return mark && *mark != MarkOf(prefix);
}

void SetLastStore(const Path& experiment, const std::string& prefix) {
  WriteDurably(experiment, StoreFile(experiment), MarkOf(prefix));
}

std::optional<StoredRecord> FetchWhole(Store& store,
                                       const std::vector<StoredRecord>& records,
                                       const Path& to) {
  for (const StoredRecord& record : records) {
    RemoveTree(to);
    store.Get(record.Key(), to);
    if (SumTree(to).digest == record.digest) return record;
  }
  return std::nullopt;
}

}  // namespace tune::internal
