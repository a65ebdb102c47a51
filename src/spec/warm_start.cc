#include "spec/warm_start.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "os/user_path.h"
#include "record/reader.h"
#include "search/projection.h"
#include "space/foreign.h"
#include "spec/source_rows.h"

namespace tune::internal {
namespace {

constexpr const char* kWarmStartNote = "warm_start";

// Gives each of these trials the mean of those with its config, so that a lucky
// repeat does not lead.
void AverageRepeats(const std::vector<size_t>& indices, SourceTrials& trials) {
  std::map<std::string, std::vector<size_t>> by_config;
  for (const size_t i : indices) by_config[Dump(trials[i].config)].push_back(i);
  for (const auto& [config, repeats] : by_config) {
    Losses mean(trials[repeats[0]].losses.size());
    for (const size_t i : repeats) {
      for (size_t j = 0; j < mean.size(); ++j)
        mean[j] += trials[i].losses[j] / static_cast<double>(repeats.size());
    }
    for (const size_t i : repeats) trials[i].losses = mean;
  }
}

// Rows without a verdict on their config are left out. One that was cut early
// had fallen behind, so it counts as no better than the median whole trial.
// So does one that broke its limits, if this search `has_constraints` too.
SourceTrials JudgeRows(const std::vector<SourceRow>& rows,
                       bool has_constraints) {
  using State = SourceRow::State;
  SourceTrials trials;
  std::vector<size_t> cut;
  std::vector<size_t> finished;
  std::vector<Losses> whole;
  for (const SourceRow& row : rows) {
    const bool reported = std::ranges::all_of(
        row.losses, [](auto loss) { return loss.has_value(); });
    if (row.state == State::kUnfinished ||
        (row.state == State::kFinished && !reported))
      continue;
    Losses& losses = trials.emplace_back(SourceTrial{row.config, {}}).losses;
    const auto is_finite = [](auto loss) { return std::isfinite(*loss); };
    if (row.state == State::kFailed || !reported ||
        !std::ranges::all_of(row.losses, is_finite))
      continue;
    for (const std::optional<double>& loss : row.losses)
      losses.push_back(*loss);
    if (row.state == State::kCutEarly ||
        (has_constraints && row.breaks_constraints)) {
      cut.push_back(trials.size() - 1);
    } else {
      finished.push_back(trials.size() - 1);
      whole.push_back(losses);
    }
  }
  AverageRepeats(finished, trials);
  for (size_t j = 0; !whole.empty() && j < whole[0].size(); ++j) {
    std::ranges::sort(whole, {}, [j](const Losses& one) { return one[j]; });
    const double median = std::nextafter(whole[whole.size() / 2][j], HUGE_VAL);
    for (const size_t i : cut)
      trials[i].losses[j] = std::max(trials[i].losses[j], median);
  }
  return trials;
}

// Reads one source, and adds what the user should know of it to `sources`.
SourceTrials TakeSource(const Path& path, const std::string& name,
                        const WarmStartContext& context, bool has_constraints,
                        WarmStartSources& sources) {
  if (!exists(path)) throw InputError("there is no such file or folder");
  if (path.filename() == "experiment.db")
    throw InputError("name the experiment's folder, not its record");
  constexpr uintmax_t kMostBytes = 64 << 20;
  if (!is_directory(path) &&
      (!is_regular_file(path) || file_size(path) > kMostBytes))
    throw InputError(
        "expected an experiment's folder, or a CSV file of at most 64 MiB");
  if (weakly_canonical(path) == context.dir)
    throw InputError("that is this experiment, whose trials count anyway");
  const SourceRows source =
      is_directory(path)
          ? ReadExperimentRows(path, context.study)
          : ReadCsvRows(ReadFile(path), context.space, context.study);
  SourceTrials trials = JudgeRows(source.rows, has_constraints);
  const Encoding encoding(std::make_shared<const Space>(context.space));
  std::set<std::string> known;
  std::map<std::string, std::string> strange;  // An example for each path.
  int64_t failed = 0;
  int64_t outside = 0;
  for (const SourceTrial& trial : trials) {
    VisitParameters(context.space, trial.config,
                    [&](const ParameterValue& given) {
                      known.insert(given.path);
                      if (given.option == nullptr && given.value.is_string())
                        strange.emplace(given.path, Quote(given.value));
                    });
    failed += trial.losses.empty() ? 1 : 0;
    outside += Project(encoding, trial.config) ? 0 : 1;
  }
  if (failed == std::ssize(trials))
    throw InputError("it has no finished trial with a value of the metric");
  Strings lacking;
  VisitParameters(context.space, Sample(context.space, 0),
                  [&](const ParameterValue& ours) {
                    if (!known.contains(ours.path))
                      lacking.push_back(ours.path);
                  });
  if (known.empty())
    throw InputError("it has none of the parameters of `config`, such as " +
                     Join(lacking));

  std::string line = fmt::format("warm start: took {} from {}",
                                 Count(std::ssize(trials), "trial"), name);
  if (!source.stand_ins.empty())
    line += fmt::format(", by its {}", Join(source.stand_ins));
  for (const auto& [count, what] :
       {std::pair(failed, "of them failed"),
        std::pair(outside, "of them too far outside the space to guide it"),
        std::pair<int64_t, const char*>(source.rows.size() - trials.size(),
                                        "unfinished left out")}) {
    if (count > 0) line += fmt::format("; {} {}", count, what);
  }
  sources.taken.push_back(line);
  if (!lacking.empty()) {
    sources.warnings.push_back(fmt::format(
        "warm start: {} says nothing about {}", name, Join(lacking)));
  }
  for (const auto& [path, value] : strange) {
    sources.warnings.push_back(
        fmt::format("warm start: {} has {} = {}, which `config` does not offer",
                    name, path, value));
  }
  return trials;
}

}  // namespace

SettingList WarmStartSettings() {
  return {
      {"warm_start", takes::Name().List(),
       "Experiments' folders or CSV files, whose trials guide the search."}};
}

WarmStartSources ReadWarmStart(const Field& settings,
                               const WarmStartContext& context) {
  WarmStartSources sources;
  const auto list = settings.Find("warm_start");
  if (!list) return sources;
  const std::vector<Field> items = list->Items();
  if (!items.empty() && context.study.metric.empty())
    list->Fail(
        "it ranks trials, so the experiment needs a `metric` and a `mode`");
  const Json named_before =
      context.before ? context.before->value("warm_start", Json()) : Json();
  // By each source's path as written, a [config, losses] for each trial.
  Json note = named_before.empty()
                  ? Json::object()
                  : RecordReader(context.dir).Note(kWarmStartNote);
  const auto constraints = settings.Find("outcome_constraints");
  const bool has_constraints = constraints && !constraints->Items().empty();
  bool read_anew = false;
  for (const Field& item : items) {
    const std::string name = item.Name();
    if (!note.contains(name) ||
        std::count(named_before.begin(), named_before.end(), name) == 0) {
      const Path path = context.base_dir / ReadPath(item, context.base_dir);
      Json& copy = note[name] = Json::array();
      try {
        for (SourceTrial& trial :
             TakeSource(path, name, context, has_constraints, sources))
          copy.push_back(Json::array({std::move(trial.config), trial.losses}));
      } catch (const Error& error) {
        const InputError refusal(
            fmt::format("{}: {}: {}", item.key(), path.string(), error.what()),
            item.key());
        if (exists(path) || context.before || !settings.Find("upload"))
          throw InputError(refusal);
        sources.missing = refusal;
        sources.warnings.emplace_back(refusal.what());
      }
      copy = Parse(Dump(copy));  // As a resumed run will read it back.
      read_anew = true;
    }
    SourceTrials& trials = sources.trials.emplace_back();
    for (const Json& trial : note[name])
      trials.push_back({trial.at(0), trial.at(1).get<Losses>()});
  }
  if (read_anew) sources.notes[kWarmStartNote] = std::move(note);
  return sources;
}

}  // namespace tune::internal
