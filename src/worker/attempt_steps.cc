// An attempt's side of the trial protocol: reports, saves and shared values.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "worker/attempt.h"

namespace tune::internal {
namespace {

constexpr const char* kStopLine = R"({"type":"stop"})";
constexpr const char* kExitLine = R"({"type":"exit"})";

bool OffersCheckpoint(wire::Reported::Offer offer) {
  return offer == wire::Reported::ON_REQUEST || offer == wire::Reported::FOLDER;
}

}  // namespace

void Attempt::Reply(std::optional<ConnectionId> connection, std::string line) {
  if (connection)
    commands_.emplace_back(ReplyToTrial{*connection, std::move(line)});
}

bool Attempt::wants_input() const {
  if (takes_reports()) return has_room_;
  return phase_ == Phase::kTraining || phase_ == Phase::kSaving;
}

bool Attempt::TakePrintedResult() {
  if (!output_parser_ || !takes_reports()) return false;
  try {
    if (process_exit_) output_parser_->Finish();
  } catch (const Error& error) {
    FailForUnreadableResults(error.what());
    return true;
  }
  auto metrics = output_parser_->results().Take();
  if (!metrics) return false;
  if (run_) {
    AddToRun(std::nullopt, *metrics);
  } else {
    OnReport(std::nullopt, {std::move(*metrics), wire::Reported::NEVER});
  }
  Advance();
  return true;
}

void Attempt::OnLine(ConnectionId connection, const std::string& line) try {
  OnRequest(connection, ParseRequest(line));
} catch (const Error& error) {
  OnProtocolError(connection, error.what());
}

void Attempt::OnRequest(ConnectionId connection, Request request) try {
  std::visit(
      Overloaded{
          [&](HelloRequest /*hello*/) {
            ++greetings_;
            Reply(connection, description_);
          },
          [&](ReportRequest& report) {
            if (has_outcome()) return Reply(connection, kStopLine);
            if (phase_ == Phase::kSaving)
              throw Error("it reported again in the middle of a save");
            if (run_) return AddToRun(connection, report.metrics);
            OnReport(connection, std::move(report));
          },
          [&](const SavedRequest& saved) { OnSavedRequest(connection, saved); },
          [&](const EndingRequest& ending) { OnEnding(connection, ending); },
          [&](const ErrorRequest& error) {
            if (!has_outcome())
              outcome_.set_failure_kind("exception " + error.exception);
            OnTrainableEnded(wire::Exited::FAILED, error.message);
            Reply(connection, kExitLine);
          },
          [&](const PutRequest& put) { OnPut(connection, put); },
          [&](const GetRequest& get) { OnGet(connection, get); },
          [&](AvailableResourcesRequest /*request*/) {
            AskForResources(connection);
          },
          [&](const FinishRequest& finish) { OnFinish(connection, finish); }},
      request);
  Advance();
} catch (const Error& error) {
  OnProtocolError(connection, error.what());
}

void Attempt::OnProtocolError(ConnectionId connection,
                              const std::string& error) {
  Fail(error);
  Reply(connection, kStopLine);
  Terminate();
  Advance();
}

void Attempt::OnReport(std::optional<ConnectionId> connection,
                       ReportRequest report) {
  wire::Message message = NewMessage();
  wire::Reported& result = *message.mutable_reported();
  step_ = {connection, report.offer, std::move(report.folder)};
  // Another of the trial's processes goes on, so that was not its end.
  final_save_.reset();
  try {
    result =
        counter_.Count(std::move(report.metrics), ask_at_, now_, wall_time_);
  } catch (const Error& error) {
    Fail(error.what());
    return EndStep();
  }
  if (is_silent()) return EndStep();
  can_save_ |= OffersCheckpoint(report.offer);
  has_only_offered_ |= report.offer == wire::Reported::ON_REQUEST &&
                       !start_.has_restore() &&
                       next_checkpoint_ == start_.next_checkpoint();
  // Another process, or rank 0, may have asked in this one's place.
  if (report.ignores_checkpoint && greetings_ <= 1 && key_.rank() == 0 &&
      result.sequence() == start_.from().sequence() + 1) {
    Warn(wire::TrialWarning::IGNORED_CHECKPOINT);
  }
  const bool waits = result.waits() || is_rank();
  const bool last = result.last() != wire::Reported::NOT_LAST;
  const bool save = (last || is_rank()) && SaveIsDue(last);
  result.set_offer(report.offer);
  result.set_saves(save);
  result.set_automatic_save_is_due(is_rank() && AutomaticSaveIsDue());
  Send(std::move(message), waits);
  if (waits) {
    phase_ = Phase::kAwaitingAnswer;
  } else {
    SaveOrEndStep(save, last);
  }
}

bool Attempt::SaveIsDue(bool is_last) const {
  if (step_.offer != wire::Reported::ON_REQUEST)
    return step_.offer == wire::Reported::FOLDER;
  return counter_.SaveIsDue() ||
         (is_last && (experiment_->save_at_end() || counter_.IsAtNewBest()));
}

bool Attempt::AutomaticSaveIsDue() const {
  return step_.offer == wire::Reported::ON_REQUEST &&
         (counter_.AutomaticSaveIsDue() || counter_.IsAtNewBest());
}

void Attempt::SaveOrEndStep(bool save, bool leave, bool automatic) {
  const bool offers = OffersCheckpoint(step_.offer);
  const bool worker_decides = !is_rank() && !leave;
  save |= worker_decides && (SaveIsDue(false) || is_halting());
  if (worker_decides && !save) save = automatic = AutomaticSaveIsDue();
  step_.leave = leave || (worker_decides && is_halting() && offers);
  if (!save || !offers) return EndStep();
  step_.save =
      automatic ? wire::Checkpoint::AUTOMATIC : wire::Checkpoint::REGULAR;
  counter_.StartSave(now_);
  if (step_.offer == wire::Reported::FOLDER) return BeginStore();
  phase_ = Phase::kSaving;
  stall_time_.Reset(now_);
  // The save gets a grace period of its own.
  if (is_halting()) AllowTimeToSave();
  commands_.emplace_back(MakeStagingFolder{});
}

void Attempt::OnStagingFolder(const Path& folder) {
  Reply(std::exchange(step_.connection, std::nullopt),
        Dump({{"type", "save"}, {"dir", folder.string()}}));
}

void Attempt::OnSavedRequest(ConnectionId connection,
                             const SavedRequest& saved) {
  if (has_outcome()) return Reply(connection, kStopLine);
  if (final_save_ && !final_save_->is_written)
    return OnFinalSaveWritten(connection, saved);
  if (phase_ != Phase::kSaving)
    throw Error("it sent `saved`, but was not asked to save");
  if (saved.error) throw Error("its save failed: " + *saved.error);
  step_.connection = connection;
  BeginStore();
}

void Attempt::BeginStore() {
  phase_ = Phase::kStoring;
  // The grace period bounds the trial's work, and not the worker's.
  shutdown_deadline_ = kNoDeadline;
  commands_.emplace_back(NextStore(step_.handed_over));
}

StoreCheckpoint Attempt::NextStore(const Path& handed_over) const {
  StoreCheckpoint store{next_checkpoint_,
                        std::max(1, start_.rank_info().reporters()),
                        handed_over};
  if (run_) store.spent_budget = run_->budget;
  if (const auto found = shared_values_.find(kPreprocessorKey);
      found != shared_values_.end() && key_.rank() == 0) {
    store.preprocessor = found->second;
  }
  return store;
}

void Attempt::OnStored(const std::string& digest, int64_t bytes) {
  if (phase_ == Phase::kStoringFinal) {
    SendSaved(final_save_->position, wire::Checkpoint::FINAL, digest, bytes);
    return EndFinalSave();
  }
  phase_ = Phase::kAwaitingCommit;
  counter_.OnSaved(now_);
  SendSaved(counter_.position(), *step_.save, digest, bytes);
  Advance();
}

void Attempt::SendSaved(const wire::Position& position,
                        wire::Checkpoint::Occasion occasion,
                        const std::string& digest, int64_t bytes) {
  has_only_offered_ = false;
  wire::Message message = NewMessage();
  wire::Checkpoint& saved = *message.mutable_saved();
  saved.set_trial(key_.trial());
  saved.set_index(next_checkpoint_++);
  *saved.mutable_position() = position;
  saved.set_occasion(occasion);
  saved.set_bytes(bytes);
  saved.set_digest(digest);
  Send(std::move(message), true);
}

void Attempt::EndStep() {
  phase_ = Phase::kTraining;
  if (step_.leave) SetOutcome(wire::Exited::LEFT);
  const auto connection = std::exchange(step_.connection, std::nullopt);
  if (has_outcome()) {
    Reply(connection, kStopLine);
    // A program whose output is only read cannot be told to stop.
    return connection ? StartGracePeriod() : Terminate();
  }
  stall_time_.Reset(now_);
  counter_.StartStep(now_);
  Reply(connection, fmt::format(R"({{"type":"continue","iteration":{}{}}})",
                                counter_.position().iteration(),
                                SavesAtEnd() ? R"(,"save_at_end":true)" : ""));
}

void Attempt::OnTrainableEnded(wire::Exited::Exit exit,
                               const std::string& error) {
  if (has_outcome()) return;
  SetOutcome(exit, error);
  outcome_.set_announced(true);
  StartGracePeriod();
  // A rank that lingers after its error holds its group back.
  constexpr double kTimeForRankToExit = 0.5;
  if (is_rank() && exit == wire::Exited::FAILED)
    shutdown_deadline_ = now_ + kTimeForRankToExit;
}

void Attempt::OnFinish(ConnectionId connection, const FinishRequest& finish) {
  if (phase_ == Phase::kSaving && !has_outcome()) {
    Fail("it ended in the middle of a save");
    StartGracePeriod();
  }
  const std::string& metric = experiment_->metric();
  Json metrics = finish.value.is_object()
                     ? finish.value
                     : Json{{metric.empty() ? "value" : metric, finish.value}};
  if (run_ && !has_outcome()) {
    if (!finish.value.is_null()) AddToRun(std::nullopt, metrics);
    return Reply(connection, kExitLine);
  }
  if (finish.ignores_checkpoint && !has_outcome() && greetings_ <= 1 &&
      key_.rank() == 0 &&
      counter_.position().sequence() == start_.from().sequence()) {
    Warn(wire::TrialWarning::IGNORED_CHECKPOINT);
  }
  if (!has_outcome() && !finish.value.is_null()) {
    metrics["done"] = true;
    wire::Message message = NewMessage();
    *message.mutable_reported() =
        counter_.Count(std::move(metrics), {}, now_, wall_time_);
    if (is_rank())
      message.mutable_reported()->set_value_json(Dump(finish.value));
    ReportReturnedValue(std::move(message));
  }
  OnTrainableEnded(wire::Exited::COMPLETED, "");
  const bool healthy = shutdown_ == Shutdown::kLeaving &&
                       (outcome_.exit() == wire::Exited::COMPLETED ||
                        outcome_.exit() == wire::Exited::LEFT);
  if (finish.reuse && experiment_->reuse_processes() && healthy) {
    BeginCleanUp(connection);
  } else {
    Reply(connection, kExitLine);
  }
}

void Attempt::OnPut(ConnectionId connection, const PutRequest& put) {
  SetSharedValue(put.key, put.json);
  Reply(connection, R"({"type":"done"})");
  if (!is_rank()) return;
  wire::Message message = NewMessage();
  message.mutable_shared()->set_name(put.key);
  message.mutable_shared()->set_text(put.json);
  Send(std::move(message), true);
}

void Attempt::OnGet(ConnectionId connection, const GetRequest& get) {
  const auto found = shared_values_.find(get.key);
  const bool is_known = found != shared_values_.end();
  if (!is_known && get.waits) {
    awaited_values_.emplace(get.key, connection);
  } else {
    Reply(connection, R"({"type":"value","value":)" +
                          (is_known ? found->second : "null") + "}");
  }
}

void Attempt::AskForResources(ConnectionId connection) {
  awaiting_resources_.push_back(connection);
  wire::Message message = NewMessage();
  message.mutable_ask_resources();
  Send(std::move(message), true);
}

void Attempt::OnAvailableResources(const std::string& json) {
  for (const ConnectionId connection : std::exchange(awaiting_resources_, {}))
    Reply(connection, R"({"type":"value","value":)" + json + "}");
}

void Attempt::SetSharedValue(const std::string& key, const std::string& json) {
  shared_values_[key] = json;
  const auto [first, end] = awaited_values_.equal_range(key);
  for (auto waiter = first; waiter != end; ++waiter)
    OnGet(waiter->second, {key});
  awaited_values_.erase(key);
}

}  // namespace tune::internal
