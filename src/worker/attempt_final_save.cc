// The checkpoint of a trial whose code ends without having reported `done`.
#include <string>
#include <utility>

#include "worker/attempt.h"

namespace tune::internal {
namespace {

constexpr const char* kDoneLine = R"({"type":"done"})";

}  // namespace

bool Attempt::SavesAtEnd() const {
  return experiment_->save_at_end() && !is_silent() &&
         step_.offer == wire::Reported::ON_REQUEST &&
         step_.save != wire::Checkpoint::REGULAR;
}

void Attempt::OnEnding(ConnectionId connection, const EndingRequest& ending) {
  // An automatic checkpoint of this step will do, unless a returned value makes
  // one more result, which needs its own. Ranks must all decide alike.
  const bool is_saved = step_.save && (!ending.returns || is_rank());
  if (!takes_reports() || !SavesAtEnd() || is_saved || final_save_)
    return Reply(connection, kDoneLine);
  final_save_ = {counter_.position()};
  step_.connection = connection;
  stall_time_.Reset(now_);
  if (is_halting()) AllowTimeToSave();
  commands_.emplace_back(MakeStagingFolder{});
}

void Attempt::OnFinalSaveWritten(ConnectionId connection,
                                 const SavedRequest& saved) {
  if (saved.error) {
    Warn(wire::TrialWarning::FINAL_SAVE_FAILED, *saved.error);
    final_save_failed_ = true;
    final_save_.reset();
  } else {
    final_save_->is_written = true;
  }
  stall_time_.Reset(now_);
  // A halted script needs only to exit now.
  if (is_halting()) StartGracePeriod();
  Reply(connection, kDoneLine);
}

// `best` names the checkpoint that was saved with the winning result.
void Attempt::ReportReturnedValue(wire::Message result) {
  if (final_save_ && final_save_->is_written) {
    if (!result.reported().has_objective() && !experiment_->metric().empty()) {
      final_save_->held_result = std::move(result);
      return;
    }
    final_save_->position = counter_.position();
    result.mutable_reported()->set_saves(true);
  }
  Send(std::move(result), false);
}

void Attempt::StoreFinalSave() {
  if (outcome_.exit() != wire::Exited::COMPLETED) return EndFinalSave();
  if (final_save_ && final_save_->is_written) {
    phase_ = Phase::kStoringFinal;
    commands_.emplace_back(NextStore({}));
    return;
  }
  const bool is_unsaved = (SavesAtEnd() && !step_.save) ||
                          (experiment_->save_at_end() && has_only_offered_);
  if (is_unsaved && !final_save_failed_)
    Warn(wire::TrialWarning::ENDED_UNSAVED);
  EndFinalSave();
}

void Attempt::EndFinalSave() {
  if (final_save_ && final_save_->held_result)
    Send(std::move(*final_save_->held_result), false);
  final_save_.reset();
  phase_ = Phase::kCleaningUp;
  commands_.emplace_back(CleanUp{outcome_.exit() == wire::Exited::FAILED});
}

}  // namespace tune::internal
