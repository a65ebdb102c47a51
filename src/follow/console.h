#ifndef TUNE_FOLLOW_CONSOLE_H_
#define TUNE_FOLLOW_CONSOLE_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/result_rows.h"
#include "follow/follower.h"
#include "follow/loss_summary.h"
#include "follow/progress.h"
#include "log/screen.h"
#include "space/space.h"

namespace tune::internal {

// What a Console shows of its experiment.
struct ConsoleSetting {
  std::string name;
  Study study;
  std::optional<double> time_budget_s;
  std::optional<std::vector<Column>>
      metrics;  // Nothing: the first that are reported.
  std::vector<Column> params;
  Progress at_start;  // The time left is judged by the pace since.
  int panel = 0;
  bool quiet = false;  // Only notices and errors.
};

// The first few parameters that vary: the default for `progress.params`.
std::vector<Column> VariedParameters(const Space& space);

// Shows a run: as a live table on a terminal, and otherwise as plain lines.
class Console : public RecordListener {
 public:
  Console(RecordReader& reader, Screen& screen, ConsoleSetting setting);
  ~Console() override;

  RecordReader::Entries wants() const override {
    return RecordReader::Entries::kFactsOnly;
  }
  void OnEntry(int64_t id, const Entry& entry) override;
  void OnBatchEnd(const Progress& progress) override;
  void OnEnd(const Progress& progress) override;

 private:
  void Say(const std::string& text);
  void SayError(TrialId trial, const std::string& what,
                const std::string& error);
  void Reload();
  void Refresh(TrialId id);
  void Remember(TrialSummary trial);
  // The remembered trials, best first.
  std::vector<const TrialSummary*> Ranked() const;
  Json LastRow(TrialId trial);
  std::string Settings(const TrialSummary& trial) const;
  std::string ProgressLine(const Progress& progress, bool with_bar);
  std::string BestLine() const;
  Strings Table(const Progress& progress, int most_rows);
  std::optional<double> SecondsLeft(const Progress& progress);

  RecordReader& reader_;
  ResultRows rows_;
  Screen& screen_;
  ConsoleSetting setting_;
  std::vector<Column> metrics_;
  // Those that run, and the best of the others.
  std::map<TrialId, TrialSummary> remembered_;
  std::set<TrialId> changed_;
  std::set<std::string> errors_shown_;
  // Only then is it worth saying on which node a trial failed.
  bool has_other_nodes_ = false;
  // From a last attempt's failure until its trial's end, such as " on gpu7".
  std::map<TrialId, std::string> failed_where_;
  LossSummary losses_;
  std::string lines_;
  std::string waiting_;
  double tell_of_wait_at_ = 0;
  double shown_at_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_CONSOLE_H_
