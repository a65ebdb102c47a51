#include "spec/spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "backend/settings.h"
#include "follow/builtin_callbacks.h"
#include "launch/rules.h"
#include "loggers/loggers.h"
#include "model/pareto.h"
#include "model/ranking_settings.h"
#include "model/settings.h"
#include "os/user_path.h"
#include "placement/settings.h"
#include "record/format.h"
#include "schedule/catalog.h"
#include "schedule/mutation.h"
#include "search/catalog.h"
#include "search/policy.h"
#include "space/conform.h"
#include "space/lookalikes.h"
#include "space/settings.h"
#include "spec/rerun.h"
#include "spec/secrets.h"
#include "spec/supplied.h"
#include "spec/warm_start.h"
#include "upload/settings.h"

namespace tune::internal {
namespace {

// The keys that are about the file and the experiment's folder.
SettingList LocationSettings() {
  return {
      {.name = "$schema",
       .type = takes::Name(),
       .help = "For editors; tunectl passes over it.",
       .in_record = InRecord::kLeftOut},
      {"name", takes::Name(),
       "The experiment's folder is STORAGE/NAME. Default: the file's name."},
      {.name = "storage",
       .type = takes::Name(),
       .help = "Where the experiment's folder goes. Default: results.",
       .in_record = InRecord::kLeftOut}};
}

void ReadPlace(const Field& root, const Path& base_dir, Spec& spec) {
  spec.base_dir = std::filesystem::absolute(base_dir.empty() ? "." : base_dir)
                      .lexically_normal();
  const Field name = root.Get("name");
  spec.name = name.Name();
  constexpr size_t kLongestName = 200;
  if (spec.name.find('/') != std::string::npos || spec.name == "." ||
      spec.name == ".." || spec.name.size() > kLongestName ||
      Printable(spec.name) != spec.name) {
    name.Expected(
        "a name for a folder: up to 200 bytes, with no slash or control "
        "character");
  }
  const auto storage = root.Find("storage");
  if (storage && storage->Name().find("://") != std::string::npos) {
    storage->Expected(
        "a folder on this machine; `upload` copies it to a store");
  }
  const Path folder =
      storage ? ReadPath(*storage, spec.base_dir, RecordPath(spec.name))
              : "results";
  spec.dir =
      std::filesystem::weakly_canonical(spec.base_dir / folder) / spec.name;
  if (storage && folder == storage->Name() &&
      (folder.native().starts_with('~') ||
       std::ranges::count(folder, "~") > 0) &&
      exists(RecordPath(spec.dir))) {
    spec.warnings.push_back(fmt::format(
        "it goes on in {}, where the ~ is a folder's name and not a home "
        "folder. To change that, move it to where `storage` points",
        spec.dir.string()));
  }
  // Trials are told their folders in JSON.
  if (Parse(Dump(spec.dir.string())) != spec.dir.string()) {
    throw InputError("the experiment's folder must have a path in UTF-8: " +
                         spec.dir.string(),
                     "storage");
  }
}

Study ReadStudy(const Field& root, const std::optional<Json>& stored) {
  Study study = ReadObjectives(root);
  if (const auto seed = root.Find("seed")) {
    study.seed = seed->Integer(0);
  } else {
    study.seed = stored ? Field(*stored).Get("seed").Integer(0)
                        : std::random_device()() >> 1;
  }
  return study;
}

// `scaling` stands for `resources` and implies a `group`.
void ReadRanks(const Field& root, const Experiment& experiment, Spec& spec) {
  const auto group = root.Find("group");
  const auto scaling = root.Find("scaling");
  GroupRules rules;
  if (scaling) {
    if (root.Find("resources"))
      scaling->Fail("it stands for `resources`, so give only one of them");
    Scaling read = ReadScaling(*scaling);
    spec.rules.resources = std::move(read.request);
    rules.first_bundle_idle = read.first_bundle_idle;
  }
  Strings supplied;
  supplied.reserve(experiment.backends.size());
  for (const auto& [name, backend] : experiment.backends)
    supplied.push_back(name);
  if (group || scaling) {
    const Json defaults = Json::object();
    spec.backend = ReadGroup(group.value_or(Field(defaults)), supplied, rules);
    spec.rules.group = rules;
  }
  for (const std::string& name : supplied) {
    if (name != spec.backend)
      throw InputError("the program supplies the back end " + Quote(name) +
                       ", but `group.backend` does not name it");
  }
}

// In one spelling, so that a rerun can compare them.
void StoreObjectives(const Study& study, Json& stored) {
  Json metrics;
  Json modes;
  for (const Objective& objective : ObjectivesOf(study)) {
    metrics.push_back(objective.metric);
    modes.push_back(objective.mode == Mode::kMax ? "max" : "min");
  }
  if (metrics.empty()) return;
  stored["metric"] = metrics.size() == 1 ? metrics[0] : metrics;
  stored["mode"] = modes.size() == 1 ? modes[0] : modes;
}

// `searcher` or `scheduler` as an object, with its type spelled as it is
// listed.
template <typename Factories>
Json ReadChoice(const Field& root, const std::string& key, const char* fallback,
                Strings names, const Factories& supplied) {
  const auto given = root.Find(key);
  Json choice = WithType(given ? given->json() : Json(fallback));
  for (const auto& [name, factory] : supplied) {
    if (Dump(choice).find(Dump(name)) == std::string::npos ||
        factory == nullptr) {
      throw InputError(fmt::format(
          "the program supplies the {} {}, but `{}` does not name it", key,
          Quote(name), key));
    }
    names.insert(names.begin(), name);
  }
  if (given && !choice.is_object())
    given->Expected("a name, or an object with a `type`");
  choice["type"] = Field(choice, key).Get("type").OneOf(names);
  return choice;
}

template <typename F>
auto MakeSupplied(const char* what, const F& make) {
  try {
    auto made = CallUserCode(what, make);
    if (made == nullptr) throw Error(std::string(what) + " gave nothing");
    return made;
  } catch (const Error& error) {
    throw InputError(error.what());
  }
}

// `space` is filled in later, as the scheduler may add to it.
SchedulerChoice ChooseScheduler(const Experiment& experiment, const Spec& spec,
                                const std::shared_ptr<const Space>& space) {
  const Json& options = spec.stored["scheduler"];
  const auto make = [&](const SchedulerContext& context) -> SchedulerChoice {
    const auto own = experiment.schedulers.find(options["type"]);
    if (own == experiment.schedulers.end())
      return ReadScheduler(Field(options, "scheduler"), context);
    return {MakeSupplied("the scheduler's factory",
                         [&] { return own->second(options, context.study); })};
  };
  return HostScheduler(
      {.study = spec.rules.study,
       .stop = spec.rules.stop,
       .bundles = spec.rules.resources.least().bundles.size(),
       .functions = experiment.functions,
       .policies = experiment.policies,
       .schedulers = experiment.schedulers,
       .read_file =
           [&](const std::string& path) {
             return ReadFile(spec.base_dir /
                             ExpandUnlessPresent(path, spec.base_dir));
           },
       .admits = [space](const Json& config) { return Admits(*space, config); },
       .derive = [space](const Json& config) { return Derive(*space, config); },
       .conform =
           [space](const Json& before, Json after, uint64_t seed) {
             return Conform(*space, before, std::move(after), seed);
           }},
      spec, make);
}

Space ReadSpace(const Field& root, const Experiment& experiment,
                const SchedulerChoice& choice, Json& config) {
  const auto given = root.Find("config");
  config = given ? given->json() : Json::object();
  if (!config.is_object()) given->Expected("an object of parameters");

  if (choice.replays) config.update(choice.initial_space);
  AddMissingParameters(config, choice.initial_space);
  Space space = Space::Read(Field(config, "config"), experiment.functions);
  if (const auto list = root.Find("constraints")) space.ReadConstraints(*list);
  return space;
}

// The items of a choice, for one, gain no key from the scheduler.
void WarnAboutAbsentMutations(const SchedulerChoice& choice,
                              const Experiment& experiment, Spec& spec) {
  if (choice.replays) return;
  const Space mutated =
      Space::Read(Field(choice.initial_space, "config"), experiment.functions);
  Strings unmutated;
  for (const ParameterInfo& parameter : DescribeParameters(*spec.space)) {
    if (!MayHave(mutated, parameter.path)) unmutated.push_back(parameter.path);
  }
  for (const ParameterInfo& parameter : DescribeParameters(mutated)) {
    if (MayHave(*spec.space, parameter.path)) {
      // A key that `config` lacks is added to it, which hides a misspelling.
      const std::string hint = DidYouMean(parameter.path, unmutated);
      if (!hint.empty() &&
          FindPath(spec.stored["config"], parameter.path) == nullptr)
        spec.warnings.push_back(
            fmt::format("the scheduler is to change {}, which `config` lacks{}",
                        Quote(parameter.path), hint));
      continue;
    }
    spec.warnings.push_back(fmt::format(
        "the scheduler is to change {}, but no config of `config` has it",
        Quote(parameter.path)));
  }
}

void ReadPlan(const Field& root, const SchedulerChoice& choice, Spec& spec) {
  std::vector<Json> points = ReadPoints(root, *spec.space);
  for (std::string& warning : WarnAboutPoints(points, *spec.space))
    spec.warnings.push_back(std::move(warning));
  std::optional<int64_t> samples = std::max<int64_t>(1, std::ssize(points));
  spec.read_num_samples = [least = points.size(),
                           fixed = choice.needs_fixed_population,
                           replays = choice.replays](const Field& given) {
    const auto read = ReadNumSamples(given, least);
    if (!read && fixed) given.Expected("the size of the population");
    if (read != 1 && replays) given.Expected("1, as a replay is one trial");
    return read;
  };
  if (const auto given = root.Find("num_samples"))
    samples = spec.read_num_samples(*given);
  spec.plan = std::make_shared<const Plan>(spec.space, std::move(points),
                                           spec.rules.study.seed);
  if (samples) spec.rules.trial_count = spec.plan->TrialCount(*samples);
}

std::vector<SourceTrials> ReadSources(const Experiment& experiment,
                                      const std::optional<Json>& before,
                                      Spec& spec) {
  const Field root(experiment.settings);
  const auto list = root.Find("warm_start");
  if (!list || list->Items().empty()) return {};
  if (experiment.searchers.contains(spec.stored["searcher"]["type"]))
    list->Fail("only the built-in searchers take it");
  if (!HasRandomPart(*spec.space)) {
    spec.warnings.emplace_back(
        "warm_start has nothing to guide, as `config` leaves the searcher no "
        "choice");
    return {};
  }
  WarmStartSources sources = ReadWarmStart(
      root, {*spec.space, spec.rules.study, spec.base_dir, spec.dir, before});
  for (std::string& warning : sources.warnings)
    spec.warnings.push_back(std::move(warning));
  spec.notices = std::move(sources.taken);
  spec.notes = std::move(sources.notes);
  spec.missing_source = std::move(sources.missing);
  return std::move(sources.trials);
}

void MakePolicy(const Field& root, const PolicyRules& rules, Spec& spec) {
  if (spec.rules.repeats) {
    root.Get("repeats").Fail(
        "the auto scheduler gives few configs a whole training, and goes by "
        "one run of each. Use asha with repeats, or repeat its best configs in "
        "a second experiment");
  }
  spec.rules.policy = rules;
  spec.policy =
      std::make_shared<TrainingPolicy>(spec.space, spec.rules.study, rules);
}

std::unique_ptr<Searcher> ChooseSearcher(
    const Experiment& experiment, const SchedulerChoice& choice,
    const std::vector<SourceTrials>& sources, const Spec& spec) {
  const Json& options = spec.stored["searcher"];
  if (const auto own = experiment.searchers.find(options["type"]);
      own != experiment.searchers.end()) {
    return HostSearcher(spec, choice.needs_fixed_population,
                        [&](const Study& study) {
                          return MakeSupplied("the searcher's factory", [&] {
                            return own->second(options, study.space, study);
                          });
                        });
  }
  return ReadSearcher(Field(options, "searcher"),
                      {.study = spec.rules.study,
                       .space = spec.space,
                       .trial_count = spec.rules.trial_count,
                       .population = choice.needs_fixed_population,
                       .policy = spec.policy.get(),
                       .sources = sources});
}

// Refuses amounts and columns that name a parameter which `config` lacks.
void RequireNamedParameters(const Field& root, const Spec& spec) {
  for (const std::string& path : spec.rules.resources.paths())
    RequireParameter(root.Get(root.Find("scaling") ? "scaling" : "resources"),
                     path, *spec.space);
  for (const Column& column :
       spec.progress.params.value_or(std::vector<Column>()))
    RequireParameter(root.Get("progress").Get("params"), column.key,
                     *spec.space);
}

Json ReadTypedList(const Field& root, const char* key, const Json& fallback) {
  const auto given = root.Find(key);
  Json list = Json::array();
  for (const Field& item : given.value_or(Field(fallback)).Items())
    list.push_back(WithType(item.json()));
  return list;
}

}  // namespace

SettingList ExperimentSettings() {
  return JoinSettings({LocationSettings(), WorkerSettings(),
                       ObjectiveSettings(), RankingSettings(), SpaceSettings(),
                       SearchSettings(), WarmStartSettings(),
                       ScheduleSettings(), RuleSettings(), PlacementSettings(),
                       BackendSettings(), LaunchSettings(), UploadSettings(),
                       ProgressSettings(), LoggerSettings(),
                       CallbackSettings()});
}

Spec ReadSpec(const Experiment& experiment,
              const StoredSettings& stored_settings, bool amend) {
  if (NestsTooDeep(Dump(experiment.settings)))
    throw InputError("the settings nest too deep");
  const Field root(experiment.settings);
  AllowSettings(root, ExperimentSettings());
  Spec spec;
  spec.may_amend = amend;
  ReadPlace(root, experiment.base_dir, spec);
  const std::optional<Json> before = stored_settings(spec.dir);
  spec.rules.study = ReadStudy(root, before);
  ReadRules(root, spec.rules);
  ReadRankingRules(root, spec.rules);
  ReadRanks(root, experiment, spec);

  spec.stored = experiment.settings;
  spec.stored["seed"] = spec.rules.study.seed;
  StoreObjectives(spec.rules.study, spec.stored);
  // In one spelling, so that a rerun can compare it.
  spec.stored.erase("scope");
  if (spec.rules.scoring.counts_best) spec.stored["scope"] = "all";
  if (!root.Find("config")) spec.stored["config"] = Json::object();
  spec.stored["searcher"] = ReadChoice(root, "searcher", "auto",
                                       SearcherNames(), experiment.searchers);
  spec.stored["scheduler"] =
      ReadChoice(root, "scheduler", "fifo", NamesOf(SchedulerVariants()),
                 experiment.schedulers);

  const auto space = std::make_shared<Space>();
  SchedulerChoice choice = ChooseScheduler(experiment, spec, space);
  spec.scheduler = std::move(choice.scheduler);
  spec.scheduler_pauses = choice.pauses;
  if (choice.needs_fixed_population) RefuseForPopulation(root, spec.rules);
  if (choice.limit) spec.rules.stop.push_back(*choice.limit);
  *space = ReadSpace(root, experiment, choice, spec.whole_config);
  spec.space = space;
  WarnAboutAbsentMutations(choice, experiment, spec);
  for (std::string& warning :
       WarnAboutLookalikes(Field(spec.stored["config"], "config")))
    spec.warnings.push_back(std::move(warning));
  ReadPlan(root, choice, spec);
  if (choice.policy) MakePolicy(root, *choice.policy, spec);
  spec.searcher = ChooseSearcher(experiment, choice,
                                 ReadSources(experiment, before, spec), spec);
  for (const auto& [name, factory] : experiment.stoppers) {
    spec.stoppers.push_back(MakeSupplied("a stopper's factory", factory));
  }

  static_cast<WorkerSpec&>(spec) =
      ReadWorkerSpec(root, {spec.base_dir, *spec.space, spec.rules.study});
  if (const auto progress = root.Find("progress"))
    spec.progress = ReadProgress(*progress);
  RequireNamedParameters(root, spec);
  spec.loggers = ReadTypedList(root, "loggers", {"json", "csv", "tensorboard"});
  spec.callbacks = ReadTypedList(root, "callbacks", Json::array());

  RemoveSecrets(ExperimentSettings(), spec.stored);
  for (const auto& [name, factory] : experiment.stoppers)
    spec.stored["stoppers"].push_back(name);
  if (before) RefuseChanges(*before, spec);
  return spec;
}

void RequireRunnable(const Experiment& experiment, const Spec& spec) {
  const Field root(experiment.settings);
  if (root.Find("cluster")) return;
  if (spec.trainable.kind != TrainableSpec::Kind::kCommand) return;
  RequireProgram(root.Get("trainable").Get("command"), spec, spec.base_dir);
}

}  // namespace tune::internal
