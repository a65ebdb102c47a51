#include "follow/callback_listener.h"

#include "analysis/queries.h"
#include "base/overloaded.h"
#include "files/layout.h"

namespace tune::internal {
namespace {

// Turns entries into calls of one Callback, on its follower's thread.
class CallbackListener : public RecordListener {
 public:
  CallbackListener(std::shared_ptr<Callback> callback, RecordReader& reader)
      : callback_(std::move(callback)), reader_(reader), rows_(reader) {
    Tell([&] { callback_->OnExperimentStart(reader_.dir()); });
  }

  void OnEntry(int64_t /*id*/, const Entry& entry) override {
    Tell([&] {
      std::visit(
          Overloaded{[&](const AttemptStarted& started) {
                       callback_->OnTrialStart(started.trial, *started.config);
                     },
                     [&](const Result& result) {
                       callback_->OnResult(result.trial, rows_.Row(result));
                     },
                     [&](const CheckpointSaved& saved) {
                       const CheckpointId id = saved.checkpoint.id;
                       callback_->OnCheckpoint(
                           id.trial, CheckpointDir(reader_.dir(), id));
                     },
                     [&](const TrialEnded& ended) {
                       callback_->OnTrialEnd(DescribeTrial(
                           reader_, rows_, *reader_.FindTrial(ended.trial),
                           true));
                     },
                     [](const auto& /*other*/) {}},
          entry);
    });
  }

  void OnBatchEnd(const Progress& progress) override {
    Tell([&] { callback_->OnProgress(progress); });
  }
  void OnEnd(const Progress& progress) override {
    Tell([&] { callback_->OnExperimentEnd(progress); });
  }

 private:
  static void Tell(const std::function<void()>& call) {
    CallUserCode("a callback", call);
  }

  std::shared_ptr<Callback> callback_;
  RecordReader& reader_;
  ResultRows rows_;
};

}  // namespace

std::unique_ptr<RecordListener> ListenerFor(std::shared_ptr<Callback> callback,
                                            RecordReader& reader) {
  return std::make_unique<CallbackListener>(std::move(callback), reader);
}

}  // namespace tune::internal
