#include "search/catalog.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/status.h"
#include "model/study_host.h"
#include "search/automatic.h"
#include "search/cmaes.h"
#include "search/curve_searcher.h"
#include "search/gp.h"
#include "search/nsga2.h"
#include "search/sobol.h"
#include "search/tpe.h"
#include "search/warm_strategy.h"

namespace tune {
namespace internal {
namespace {

// Random search for callers who want an object.
class RandomSearcher : public Searcher {
 public:
  explicit RandomSearcher(Space space) : space_(std::move(space)) {}

  void Observe(const Fact& /*fact*/) override {}

  std::optional<Config> Propose(const Query& query) const override {
    return Sample(space_, query.seed,
                  query.cell.value_or(query.trial) % GridSize(space_));
  }

 private:
  Space space_;
};

// What a searcher's strategy is made from.
struct StrategyInput {
  const Field& options;  // With no key but those that the searcher declares.
  const Encoding& encoding;
  const SearcherContext& context;
};

template <typename Strategy>
std::unique_ptr<SearchStrategy> MakeStrategy(const StrategyInput& input) {
  return std::make_unique<Strategy>(input.encoding);
}

std::unique_ptr<SearchStrategy> MakeRandom(const StrategyInput& /*input*/) {
  return nullptr;
}

std::unique_ptr<SearchStrategy> MakeAuto(const StrategyInput& input) {
  const SearcherContext& context = input.context;
  if (context.study.metric.empty() || context.population ||
      std::ranges::all_of(input.encoding.axes(), &Axis::grid)) {
    return nullptr;
  }
  return MakeAutomatic(input.encoding, context.trial_count);
}

std::unique_ptr<SearchStrategy> MakeCmaes(const StrategyInput& input) {
  if (!input.context.study.further_objectives.empty()) {
    input.options.Fail(
        "cmaes takes one objective; auto, gp, tpe and nsga2 take several");
  }
  return MakeStrategy<Cmaes>(input);
}

// The options of the searchers that begin with Sobol' points.
struct StartupOptions {
  int64_t trials = 0;
};

SettingList StartupSettings() {
  return {{"startup_trials", takes::Integer(1),
           "How many results to collect from evenly spread configs before "
           "learning from them. Default: 8 for gp, 10 for tpe, 16 for nsga2.",
           Into<&StartupOptions::trials>()}};
}

// A built-in searcher.
struct SearcherType {
  const char* name;
  // Gives null for random search.
  std::unique_ptr<SearchStrategy> (*make)(const StrategyInput&);
  bool needs_metric;
  SettingList (*settings)() = nullptr;
  bool learns_curves = false;
};

constexpr std::array kSearchers = {
    SearcherType{"auto", MakeAuto, false, StartupSettings, true},
    SearcherType{"random", MakeRandom, false},
    SearcherType{"sobol", MakeStrategy<Sobol>, false},
    SearcherType{"tpe", MakeStrategy<Tpe>, true, StartupSettings},
    SearcherType{"gp", MakeStrategy<Gp>, true, StartupSettings, true},
    SearcherType{"cmaes", MakeCmaes, true},
    SearcherType{"nsga2", MakeStrategy<Nsga2>, true, StartupSettings},
};

Variants SearcherVariants() { return VariantsOf(kSearchers); }

}  // namespace

SettingList SearchSettings() {
  return {{.name = "seed",
           .type = takes::Integer(0),
           .help = "Fixes the configs and the trials' seeds. Drawn and "
                   "recorded when absent.",
           .on_rerun = OnRerun::kFixed},
          {"num_samples", takes::Integer(-1),
           "How many times the grid is walked; -1 for no limit."},
          {"points_to_evaluate", takes::Custom(R"({"type": "object"})").List(),
           "Configs to try first; missing keys are drawn."},
          {.name = "searcher",
           .type = takes::NameOrChoice(SearcherVariants),
           .help = "What proposes configs. Default: auto.",
           .on_rerun = OnRerun::kFixed,
           .amendable = true}};
}

const Strings& SearcherNames() {
  static const Strings kNames = NamesOf(SearcherVariants());
  return kNames;
}

std::unique_ptr<Searcher> ReadSearcher(const Field& options,
                                       const SearcherContext& context) {
  const SearcherType& type =
      kSearchers[ReadVariant(options, SearcherVariants())];
  if (type.needs_metric && context.study.metric.empty()) {
    options.Fail(std::string(type.name) +
                 " learns from results, so the experiment needs a `metric` and "
                 "a `mode`");
  }
  StartupOptions startup;
  ReadSettings(options, StartupSettings(), startup);
  const auto encoding = std::make_shared<const Encoding>(context.space);
  auto strategy = type.make({options, *encoding, context});
  if (!context.sources.empty())
    strategy = StartWarm(std::move(strategy), *encoding, context.sources);
  if (strategy == nullptr) return nullptr;
  auto searcher =
      SearchBy(std::move(strategy), encoding, context.study, startup.trials);
  if (!type.learns_curves) return searcher;
  // The model of curves knows nothing of a warm start, which therefore guides
  // more of the first trials.
  constexpr int64_t kWarmTrials = 16;
  return LearnFromCurves(
      std::move(searcher), encoding, context.study,
      std::max(startup.trials, context.sources.empty() ? 0 : kWarmTrials),
      context.policy);
}

}  // namespace internal

absl::StatusOr<std::unique_ptr<Searcher>> MakeSearcher(
    const nlohmann::json& options, const nlohmann::json& space,
    const Study& study) {
  using internal::Field;
  return internal::CatchAsStatus([&]() -> std::unique_ptr<Searcher> {
    const nlohmann::json object = internal::WithType(options);
    internal::SearcherContext context{.study = study};
    const auto host = study.host.lock();
    if (host && host->space) {
      context.trial_count = host->trial_count;
      context.population = host->population;
      if (space == study.space) {
        context.space = host->space;
        context.policy = host->policy;
      }
    }
    if (context.space == nullptr) {
      context.space = std::make_shared<const internal::Space>(
          internal::Space::Read(Field(space, "config"), {}));
    }
    if (auto searcher =
            internal::ReadSearcher(Field(object, "searcher"), context)) {
      if (!host || !host->watch_searcher) return searcher;
      return host->watch_searcher(std::move(searcher));
    }
    return std::make_unique<internal::RandomSearcher>(*context.space);
  });
}

}  // namespace tune
