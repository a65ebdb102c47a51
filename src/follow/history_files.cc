#include "follow/history_files.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "files/layout.h"
#include "files/set_aside.h"
#include "files/views.h"

namespace tune::internal {

HistoryFiles::HistoryFiles(RecordReader& reader,
                           std::vector<MakeHistoryFormat> formats,
                           int64_t first_id,
                           std::function<void(const std::string&)> warn,
                           std::optional<TrialId> only)
    : reader_(reader),
      rows_(reader),
      formats_(std::move(formats)),
      first_id_(first_id),
      warn_(std::move(warn)),
      only_(only) {
  if (only_) return;
  TrialFiles sample;
  Reset(sample);
  for (TrialId id = 0, count = reader_.CountTrials(); id < count; ++id) {
    const auto is_missing = [&](const File& file) {
      return !exists(TrialDir(reader_.dir(), id) / file.format->FileName());
    };
    if (std::ranges::any_of(sample.files, is_missing)) FilesOf(id).ended = true;
  }
}

void HistoryFiles::Reset(TrialFiles& trial) const {
  trial.files.clear();
  for (const MakeHistoryFormat& make : formats_)
    trial.files.push_back({make()});
  trial.sequence = 0;
  trial.stale = false;
}

HistoryFiles::TrialFiles& HistoryFiles::FilesOf(TrialId trial) {
  touched_.insert(trial);
  return trials_[trial];
}

void HistoryFiles::OnEntry(int64_t id, const Entry& entry) {
  if (only_ && TrialOf(entry) != only_) return;
  if (const auto* result = std::get_if<Result>(&entry)) {
    TrialFiles& trial = FilesOf(result->trial);
    if (id > trial.through && !trial.stale) Append(trial, *result);
  } else if (const auto* started = std::get_if<AttemptStarted>(&entry)) {
    TrialFiles& trial = FilesOf(started->trial);
    trial.ended = false;
    trial.running = true;
    if (id <= trial.through) return;
    trial.stale |= started->from.sequence < trial.sequence;
    if (started->attempt == 1 && id > first_id_) Reset(trial);
  } else if (const auto* attempt = std::get_if<AttemptEnded>(&entry)) {
    FilesOf(attempt->trial).running = false;
    attempts_ended_.insert(attempt->trial);
    if (attempt->exit == Exit::kFailed) failed_.insert(attempt->trial);
  } else if (const auto* ended = std::get_if<TrialEnded>(&entry)) {
    if (ended->cause == EndCause::kFailed) failed_.insert(ended->trial);
    if (trials_.contains(ended->trial)) FilesOf(ended->trial).ended = true;
  }
}

void HistoryFiles::Append(TrialFiles& trial, const Result& result) {
  if (trial.files.empty()) return;
  const Json row = rows_.Row(result);
  for (File& file : trial.files) {
    trial.stale |= file.format->Learn(row) && trial.sequence > 0;
    if (trial.sequence == 0) file.format->EncodeHeader(file.unwritten);
    file.format->Encode(row, file.unwritten);
  }
  trial.sequence = result.sequence;
}

void HistoryFiles::OnBatchEnd(const Progress& /*progress*/) {
  for (const TrialId id : std::exchange(touched_, {})) {
    TrialFiles& trial = trials_.at(id);
    const Path dir = TrialDir(reader_.dir(), id);
    bool has_dir = false;
    for (File& file : trial.files) {
      if (trial.stale || file.unwritten.empty()) continue;
      if (!std::exchange(has_dir, true) && !exists(dir)) MakeDirs(dir);
      const std::string bytes = std::exchange(file.unwritten, {});
      file.size = AppendAt(dir / file.format->FileName(), file.size, bytes)
                      ? file.size + std::ssize(bytes)
                      : -1;
    }
    if (!trial.running) {
      trial.stale |= std::ranges::any_of(trial.files, [&](const File& file) {
        return !HasSize(dir / file.format->FileName(), file.size);
      });
    }
    if (trial.stale) Rewrite(id, trial);
    if (trial.ended && !trial.running) trials_.erase(id);
  }
  if (only_) return;
  for (const TrialId id : std::exchange(failed_, {})) WriteErrors(id);
  for (const TrialId id : std::exchange(attempts_ended_, {}))
    WarnOfSetAside(id);
}

void HistoryFiles::WarnOfSetAside(TrialId id) {
  const Path dir = SetAsideDir(TrialDir(reader_.dir(), id));
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(dir, missing)) {
    const std::string name = entry.path().filename();
    std::string kind = name;
    std::erase_if(
        kind, [](unsigned char letter) { return std::isalpha(letter) == 0; });
    if (!names_warned_of_.insert(kind).second) continue;
    warn_(fmt::format(
        "trial {} wrote {}, a name that tunectl uses in a trial's folder; what "
        "it wrote is in {}, and other trials' is set aside likewise",
        id, name, dir.string()));
  }
}

void HistoryFiles::Rewrite(TrialId id, TrialFiles& trial) {
  constexpr size_t kWriteAt = 1 << 20;
  const auto frozen = reader_.Freeze();
  const std::vector<File> before = std::move(trial.files);
  Reset(trial);
  trial.through = reader_.LastId();
  reader_.ReadHistory(id, [&](const Result& result) {
    const Json row = rows_.Row(result);
    for (File& file : trial.files) file.format->Learn(row);
    trial.sequence = result.sequence;
  });
  const Path dir = TrialDir(reader_.dir(), id);
  for (size_t i = 0; i < trial.files.size(); ++i) {
    File& file = trial.files[i];
    const Path path = dir / file.format->FileName();
    const auto is_as_left = [&] {
      return !before.empty() && HasSize(path, before[i].size);
    };
    if (trial.running && !before.empty() && !is_as_left()) {
      file.size = -1;
      continue;
    }
    if (trial.sequence == 0) {
      RescueTrialsData(path);
      RemoveTree(path);
      continue;
    }
    MakeDirs(dir);
    const Path draft = dir / (std::string(only_ ? ".draft2" : ".draft") +
                              std::string(kEventsSuffix));
    const Fd fd = OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC);
    file.format->EncodeHeader(file.unwritten);
    reader_.ReadHistory(id, [&](const Result& result) {
      file.format->Encode(rows_.Row(result), file.unwritten);
      if (file.unwritten.size() >= kWriteAt)
        WriteAll(fd.get(), std::exchange(file.unwritten, {}), path);
    });
    WriteAll(fd.get(), std::exchange(file.unwritten, {}), path);
    file.size = static_cast<int64_t>(file_size(draft));
    if (!is_as_left()) RescueTrialsData(path);
    std::filesystem::rename(draft, path);
  }
}

void HistoryFiles::WriteErrors(TrialId id) {
  const auto frozen = reader_.Freeze();
  std::string text;
  std::string last;
  int count = 0;
  for (const AttemptRow& attempt : reader_.ReadAttempts(id)) {
    if (attempt.error.empty()) continue;
    last = attempt.error;
    text += fmt::format("Failure {}, in attempt {}, at {}\n{}\n\n", ++count,
                        attempt.attempt, FormatDate(attempt.ended.value_or(0)),
                        last);
  }
  if (const std::string error = reader_.FindTrial(id)->error;
      !error.empty() && error != last) {
    text += fmt::format("Failure {}\n{}\n\n", count + 1, error);
  }
  if (text.empty()) return;
  const Path file = TrialDir(reader_.dir(), id) / "error.txt";
  MakeDirs(file.parent_path());
  RescueTrialsData(file);
  ReplaceFile(file, text);
}

}  // namespace tune::internal
