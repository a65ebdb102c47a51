#include "files/params.h"

#include <optional>

#include "files/layout.h"
#include "files/set_aside.h"

namespace tune::internal {
namespace {

std::optional<std::string> ParamsIn(const Path& file) {
  if (!is_regular_file(file)) return std::nullopt;
  return ReadFile(file);
}

}  // namespace

void ReclaimParams(const Path& trial_dir, const std::string& text) {
  const Path file = trial_dir / "params.json";
  if (ParamsIn(file) == text) return;
  SetAside(file);
  MakeDirs(trial_dir);
  ReplaceFile(file, text);
}

void RestoreParamsFile(RecordReader& reader, TrialId trial, int attempts) {
  const auto text_of = [&](int attempt) {
    return Dump(reader.ReadAttempt(trial, attempt).config, 2) + '\n';
  };
  const Path file = TrialDir(reader.dir(), trial) / "params.json";
  const std::string text = text_of(attempts);
  auto found = ParamsIn(file);
  if (found == text) return;
  // What a loss of power leaves of it may be short, or end in zeros.
  if (found) found->erase(found->find_last_not_of('\0') + 1);
  bool is_ours = false;
  for (int attempt = attempts; found && !is_ours && attempt > 0; --attempt)
    is_ours = text_of(attempt).starts_with(*found);
  if (!is_ours) SetAside(file);
  MakeDirs(file.parent_path());
  ReplaceFile(file, text);
}

void RestoreParamsFiles(const Path& experiment) {
  RecordReader reader(experiment);
  reader.ReadTrials([&](TrialSummary&& trial) {
    if (trial.attempts > 0) RestoreParamsFile(reader, trial.id, trial.attempts);
  });
}

}  // namespace tune::internal
