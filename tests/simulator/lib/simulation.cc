#include "simulator/lib/simulation.h"

#include <fmt/format.h>

#include "search/catalog.h"

namespace tune::internal::sim {

Experiment MakeExperiment(int64_t trials, int64_t steps, Trainable trainable) {
  Experiment experiment{std::move(trainable)};
  experiment.rules.study.metric = "score";
  experiment.rules.study.mode = Mode::kMax;
  experiment.rules.trial_count = trials;
  experiment.rules.stop = {{"training_iteration", static_cast<double>(steps)}};
  return experiment;
}

Experiment& Simulation::Add(Experiment experiment) {
  return experiments_.emplace_back(Tracked{std::move(experiment)}).experiment;
}

size_t Simulation::AddNode(const Json& resources) {
  machines_.push_back({ReadResources(Field(resources))});
  if (core_) Turn([&] { Join(machines_.size() - 1); });
  return machines_.size() - 1;
}

void Simulation::Join(size_t index) {
  Machine& machine = machines_[index];
  machine.session = static_cast<NodeId>(workers_.size());
  workers_.emplace_back(world_, machine.resources, [this](const Event& event) {
    Turn([&] { core_->run(event.attempt.experiment).OnEvent(event); });
  });
  core_->AddNode(machine.session, fmt::format("node{}", index),
                 machine.resources);
  if (outlives()) LetOutlive(index);
}

void Simulation::LoseNode(size_t index) {
  Machine& machine = machines_.at(index);
  machine.up = false;
  workers_[static_cast<size_t>(machine.session)].Die();
  Turn([&] { core_->LoseNode(machine.session); });
}

void Simulation::DrainNode(size_t index) {
  Turn([&] { core_->DrainNode(machines_.at(index).session); });
}

void Simulation::InjectNodeLoss() {
  const size_t index = world_.random().Below(machines_.size());
  const NodeId session = machines_[index].session;
  if (!core_->ledger().nodes().contains(session)) return;
  // The head notices late, and some of the node's messages come later still.
  workers_[static_cast<size_t>(session)].Die();
  if (outlives()) return;
  world_.At(now() + world_.Latency(), [this, index, session] {
    if (!core_->ledger().nodes().contains(session)) return;
    Turn([&] { core_->LoseNode(session); });
    world_.At(now() + 3 * world_.random().Unit(),
              [this, index] { Turn([&] { Join(index); }); });
  });
}

void Simulation::Open(Tracked& tracked, bool retry_failed) {
  const Experiment& experiment = tracked.experiment;
  Rules rules = experiment.rules;
  rules.computed_requests = experiment.request != nullptr;
  SchedulerContext setting = experiment.setting;
  setting.study = rules.study;
  setting.stop = rules.stop;
  SchedulerChoice choice =
      experiment.own_scheduler
          ? SchedulerChoice{experiment.own_scheduler()}
          : ReadScheduler(Field(WithType(experiment.scheduler), "scheduler"),
                          setting);
  if (choice.limit) rules.stop.push_back(*choice.limit);
  choice.initial_space.update(experiment.config);
  const auto space = std::make_shared<const Space>(
      Space::Read(Field(choice.initial_space, "config"), setting.functions));
  tracked.plan =
      std::make_unique<Plan>(space, experiment.points, rules.study.seed);
  rules.policy = choice.policy;
  tracked.policy = choice.policy ? std::make_unique<TrainingPolicy>(
                                       space, rules.study, *choice.policy)
                                 : nullptr;
  tracked.searcher =
      ReadSearcher(Field(WithType(experiment.searcher), "searcher"),
                   {rules.study, space, rules.trial_count,
                    choice.needs_fixed_population, tracked.policy.get()});
  Plugins plugins{.scheduler = std::move(choice.scheduler),
                  .searcher_observes = tracked.searcher || tracked.policy};
  if (experiment.stopper) plugins.stoppers.push_back(experiment.stopper());

  if (outlives()) old_deployments_.push_back(std::move(tracked.deployment));
  tracked.deployment =
      std::make_unique<Deployment>(rules, experiment.trainable);

  ExperimentRun& opened = core_->Add(std::move(rules), std::move(plugins));
  for (const Entry& entry : tracked.record) opened.Replay(entry);
  if (outlives()) opened.LetAttemptsOutliveHead();
  std::erase_if(world_.disk(), [&](const auto& stored) {
    const CheckpointId id = stored.first.second;
    return stored.first.first == opened.id() && !tracked.auditor.Keeps(id) &&
           !(opened.MayAdopt(id.trial) &&
             id.index >= opened.trials()[id.trial].next_checkpoint);
  });
  opened.Begin(now(), tracked.elapsed_s, retry_failed);
}

void Simulation::Restart(bool retry_failed) {
  ++restarts_;
  crashed_ = false;
  const bool inherits = outlives() && core_;
  if (!inherits) {
    world_.ForgetEvents();
    workers_.clear();
  }
  core_ = std::make_unique<Core>();
  core_->SetTime(now());
  for (Tracked& tracked : experiments_) Open(tracked, retry_failed);
  if (inherits) AwaitInheritedNodes();
  for (size_t index = 0; !inherits && index < machines_.size(); ++index) {
    if (machines_[index].up) Join(index);
  }
  Tick();
}

void Simulation::Tick() {
  Turn([this] {
    if (outlives()) WatchNodes();
  });
  AtHead(now() + 1, [this] { Tick(); });
}

void Simulation::AtHead(double time, std::function<void()> event) {
  world_.At(time, [this, head = restarts_, event = std::move(event)] {
    if (head == restarts_) event();
  });
}

void Simulation::Turn(const std::function<void()>& event) {
  if (crashed_) return;
  core_->SetTime(now());
  event();
  core_->Advance();
  const Faults& faults = world_.faults();
  crashed_ = world_.Happens(faults.head_restart);
  const bool commits = !crashed_ || world_.Happens(0.5);
  for (size_t index = 0; commits && index < experiments_.size(); ++index) {
    Outbox outbox = std::exchange(run(index).outbox(), {});
    Commit(index, outbox);
    if (!crashed_) CarryOut(index, std::move(outbox));
    experiments_[index].auditor.CheckTables(run(index).id(), trials(index),
                                            disk());
  }
  CheckLedger();
  if (world_.Happens(faults.lost_node)) InjectNodeLoss();
}

void Simulation::Commit(size_t index, const Outbox& outbox) {
  Tracked& tracked = experiments_[index];
  for (const Entry& entry : outbox.entries) {
    tracked.auditor.Commit(entry);
    tracked.record.push_back(entry);
  }
  if (!outbox.entries.empty())
    tracked.elapsed_s = run(index).progress().elapsed_s;
}

void Simulation::CarryOut(size_t index, Outbox outbox) {
  Tracked& tracked = experiments_[index];
  const ExperimentId id = run(index).id();
  for (const CheckpointId checkpoint : outbox.deletions)
    world_.disk().erase({id, checkpoint});
  for (Command& command : outbox.commands) {
    if (const auto* start = std::get_if<Start>(&command.what);
        start != nullptr && start->restore) {
      Require(disk().contains({id, start->restore->id}),
              "a trial starts from a checkpoint that exists");
    }
    if (outlives() && !core_->ledger().nodes().contains(command.node)) continue;
    SimulatedWorker& worker = workers_.at(static_cast<size_t>(command.node));
    worker.Post(std::move(command), *tracked.deployment);
  }
  for (const Fact& fact : outbox.searcher_facts) {
    if (tracked.policy) tracked.policy->Observe(fact);
    if (tracked.searcher) tracked.searcher->Observe(fact);
  }
  if (outbox.policy_question) {
    AtHead(now() + world_.Latency(),
           [this, index,
            verdict = tracked.policy->Decide(*outbox.policy_question)] {
             Turn([&] { run(index).OnVerdict(verdict); });
           });
  }
  if (!outbox.proposal_wanted) return;
  std::optional<TrialCreated> created =
      tracked.plan->Create(*outbox.proposal_wanted, tracked.searcher.get());
  if (created && tracked.experiment.request) {
    created->request =
        ReadPlacementGroup(Field(tracked.experiment.request(created->trial)));
  }
  AtHead(now() + world_.Latency(), [this, index, created] {
    Turn([&] { run(index).OnProposal(created); });
  });
}

void Simulation::CheckLedger() {
  const bool all_ended = AllEnded() && run().left_running() == 0;
  for (const auto& [id, node] : core_->ledger().nodes()) {
    for (const auto& [name, amount] : node.free) {
      Require(amount >= 0 && amount <= AmountOf(node.total, name),
              "what is free is within the capacity");
    }
    Require(!all_ended || node.free == node.total,
            "all resources return at the end");
  }
  for (size_t index = 0; index < experiments_.size(); ++index) {
    const int64_t active = run(index).active();
    Require(active <= run(index).rules().max_concurrent_trials.value_or(active),
            "max_concurrent_trials is kept");
  }
}

bool Simulation::AllEnded() {
  for (size_t index = 0; index < experiments_.size(); ++index) {
    if (!run(index).ended()) return false;
  }
  return true;
}

bool Simulation::RunUntil(const std::function<bool()>& condition) {
  constexpr double kForEver = 20000;
  const double deadline = now() + kForEver;
  try {
    while (true) {
      if (crashed_ && outlives())
        RunHeadless(world_.faults().headless_s * world_.random().Unit());
      while (!core_ || crashed_) Restart();
      if (AllEnded()) return true;
      if (condition()) return false;
      Require(now() < deadline, "the experiments end");
      world_.RunNextEvent();
    }
  } catch (const Violation& violation) {
    throw Violation(fmt::format("seed {}, at {:.3f} s: {}", seed_, now(),
                                violation.what()));
  }
}

bool Simulation::RunFor(double seconds) {
  return RunUntil([this, end = now() + seconds] { return now() >= end; });
}

void Simulation::Run() {
  RunUntil([] { return false; });
}

std::vector<Action> Simulation::Decisions(Action::Kind kind) const {
  std::vector<Action> actions;
  for (const Decided& decided : Entries<Decided>()) {
    if (decided.action.kind == kind) actions.push_back(decided.action);
  }
  return actions;
}

}  // namespace tune::internal::sim
