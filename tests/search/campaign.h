#ifndef TUNE_TESTS_SEARCH_CAMPAIGN_H_
#define TUNE_TESTS_SEARCH_CAMPAIGN_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "search/catalog.h"
#include "search/plan.h"
#include "space/spaces.h"

namespace tune::internal {

// Plays the head's part towards a built-in searcher, which minimises "loss".
class Campaign {
 public:
  struct Setup {
    std::string config;
    std::string constraints = "[]";
    std::string points = "[]";
    Study study = {.metric = "loss", .seed = 1};
    SampleFunctions functions = {};
    std::vector<SourceTrials> sources = {};
  };

  Campaign(const std::string& searcher, const Setup& setup)
      : space_(std::make_shared<const Space>(
            SpaceOf(setup.config, setup.constraints, setup.functions))),
        plan_(space_, Parse(setup.points), setup.study.seed) {
    const Json options =
        searcher.starts_with('{') ? Parse(searcher) : WithType(searcher);
    searcher_ = ReadSearcher(
        Field(options, "searcher"),
        {.study = setup.study, .space = space_, .sources = setup.sources});
  }

  const Space& space() const { return *space_; }
  const std::vector<Config>& configs() const { return configs_; }
  const std::vector<Fact>& facts() const { return facts_; }

  void Observe(const Fact& fact) {
    if (fact.kind == Fact::Kind::kTrialCreated)
      configs_.push_back(*fact.config);
    facts_.push_back(fact);
    if (searcher_) searcher_->Observe(fact);
  }

  // Nothing if the space is exhausted.
  std::optional<TrialId> Start() {
    const auto created = plan_.Create(std::ssize(configs_), searcher_.get());
    if (!created) return std::nullopt;
    Observe({Fact::Kind::kTrialCreated, created->trial, created->config});
    return created->trial;
  }

  void Report(TrialId trial, int64_t step, double loss, bool done = false,
              const Json& others = Json::object()) {
    Observe({.kind = Fact::Kind::kResult,
             .trial = trial,
             .result = {.trial = trial,
                        .iteration = step,
                        .done = done,
                        .objective = loss,
                        .metrics_json = Dump(others)}});
  }

  void Finish(TrialId trial, double loss, const Json& others = Json::object()) {
    Report(trial, 100, loss, true, others);
    Observe({Fact::Kind::kTrialFinished, trial});
  }

  void StopEarly(TrialId trial) {
    Observe({.kind = Fact::Kind::kDecision,
             .trial = trial,
             .action = {Action::Kind::kStop, trial}});
    Observe({Fact::Kind::kTrialFinished, trial});
  }

  // One at a time, until there are `count` more or the space is exhausted. A
  // trial without a loss fails.
  void Run(int count,
           const std::function<std::optional<double>(const Config&)>& loss) {
    for (int i = 0; i < count; ++i) {
      const auto trial = Start();
      if (!trial) return;
      if (const auto value = loss(configs_.back())) {
        Finish(*trial, *value);
      } else {
        Observe({Fact::Kind::kTrialFailed, *trial});
      }
    }
  }

 private:
  std::shared_ptr<const Space> space_;
  Plan plan_;
  std::unique_ptr<Searcher> searcher_;
  std::vector<Config> configs_;
  std::vector<Fact> facts_;
};

constexpr const char* kSquare =
    R"({"x": {"uniform": [0, 1]}, "y": {"uniform": [0, 1]}})";

// The squared distance from (0.8, 0.3).
inline double Bowl(const Config& config) {
  const double x = config["x"].get<double>() - 0.8;
  const double y = config["y"].get<double>() - 0.3;
  return x * x + y * y;
}

}  // namespace tune::internal

#endif  // TUNE_TESTS_SEARCH_CAMPAIGN_H_
