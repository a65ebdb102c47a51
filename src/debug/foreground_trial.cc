#include "debug/foreground_trial.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <string_view>
#include <utility>

#include "core/group_relay.h"
#include "core/lost_work.h"
#include "files/layout.h"
#include "os/clock.h"
#include "os/machine.h"
#include "os/signals.h"
#include "rpc/translate.h"
#include "worker/attempt_runner.h"
#include "worker/local_transport.h"
#include "worker/node.h"

namespace tune::internal {
namespace {

void Say(const std::string& line) {
  WriteAll(STDERR_FILENO, Printable(line, true) + '\n', "the terminal");
}

// Standard output, where reports come between the trial's own lines and never
// inside one.
class ReportedOutput {
 public:
  void Output(std::string_view text) {
    if (text.empty()) return;
    const size_t whole_lines = text.rfind('\n') + 1;
    if (whole_lines > 0) {
      Write(text.substr(0, whole_lines));
      Write(std::exchange(held_, {}));
    }
    Write(text.substr(whole_lines));
    is_in_line_ = whole_lines < text.size();
  }

  void Report(const std::string& line) {
    held_ += Printable(line, true) + '\n';
    if (!is_in_line_) Write(std::exchange(held_, {}));
  }

  void Finish() {
    if (is_in_line_) Output("\n");
  }

 private:
  static void Write(std::string_view text) {
    WriteAll(STDOUT_FILENO, text, "the terminal");
  }

  std::string held_;
  bool is_in_line_ = false;
};

// The head and the worker of one attempt, on the calling thread.
class ForegroundTrial {
 public:
  ForegroundTrial(const CheckedExperiment& checked, TrialId trial, Strings gpus,
                  const Strings& under)
      : checked_(checked),
        id_{.trial = trial, .number = 1},
        runtime_(std::move(gpus)),
        pool_(loop_, runtime_,
              Foreground{under, ReadsOutput(checked.deployment),
                         [this](int status) {
                           if (status_ == 0) status_ = status;
                         }}),
        context_{loop_,
                 runtime_,
                 pool_,
                 transport_,
                 [this](wire::Message message, bool) { OnMessage(message); },
                 [] { return true; },
                 nullptr} {}

  int Run(Start start) {
    is_restored_ = start.restore.has_value();
    held_ = start.group;
    if (checked_.spec.rules.group) {
      relay_.emplace(checked_.spec.rules, id_, std::move(start), SteadyTime(),
                     commands_);
    } else {
      Order(std::move(start));
    }
    // A terminal's Ctrl-C reaches the trial or its debugger too, which decides.
    const SignalCounter signals;
    const bool passes_interrupts = isatty(STDIN_FILENO) != 0;
    while (!exited_) {
      if (signals.count() > 0 &&
          !(passes_interrupts && SignalCounter::LastWasInterrupt()))
        return 128 + SIGINT;
      if (relay_) relay_->SetTime(SteadyTime());
      TakeRelayedEvents();
      for (const Command& command : std::exchange(commands_, {}))
        Deliver(command);
      const bool is_busy = !commands_.empty() || exited_;
      const auto tick = loop_.After(is_busy ? 0 : 0.05, [] {});
      loop_.Turn();
    }
    stdout_.Finish();
    return Conclude();
  }

 private:
  void Order(Command::What what) {
    if (relay_) return relay_->OnCommand(what);
    commands_.push_back({{}, id_, std::move(what)});
  }

  // The relay starts ranks in order.
  void Deliver(const Command& command) {
    const wire::Message message =
        ToMessage(command, checked_.layout, [this](NodeId) { return &host_; });
    if (!message.has_start())
      return runners_.at(command.attempt.rank).OnMessage(message);
    runners_
        .emplace_back(context_,
                      std::make_shared<wire::Experiment>(checked_.deployment),
                      message.attempt(), message.start())
        .Advance();
  }

  // Before the trial has its answer, so a report comes in order with its
  // output.
  void OnMessage(wire::Message& message) {
    if (message.has_output()) {
      if (message.output().file() == wire::Output::STDOUT)
        return stdout_.Output(message.output().text());
      return WriteAll(STDERR_FILENO, message.output().text(), "the terminal");
    }
    if (message.has_ask_resources()) {
      message.set_available_resources(Dump(AvailableResources()));
      return runners_.at(message.attempt().rank()).OnMessage(message);
    }
    const auto event = ToEvent(message);
    if (!event) return;
    if (!relay_) return OnEvent(event->what);
    relay_->OnEvent(event->attempt.rank, event->what);
    TakeRelayedEvents();
  }

  // What this machine has beyond the trial's own.
  Json AvailableResources() const {
    Bundle free = NodeOffer::Detect({}).resources;
    for (auto& [name, amount] : free) {
      for (const Grant& grant : held_)
        amount -= std::min(amount, AmountOf(grant.bundle, name));
    }
    return BundleToJson(free);
  }

  void TakeRelayedEvents() {
    while (const auto event = relay_ ? relay_->TakeEvent() : std::nullopt)
      OnEvent(*event);
  }

  void OnEvent(const Event::What& event) {
    if (const auto* report = std::get_if<Reported>(&event)) {
      stdout_.Report(fmt::format("report {}: {}", report->result.iteration,
                                 report->result.metrics_json));
      has_reported_ = true;
      has_metric_ |= report->result.objective.has_value();
      if (report->waits) Order(Answer{});
    } else if (const auto* saved = std::get_if<Saved>(&event)) {
      RemoveTree(std::exchange(
          saved_, CheckpointDir(checked_.spec.dir, saved->checkpoint.id)));
      Order(Durable{});
    } else if (const auto* warning = std::get_if<TrialWarning>(&event)) {
      Say("warning: " + NoticeOf(*warning, id_.trial).text);
    } else if (const auto* exited = std::get_if<Exited>(&event)) {
      exited_ = *exited;
    }
  }

  int Conclude() const {
    const std::string& metric = checked_.spec.rules.study.metric;
    if (exited_->exit == Exit::kCompleted || exited_->exit == Exit::kLeft) {
      if (is_restored_ && !has_reported_) {
        Say("the trial had no step left after its checkpoint");
      } else if (!has_metric_ && !metric.empty()) {
        Say("warning: the trial never reported the metric " + Quote(metric));
      }
      return 0;
    }
    // The rest of the error quotes output, which is on the terminal already.
    Say(fmt::format("trial {} failed: {}", id_.trial,
                    FirstLine(exited_->error)));
    if (WIFSIGNALED(status_)) return 128 + WTERMSIG(status_);
    return status_ == 0 ? 1 : WEXITSTATUS(status_);
  }

  const CheckedExperiment& checked_;
  const AttemptId id_;
  const Host host_{Hostname(), "127.0.0.1", true};
  EventLoop loop_;
  TrialRuntime runtime_;
  LocalTransport transport_{{{0, -1}}};
  ProcessPool pool_;
  AttemptContext context_;
  Reservation held_;
  std::vector<Command> commands_;
  std::optional<GroupRelay> relay_;
  std::deque<AttemptRunner> runners_;  // By rank.
  Path saved_;  // The newest checkpoint, which alone is kept.
  ReportedOutput stdout_;
  bool is_restored_ = false;
  bool has_reported_ = false;
  bool has_metric_ = false;
  int status_ = 0;  // As waitpid gives it, of the first process that failed.
  std::optional<Exited> exited_;
};

}  // namespace

int RunInForeground(const CheckedExperiment& checked, TrialId trial,
                    Start start, PlacementGroup request, const Strings& under) {
  // It runs whether or not it fits, as a cluster's trial may be debugged on a
  // smaller machine.
  request = {.bundles = std::move(request.bundles)};
  Bundle machine = TotalOf(request);
  machine["gpu"] = 0;
  for (const Bundle& bundle : request.bundles)
    machine["gpu"] += (AmountOf(bundle, "gpu") + kWhole - 1) / kWhole * kWhole;
  Ledger ledger;
  ledger.AddNode({}, Hostname(), machine);
  start.group = ledger.Reserve(request).value();
  start.grant = start.group.front();

  Strings gpus = VisibleGpus();
  if (machine["gpu"] > 0 && gpus.empty())
    Say("warning: the trial asks for a GPU, and this machine has none");
  if (gpus.empty()) gpus.emplace_back();
  for (size_t i = 0; std::ssize(gpus) < machine["gpu"] / kWhole; ++i)
    gpus.push_back(std::string(gpus[i]));
  return ForegroundTrial(checked, trial, std::move(gpus), under)
      .Run(std::move(start));
}

}  // namespace tune::internal
