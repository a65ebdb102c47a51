#include "follow/console.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/timeline.h"
#include "base/overloaded.h"
#include "base/table.h"
#include "log/standard_error.h"
#include "model/ranking.h"
#include "os/clock.h"

namespace tune::internal {
namespace {

constexpr size_t kMostRows = 20;

int64_t EndedOf(const Progress& progress) {
  return progress.terminated + progress.failed;
}

bool IsUsersSteering(const Entry& entry) {
  const auto* created = std::get_if<TrialCreated>(&entry);
  return (created != nullptr && created->added) ||
         std::holds_alternative<SettingsChanged>(entry) ||
         std::holds_alternative<PausedByUser>(entry) ||
         std::holds_alternative<ResumedByUser>(entry);
}

std::string Bar(double share) {
  constexpr int kWidth = 24;
  const auto filled = static_cast<size_t>(std::clamp(share, 0.0, 1.0) * kWidth);
  return "[" + std::string(filled, '#') + std::string(kWidth - filled, '-') +
         "] ";
}

}  // namespace

std::vector<Column> VariedParameters(const Space& space) {
  constexpr size_t kMostParams = 5;
  std::vector<Column> varied;
  ColumnSet seen;
  const std::vector<ParameterInfo> parameters = DescribeParameters(space);
  for (const ParameterInfo& parameter : parameters) {
    if (parameter.varies && varied.size() < kMostParams &&
        seen.Add(parameter.path))
      varied.push_back({parameter.path, parameter.path});
  }
  return varied;
}

Console::Console(RecordReader& reader, Screen& screen, ConsoleSetting setting)
    : reader_(reader),
      rows_(reader),
      screen_(screen),
      setting_(std::move(setting)),
      shown_at_(SteadyTime()) {
  if (setting_.metrics) {
    metrics_ = *setting_.metrics;
  } else if (!setting_.study.metric.empty()) {
    metrics_.push_back({setting_.study.metric, setting_.study.metric});
  }
  Reload();
}

void Console::Reload() {
  if (setting_.quiet) return;
  remembered_.clear();
  reader_.ReadTrials([&](TrialSummary&& trial) { Remember(std::move(trial)); });
}

// A change to one repeat moves the mean that all of them rank by.
void Console::Refresh(TrialId id) {
  TrialSummary trial = *reader_.FindTrial(id);
  if (trial.repeat) {
    const Pooled& pooled = trial.repeat->pooled;
    for (auto& [other_id, other] : remembered_) {
      if (other.repeat && other.repeat->first == trial.repeat->first)
        other.repeat->pooled = pooled;
    }
    if (pooled.count > 0) Remember(*reader_.FindTrial(pooled.shown));
  }
  Remember(std::move(trial));
}

Console::~Console() { screen_.Show(setting_.panel, {}); }

void Console::Say(const std::string& text) {
  lines_ +=
      fmt::format("{}{}: {}", lines_.empty() ? "" : "\n", setting_.name, text);
}

void Console::SayError(TrialId trial, const std::string& what,
                       const std::string& error) {
  constexpr size_t kMostInFull = 5;
  const std::string first_line = error.substr(0, error.find('\n'));
  const bool in_full = errors_shown_.size() < kMostInFull &&
                       errors_shown_.insert(first_line).second;
  if (in_full || (!setting_.quiet && !screen_.is_terminal())) {
    Say(fmt::format("trial {} {}: {}", trial, what,
                    in_full ? error : first_line));
  }
}

void Console::OnEntry(int64_t /*id*/, const Entry& entry) {
  if (const auto trial = TrialOf(entry); trial && !setting_.quiet)
    changed_.insert(*trial);
  if (IsUsersSteering(entry) && !setting_.quiet)
    Say(Timeline().Describe(entry).message);
  std::visit(
      Overloaded{[&](const SettingsChanged& changed) {
                   if (!changed.values.contains("time_budget_s")) return;
                   setting_.time_budget_s =
                       AsNumber(changed.values.at("time_budget_s"));
                 },
                 [&](const Notice& notice) {
                   if (!notice.routine || !setting_.quiet) Say(notice.text);
                 },
                 // The run may rank the earlier trials anew.
                 [&](const RunStarted& /*started*/) { Reload(); },
                 [&](const StepsLost& lost) { losses_.Add(lost); },
                 [&](const NodeJoined& joined) {
                   if (joined.embedded) return;
                   has_other_nodes_ = true;
                   if (!setting_.quiet) Say(DescribeJoin(joined));
                 },
                 [&](const NodeJudged& judged) {
                   if (!setting_.quiet ||
                       judged.verdict == NodeJudged::Verdict::kSetAside)
                     Say(DescribeVerdict(judged));
                 },
                 [&](const NodeLeft& left) {
                   if (!setting_.quiet) Say(DescribeLeave(left));
                 },
                 [&](const AttemptEnded& ended) {
                   if (ended.exit != Exit::kFailed) return;
                   const std::string where =
                       has_other_nodes_ && !ended.node.empty()
                           ? " on " + ended.node
                           : "";
                   if (!ended.will_retry) {
                     failed_where_[ended.trial] = where;
                   } else {
                     SayError(ended.trial,
                              where.empty()
                                  ? "will be retried"
                                  : "failed" + where + ", and will be retried",
                              ended.error);
                   }
                 },
                 [&](const TrialEnded& ended) {
                   const auto where = failed_where_.extract(ended.trial);
                   if (ended.cause == EndCause::kFailed) {
                     return SayError(ended.trial,
                                     "failed" + (where ? where.mapped() : ""),
                                     ended.error);
                   }
                   if (setting_.quiet || screen_.is_terminal()) return;
                   const TrialSummary trial = *reader_.FindTrial(ended.trial);
                   const bool early = ended.cause != EndCause::kCompleted &&
                                      ended.cause != EndCause::kBound;
                   Say(fmt::format("trial {} {} after {}{}", trial.id,
                                   early ? "stopped" : "finished",
                                   Count(trial.iterations, "iteration"),
                                   Settings(trial)));
                 },
                 [](const auto& /*other*/) {}},
      entry);
}

void Console::OnBatchEnd(const Progress& progress) {
  if (const auto line = losses_.TakeLine(SteadyTime(), false)) Say(*line);
  for (const TrialId id : std::exchange(changed_, {})) Refresh(id);
  // A wait is worth a line only if nothing else is happening.
  const std::string waiting = progress.running.empty() ? progress.waiting : "";
  const bool live = screen_.is_terminal() && !setting_.quiet;
  if (std::exchange(waiting_, waiting) != waiting)
    tell_of_wait_at_ = SteadyTime() + 1;
  if (!waiting.empty() && !live && SteadyTime() >= tell_of_wait_at_) {
    Say("waiting: " + waiting);
    tell_of_wait_at_ = INFINITY;
  }

  constexpr double kRedrawEvery = 0.2;
  constexpr double kLineEvery = 10;
  if (!setting_.quiet &&
      SteadyTime() - shown_at_ >= (live ? kRedrawEvery : kLineEvery)) {
    shown_at_ = SteadyTime();
    for (const TrialId id : progress.running) Remember(*reader_.FindTrial(id));
    if (live) {
      Strings lines = {setting_.name + "  " + ProgressLine(progress, true),
                       BestLine()};
      if (!waiting.empty()) lines.push_back("waiting: " + waiting);
      for (std::string& line :
           Table(progress,
                 screen_.PanelHeight() - static_cast<int>(lines.size()) - 1))
        lines.push_back(std::move(line));
      screen_.Show(setting_.panel, std::move(lines));
    } else {
      Say(ProgressLine(progress, false) +
          (BestLine().empty() ? "" : "; " + BestLine()));
    }
  }
  if (!lines_.empty()) screen_.Say(std::exchange(lines_, {}));
  // A slow reader gets every line, which waits in the record meanwhile.
  constexpr size_t kBacklog = 16 << 10;
  AwaitStderr(kBacklog);
}

void Console::OnEnd(const Progress& progress) {
  screen_.Show(setting_.panel, {});
  if (const auto line = losses_.TakeLine(SteadyTime(), true))
    screen_.Say(setting_.name + ": " + *line);
  if (setting_.quiet) return;
  for (const TrialId id : progress.running) Remember(*reader_.FindTrial(id));
  // The record of a head that was killed still has its trials running.
  for (auto& [id, trial] : remembered_) {
    if (trial.status == TrialStatus::kRunning && progress.running.empty())
      trial.status = TrialStatus::kPending;
  }
  if (!remembered_.empty())
    screen_.Say(Join(Table(progress, kMostRows / 2), "\n"));
  screen_.Say(setting_.name + ": " + ProgressLine(progress, false));
}

void Console::Remember(TrialSummary trial) {
  const TrialId id = trial.id;
  remembered_[id] = std::move(trial);
  // Now and then, so that the sorting costs little for each trial.
  if (id % kMostRows != 0) return;
  const std::vector<const TrialSummary*> ranked = Ranked();
  for (size_t rank = kMostRows; rank < ranked.size(); ++rank) {
    // Means fall as well as rise, so a config far down may yet come to lead.
    constexpr size_t kMostConfigs = 500;
    const std::optional<Repeat>& repeat = ranked[rank]->repeat;
    if (repeat && repeat->pooled.shown == ranked[rank]->id &&
        rank < kMostConfigs)
      continue;
    if (ranked[rank]->status != TrialStatus::kRunning)
      remembered_.erase(TrialId{ranked[rank]->id});
  }
}

std::vector<const TrialSummary*> Console::Ranked() const {
  std::vector<const TrialSummary*> ranked;
  ranked.reserve(remembered_.size());
  for (const auto& [id, trial] : remembered_) ranked.push_back(&trial);
  std::ranges::sort(ranked, {}, [&](const TrialSummary* trial) {
    RankKey key = RankKey::Of(setting_.study, *trial);
    // Of trials without a value, the newest are the most telling.
    if (key.unscored) key.trial = -key.trial;
    // Or the leader's repeats would fill the table.
    return std::pair(key.is_further_repeat, key);
  });
  return ranked;
}

Json Console::LastRow(TrialId trial) {
  const auto last = reader_.ResultUpTo(trial);
  if (!last) return Json::object();
  constexpr size_t kMostChosen = 3;
  const Json own = last->metrics();
  for (const auto& [key, value] : Flatten(own)) {
    if (setting_.metrics || metrics_.size() == kMostChosen) break;
    if (value->is_number() &&
        std::ranges::count(metrics_, key, &Column::key) == 0)
      metrics_.push_back({key, key});
  }
  return rows_.Row(*last);
}

std::string Console::Settings(const TrialSummary& trial) const {
  std::string text;
  if (trial.objective)
    text = fmt::format(": {}={}", setting_.study.metric,
                       DisplayValue(*trial.objective));
  Strings values;
  for (const Column& column : setting_.params) {
    if (const Json* value = FindPath(*trial.config, column.key))
      values.push_back(column.label + "=" + DisplayValue(*value));
  }
  return values.empty() ? text : text + " with " + Join(values);
}

std::string Console::BestLine() const {
  const std::vector<const TrialSummary*> ranked = Ranked();
  if (ranked.empty() || RankKey::Of(setting_.study, *ranked[0]).unscored)
    return "";
  TrialSummary best = *ranked[0];
  best.objective = ValueOf(best);
  std::string remark = MayWin(best.end) ? "" : ", which did not finish";
  if (best.repeat && best.repeat->pooled.count > 1)
    remark =
        fmt::format(", by the mean of {} repeats", best.repeat->pooled.count);
  if (RankKey::Of(setting_.study, *ranked[0]).breaks)
    remark += ", which does not meet the outcome constraints";
  return fmt::format("best so far is trial {}{}{}", best.id, remark,
                     Settings(best));
}

std::optional<double> Console::SecondsLeft(const Progress& progress) {
  std::optional<double> left;
  if (const int64_t ended = EndedOf(progress) - EndedOf(setting_.at_start);
      progress.planned && ended > 0) {
    left = (progress.elapsed_s - setting_.at_start.elapsed_s) /
           static_cast<double>(ended) *
           static_cast<double>(*progress.planned - EndedOf(progress));
  }
  if (const auto budget = setting_.time_budget_s)
    left = std::min(left.value_or(*budget), *budget - progress.elapsed_s);
  return left;
}

std::string Console::ProgressLine(const Progress& progress, bool with_bar) {
  const int64_t ended = EndedOf(progress);
  double share = progress.planned ? static_cast<double>(ended) /
                                        static_cast<double>(*progress.planned)
                                  : 0;
  if (setting_.time_budget_s)
    share = std::max(share, progress.elapsed_s / *setting_.time_budget_s);
  std::string line = with_bar && (progress.planned || setting_.time_budget_s)
                         ? Bar(share)
                         : "";
  line += progress.planned
              ? fmt::format("{}/{} trials", ended, *progress.planned)
              : Count(ended, "trial");
  for (const auto& [count, word] :
       {std::pair(std::ssize(progress.running), "running"),
        std::pair(progress.paused, "paused"),
        std::pair(progress.failed, "failed")}) {
    if (count > 0) line += fmt::format(", {} {}", count, word);
  }
  line += " in " + FormatDuration(progress.elapsed_s);
  const auto left = SecondsLeft(progress);
  if (left > 0 && !progress.running.empty())
    line += ", about " + FormatDuration(*left) + " left";
  return line;
}

Strings Console::Table(const Progress& progress, int most_rows) {
  std::vector<const TrialSummary*> shown = Ranked();
  std::ranges::stable_partition(shown, [&](const TrialSummary* trial) {
    return std::ranges::binary_search(progress.running, trial->id);
  });
  shown.resize(std::min(
      {shown.size(), kMostRows, static_cast<size_t>(std::max(0, most_rows))}));
  std::vector<Json> last_rows;
  last_rows.reserve(shown.size());
  for (const TrialSummary* trial : shown)
    last_rows.push_back(LastRow(trial->id));

  std::vector<Strings> table = {{"trial", "status", "iter", "time"}};
  for (const auto* columns : {&metrics_, &setting_.params}) {
    for (const Column& column : *columns)
      table[0].push_back(DisplayValue(column.label));
  }
  const bool shows_ends =
      std::ranges::any_of(shown, [](const TrialSummary* trial) {
        return trial->end && trial->end != EndCause::kCompleted;
      });
  const bool shows_repeats = !shown.empty() && shown[0]->repeat;
  const bool shows_constraints = !shown.empty() && shown[0]->violation;
  if (shows_repeats) table[0].insert(table[0].end(), {"repeat", "mean"});
  if (shows_constraints) table[0].emplace_back("constraints");
  if (shows_ends) table[0].emplace_back("ended_by");
  for (size_t i = 0; i < shown.size(); ++i) {
    const TrialSummary& trial = *shown[i];
    Strings& row = table.emplace_back(
        Strings{std::to_string(trial.id), StatusName(trial.status),
                std::to_string(trial.iterations),
                FormatDuration(last_rows[i].value("time_total_s", 0.0))});
    const auto add = [&](const Json* value) {
      row.push_back(value == nullptr ? "" : DisplayValue(*value));
    };
    // The metric need not be in every report.
    const Json objective = trial.objective ? Json(*trial.objective) : Json();
    for (const Column& column : metrics_)
      add(column.key == setting_.study.metric
              ? &objective
              : FindPath(last_rows[i], column.key));
    for (const Column& column : setting_.params)
      add(FindPath(*trial.config, column.key));
    if (shows_repeats) {
      const Repeat repeat = trial.repeat.value_or(Repeat());
      row.push_back(std::to_string(repeat.index));
      row.push_back(repeat.pooled.count > 0 ? DisplayValue(repeat.pooled.mean)
                                            : "");
    }
    if (shows_constraints)
      row.emplace_back(trial.violation == 0 ? "met" : "not met");
    if (shows_ends)
      row.emplace_back(trial.end ? EndedByName(EndedByOf(*trial.end)) : "");
  }
  return AlignColumns(table);
}

}  // namespace tune::internal
