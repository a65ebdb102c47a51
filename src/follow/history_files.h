#ifndef TUNE_FOLLOW_HISTORY_FILES_H_
#define TUNE_FOLLOW_HISTORY_FILES_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/result_rows.h"
#include "follow/follower.h"
#include "follow/history_format.h"

namespace tune::internal {

// Keeps each trial's files, error.txt among them, true to its history. It
// appends where it can, and writes them anew after a rollback, for a new
// column, and for a trial that it does not know from its start.
// Where a trial writes a file of the same name, it leaves that alone until the
// attempt has ended, and then sets it aside.
class HistoryFiles : public RecordListener {
 public:
  // Entries up to `first_id` are of earlier runs, which may have left their
  // files in any state. `warn` tells of what was set aside. With `only`, it
  // adds its formats to one trial, beside the HistoryFiles that does all else.
  HistoryFiles(RecordReader& reader, std::vector<MakeHistoryFormat> formats,
               int64_t first_id, std::function<void(const std::string&)> warn,
               std::optional<TrialId> only = std::nullopt);

  void OnEntry(int64_t id, const Entry& entry) override;
  void OnBatchEnd(const Progress& progress) override;

 private:
  struct File {
    std::unique_ptr<HistoryFormat> format;
    std::string unwritten = {};
    int64_t size = 0;  // As it was left; negative if the trial has taken it.
  };
  struct TrialFiles {
    std::vector<File> files;
    int64_t sequence = 0;  // Of the last row.
    int64_t through = 0;   // Entries up to this id are in the files.
    bool stale = true;
    bool running = false;
    bool ended = false;
  };

  TrialFiles& FilesOf(TrialId trial);
  void Reset(TrialFiles& trial) const;
  void Append(TrialFiles& trial, const Result& result);
  void Rewrite(TrialId id, TrialFiles& trial);
  void WriteErrors(TrialId id);
  void WarnOfSetAside(TrialId id);

  RecordReader& reader_;
  ResultRows rows_;
  const std::vector<MakeHistoryFormat> formats_;
  const int64_t first_id_;
  const std::function<void(const std::string&)> warn_;
  const std::optional<TrialId> only_;
  std::map<TrialId, TrialFiles> trials_;
  std::set<TrialId> touched_;
  std::set<TrialId> failed_;
  std::set<TrialId> attempts_ended_;
  // Without their digits, so that one warning serves for all trials.
  std::set<std::string> names_warned_of_;
};

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_HISTORY_FILES_H_
