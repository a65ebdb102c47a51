// An attempt's side of the trial protocol: reports, answers and saves.
#include <fmt/format.h>

#include "base/overloaded.h"
#include "files/layout.h"
#include "os/clock.h"
#include "worker/attempt.h"

namespace tune::internal {
namespace {

constexpr std::string_view kStopAnswer = R"({"type":"stop"})";
constexpr std::string_view kExitAnswer = R"({"type":"exit"})";

// Never with the trial's earlier checkpoints, or each would double the last.
void CopyHandedOver(const Path& folder, const Path& trial_dir,
                    const Path& staging, const std::stop_token& stop) {
  namespace fs = std::filesystem;
  const auto refuse = [&](const char* why) {
    throw Error(fmt::format("it handed over the checkpoint {}, which {}",
                            folder.string(), why));
  };
  if (!fs::is_directory(folder)) refuse("is no folder");
  const Path way = fs::relative(trial_dir, folder);
  const bool is_trial_dir = way == ".";
  if (!is_trial_dir && StaysInside(way)) refuse("holds the trial's own folder");
  TreeWriter writer(staging);
  StreamTree(ListTree(folder, is_trial_dir ? IsTrialsOwn : nullptr), {&writer},
             stop);
}

}  // namespace

void Attempt::Reply(std::optional<int64_t> connection,
                    std::string_view answer) {
  if (connection) process_->socket.Reply(*connection, answer);
}

bool Attempt::TakeInput() {
  if (stage_ != Stage::kTraining && stage_ != Stage::kSaving) return false;
  const bool takes_reports = stage_ == Stage::kTraining && !verdict_;
  if (takes_reports && !context_.has_room()) return false;
  const bool ended = process_->process.ended();
  if (output_parser_ && takes_reports) {
    if (ended) output_parser_->Finish();
    if (auto metrics = output_parser_->Take()) {
      OnReport(std::nullopt, {std::move(*metrics), wire::Reported::NEVER});
      return true;
    }
  }
  if (const auto line = process_->socket.Take()) {
    OnLine(*line);
    return true;
  }
  if (!ended) return false;
  if (process_->socket.Poll()) return true;
  OnProcessEnded();
  return false;
}

void Attempt::Announce(wire::Exited::Exit exit, const std::string& error) {
  if (verdict_) return;
  Decide(exit, error);
  verdict_->set_announced(true);
  // A rank that lingers after its error holds its group back.
  constexpr double kTimeForRankToExit = 0.5;
  if (start_.has_rank_info() && exit == wire::Exited::FAILED) {
    grace_timer_ = context_.loop.After(kTimeForRankToExit, [this] { Expel(); });
  } else {
    AllowGrace();
  }
}

void Attempt::OnLine(const TrialSocket::Line& line) try {
  const int64_t connection = line.connection;
  std::visit(
      Overloaded{[&](HelloRequest /*hello*/) {
                   Reply(connection, Dump(launch_.description));
                 },
                 [&](ReportRequest&& report) {
                   if (verdict_) return Reply(connection, kStopAnswer);
                   if (stage_ == Stage::kSaving)
                     throw Error("it reported again in the middle of a save");
                   OnReport(connection, std::move(report));
                 },
                 [&](SavedRequest /*saved*/) {
                   if (verdict_) return Reply(connection, kStopAnswer);
                   if (stage_ != Stage::kSaving)
                     throw Error("it sent `saved`, but was not asked to save");
                   step_.connection = connection;
                   Store();
                 },
                 [&](ErrorRequest&& error) {
                   Announce(wire::Exited::FAILED, error.message);
                   Reply(connection, kExitAnswer);
                 },
                 [&](const PutRequest& put) { OnPut(connection, put); },
                 [&](const GetRequest& get) { OnGet(connection, get); },
                 [&](FinishRequest&& finish) {
                   OnFinish(connection, std::move(finish));
                 }},
      ParseRequest(line.text));
} catch (const Error& error) {
  Fail(error.what());
  Reply(line.connection, kStopAnswer);
  Expel();
}

void Attempt::OnReport(std::optional<int64_t> connection,
                       ReportRequest report) {
  wire::Message message = NewMessage();
  wire::Reported& result = *message.mutable_reported();
  step_ = {connection, report.offer, std::move(report.folder)};
  try {
    result = counter_.Count(std::move(report.metrics), start_.ask_at(),
                            SteadyTime(), WallTime());
  } catch (const Error& error) {
    Fail(error.what());
    return EndStep();
  }
  if (is_silent()) return EndStep();
  can_save_ |= report.offer == wire::Reported::ON_REQUEST ||
               report.offer == wire::Reported::FOLDER;
  const bool waits = result.waits() || start_.has_rank_info();
  const bool last = result.last() != wire::Reported::NOT_LAST;
  const bool save = (last || start_.has_rank_info()) && WantsSave(result);
  result.set_offer(report.offer);
  result.set_saves(save);
  context_.send(std::move(message), waits);
  if (waits) {
    stage_ = Stage::kAwaitingAnswer;
  } else {
    Proceed(save, last);
  }
}

bool Attempt::WantsSave(const wire::Reported& result) const {
  if (step_.offer != wire::Reported::ON_REQUEST)
    return step_.offer == wire::Reported::FOLDER;
  return counter_.SaveIsDue() || (result.last() != wire::Reported::NOT_LAST &&
                                  experiment_->save_at_end());
}

void Attempt::OnAnswer(const wire::Answer& answer) {
  if (stage_ != Stage::kAwaitingAnswer) return;
  SetAskAt(answer.ask_at());
  Proceed(answer.save(), answer.leave());
  Pump();
}

void Attempt::Proceed(bool save, bool leave) {
  const bool offers = step_.offer == wire::Reported::ON_REQUEST ||
                      step_.offer == wire::Reported::FOLDER;
  const bool has_a_say = !start_.has_rank_info() && !leave;
  save |= has_a_say && (WantsSave({}) || halting_);
  step_.leave = leave || (has_a_say && halting_ && offers);
  if (!save || !offers || verdict_) return EndStep();
  step_.staging = context_.transport.Staging(*experiment_);
  if (step_.offer == wire::Reported::FOLDER) return Store();
  try {
    MakeDirs(step_.staging);
  } catch (const SystemError&) {
    FailWith(std::current_exception());
    return EndStep();
  }
  stage_ = Stage::kSaving;
  active_at_ = SteadyTime();
  if (halting_) AllowGrace();
  Reply(std::exchange(step_.connection, std::nullopt),
        Dump({{"type", "save"}, {"dir", step_.staging.string()}}));
}

void Attempt::Store() {
  stage_ = Stage::kStoring;
  if (!expelled_) grace_timer_.reset();
  const auto sum = std::make_shared<TreeSum>();
  const int64_t index = start_.next_checkpoint();
  const Path folder =
      step_.folder.empty() ? Path() : workspace_->dir / step_.folder;
  const auto store = [this, sum, index, folder, staging = step_.staging,
                      trial_dir = workspace_->trial_dir,
                      shards = std::max(1, start_.rank_info().reporters()),
                      save_values = ValueSaver()](const std::stop_token& stop) {
    try {
      if (!folder.empty()) CopyHandedOver(folder, trial_dir, staging, stop);
      save_values(staging);
      *sum = context_.transport.Store(*experiment_, key_, index, shards,
                                      staging, stop);
    } catch (...) {
      RemoveTree(staging);
      throw;
    }
    RemoveTree(staging);
  };
  Run(store, [this, sum, index](const std::exception_ptr& error) {
    step_.staging.clear();
    if (error) {
      FailWith(error);
      return EndStep();
    }
    wire::Message message = NewMessage();
    wire::Checkpoint& saved = *message.mutable_saved();
    saved.set_trial(key_.trial());
    saved.set_index(index);
    *saved.mutable_position() = counter_.position();
    saved.set_bytes(sum->bytes);
    saved.set_digest(sum->digest);
    context_.send(std::move(message), true);
    start_.set_next_checkpoint(index + 1);
    counter_.OnSaved(SteadyTime());
    // A trial that trains on relies on the checkpoint; one that leaves need
    // not wait for it.
    stage_ = Stage::kAwaitingCommit;
  });
}

void Attempt::OnDurable() {
  if (stage_ != Stage::kAwaitingCommit) return;
  // A rank that was halted during the save has had no deadline so far.
  if (halting_) AllowGrace();
  EndStep();
  Pump();
}

void Attempt::EndStep() {
  stage_ = Stage::kTraining;
  if (step_.leave) Decide(wire::Exited::LEFT);
  const auto connection = std::exchange(step_.connection, std::nullopt);
  if (verdict_) {
    Reply(connection, kStopAnswer);
    // A program that is only read cannot be told.
    return connection ? AllowGrace() : Expel();
  }
  active_at_ = SteadyTime();
  counter_.StartStep(active_at_);
  Reply(connection, fmt::format(R"({{"type":"continue","iteration":{}}})",
                                counter_.position().iteration()));
}

void Attempt::OnFinish(int64_t connection, FinishRequest finish) {
  if (stage_ == Stage::kSaving) Fail("it ended in the middle of a save");
  if (!verdict_ && !finish.value.is_null()) {
    const std::string& metric = experiment_->metric();
    Json metrics =
        finish.value.is_object()
            ? finish.value
            : Json{{metric.empty() ? "value" : metric, finish.value}};
    metrics["done"] = true;
    wire::Message message = NewMessage();
    *message.mutable_reported() =
        counter_.Count(std::move(metrics), {}, SteadyTime(), WallTime());
    if (start_.has_rank_info())
      message.mutable_reported()->set_value_json(Dump(finish.value));
    context_.send(std::move(message), false);
  }
  Announce(wire::Exited::COMPLETED, "");
  const bool healthy =
      !expelled_ && (verdict_->exit() == wire::Exited::COMPLETED ||
                     verdict_->exit() == wire::Exited::LEFT);
  if (!finish.reuse || !experiment_->reuse_processes() || !healthy)
    return Reply(connection, kExitAnswer);
  process_->finished = connection;
  Conclude();
}

}  // namespace tune::internal
