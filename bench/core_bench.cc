// core_bench NODES TRIALS: prints the core's microseconds for each event, with
// made-up workers whose trials report three times under ASHA.
#include <chrono>
#include <cstdio>
#include <deque>
#include <string>

#include "base/random.h"
#include "core/core.h"
#include "schedule/catalog.h"

namespace tune::internal {
namespace {

double MicrosecondsForEachEvent(int64_t nodes, int64_t trials) {
  constexpr int kSteps = 3;
  Core core;
  const Rules rules{.study = {.metric = "loss"}, .trial_count = trials};
  const Json asha = {{"type", "asha"}};
  ExperimentRun& run =
      core.Add(rules, {ReadScheduler(Field(asha), {rules.study}).scheduler});
  run.Begin(0, 0, false);
  for (int64_t node = 0; node < nodes; ++node)
    core.AddNode(static_cast<NodeId>(node), std::to_string(node),
                 {{"cpu", 2 * kWhole}});

  const auto config = std::make_shared<const Config>(Json::object());
  Random random(1);
  std::deque<Event> events;
  const auto report = [&](const AttemptId& attempt) {
    const int64_t step = run.trials()[attempt.trial].sequence + 1;
    Reported reported{.result = {.trial = attempt.trial,
                                 .attempt = attempt.number,
                                 .sequence = step,
                                 .iteration = step,
                                 .objective = random.Unit()},
                      .waits = step < kSteps};
    if (step == kSteps) reported.last = EndCause::kCompleted;
    events.push_back({attempt, reported});
    if (step == kSteps) events.push_back({attempt, Exited{Exit::kLeft}});
  };

  const auto began = std::chrono::steady_clock::now();
  int64_t count = 0;
  for (Outbox& outbox = run.outbox(); !run.ended(); ++count) {
    core.SetTime(static_cast<double>(count) * 1e-6);
    if (const auto wanted =
            std::exchange(outbox.proposal_wanted, std::nullopt)) {
      run.OnProposal(TrialCreated{*wanted, 0, config});
    } else if (!events.empty()) {
      run.OnEvent(events.front());
      events.pop_front();
    }
    core.Advance();
    for (const Command& command : std::exchange(outbox.commands, {})) {
      const auto* answer = std::get_if<Answer>(&command.what);
      if (answer != nullptr && answer->leave) {
        events.push_back({command.attempt, Exited{Exit::kLeft}});
      } else {
        report(command.attempt);
      }
    }
    outbox.entries.clear();
    outbox.changed_trials.clear();
  }
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now() - began)
             .count() /
         static_cast<double>(count);
}

}  // namespace
}  // namespace tune::internal

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::printf("%f\n", tune::internal::MicrosecondsForEachEvent(
                          std::stoll(argv[1]), std::stoll(argv[2])));
}
