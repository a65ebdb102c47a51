#include "loggers/service_feed.h"

#include <fmt/format.h>

#include <map>

#include "analysis/result_rows.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "files/layout.h"
#include "os/clock.h"

namespace tune::internal {

// Turns each batch of the record's entries into one update for each trial, and
// sends those. Lives on the follower's thread.
class ServiceFeed::Sender : public RecordListener {
 public:
  Sender(ServiceFeed& feed, RecordReader& reader, int64_t cursor)
      : feed_(feed),
        reader_(reader),
        rows_(reader),
        uuid_(reader.Note("uuid")),
        name_(reader.Note("settings")["name"]),
        service_(feed.logger_.connect(
            {.dir = reader.dir(),
             .stop = feed.stop_.get_token(),
             .on_answer = [&feed] { feed.answered_at_ = SteadyTime(); },
             .warn = [&feed](const std::string& text) { feed.Warn(text); }})) {
    constexpr int64_t kChunk = 4096;
    for (int64_t after = 0; after < cursor && !feed.stop_.stop_requested();
         after += kChunk) {
      reader.ReadEntries(after, std::min(cursor, after + kChunk),
                         RecordReader::Entries::kAll,
                         [&](int64_t /*id*/, Entry&& entry) { Apply(entry); });
      feed.answered_at_ = SteadyTime();
    }
  }

  void OnEntry(int64_t /*id*/, const Entry& entry) override {
    if (!Apply(entry)) return;
    const TrialId trial = *TrialOf(entry);
    TrialUpdate& update = updates_[trial];
    update.state = runs_[trial].state;
    if (const auto* result = std::get_if<Result>(&entry))
      update.rows.push_back(rows_.Row(*result));
  }

  void OnBatchEnd(const Progress& /*progress*/) override {
    for (auto& [trial, update] : std::exchange(updates_, {})) {
      AddRunDetails(trial, update);
      SendWithRetries(update);
    }
  }

  void OnEnd(const Progress& /*progress*/) override { service_->Finish(); }

 private:
  // What the service has been told of a trial.
  struct RunState {
    TrialUpdate::State state = TrialUpdate::State::kWaiting;
    int64_t last_step = 0;
  };

  // Returns whether the service must be told. It is not told of a step that is
  // repeated after a crash, as no service can forget the first, nor of the end
  // of a stopped trial's attempt, which comes after the trial's.
  bool Apply(const Entry& entry) {
    using enum TrialUpdate::State;
    const std::optional<TrialId> trial = TrialOf(entry);
    if (!trial || (feed_.only_ && *trial != feed_.only_->trial)) return false;
    RunState& run = runs_[*trial];
    const RunState before = run;
    std::visit(
        Overloaded{
            [&](const Result& result) {
              run.last_step = std::max(run.last_step, result.sequence);
            },
            [&](const AttemptStarted& /*started*/) { run.state = kRunning; },
            [&](const AttemptEnded& /*ended*/) {
              if (run.state == kRunning) run.state = kWaiting;
            },
            [&](const TrialEnded& ended) {
              run.state =
                  ended.cause == EndCause::kFailed ? kFailed : kFinished;
            },
            [](const auto& /*other*/) {}},
        entry);
    return run.state != before.state || run.last_step != before.last_step;
  }

  void AddRunDetails(TrialId trial, TrialUpdate& update) {
    update.run_id = uuid_ + '_' + TrialNumber(trial);
    update.name = name_ + '_' + TrialNumber(trial);
    update.started = update.ended = WallTime();
    const TrialSummary summary = *reader_.FindTrial(trial);
    update.first_config = *summary.config;
    if (summary.attempts == 0) return;
    const AttemptRow first = reader_.ReadAttempt(trial, 1);
    update.first_config = first.config;
    update.started = first.started;
    update.ended = reader_.ReadAttempt(trial, summary.attempts)
                       .ended.value_or(update.ended);
  }

  // Throws once it is time to give up, which leaves the cursor at this batch.
  void SendWithRetries(const TrialUpdate& update) {
    constexpr int kTriesWhenClosing = 3;
    constexpr double kShortestPause = 0.25;
    constexpr double kLongestPause = 30;
    double pause = kShortestPause;
    for (int tries_left = kTriesWhenClosing, failures = 1;; ++failures) {
      if (feed_.stop_.stop_requested()) throw Error("it is abandoned");
      try {
        return service_->Send(update);
      } catch (const std::exception& error) {
        if (feed_.stop_.stop_requested() ||
            (feed_.closing_ && --tries_left == 0))
          throw;
        // One failure may be no more than a stale connection.
        if (failures > 1) {
          feed_.Warn(fmt::format(
              "{}. Trials go on, and it catches up when it can{}", error.what(),
              feed_.only_ ? "" : ", in this run or the next"));
        }
      }
      const double until = SteadyTime() + pause;
      do {
        std::this_thread::sleep_for(
            std::chrono::duration<double>(kShortestPause));
      } while (SteadyTime() < until && !feed_.closing_);
      pause = std::min(2 * pause, kLongestPause);
    }
  }

  ServiceFeed& feed_;
  RecordReader& reader_;
  ResultRows rows_;
  const std::string uuid_;
  const std::string name_;
  const std::unique_ptr<Service> service_;
  std::map<TrialId, RunState> runs_;
  std::map<TrialId, TrialUpdate> updates_;
};

ServiceFeed::ServiceFeed(const Path& experiment, ServiceLogger logger,
                         std::function<void(const std::string&)> print,
                         std::optional<OneTrial> only)
    : logger_(std::move(logger)), print_(std::move(print)), only_(only) {
  Json note = RecordReader(experiment).Note(logger_.type);
  const int64_t cursor = only_ ? only_->after
                         : note["destination"] == logger_.destination
                             ? note["cursor"].get<int64_t>()
                             : 0;
  follower_ = std::make_unique<Follower>(
      experiment, cursor,
      [this, cursor](RecordReader& reader) {
        return std::make_unique<Sender>(*this, reader, only_ ? 0 : cursor);
      },
      [this](const std::string& error) {
        if (!stop_.stop_requested()) WarnOfGivingUp(error);
      });
}

ServiceFeed::~ServiceFeed() {
  closing_ = true;
  stop_.request_stop();
}

void ServiceFeed::Warn(const std::string& problem) {
  if (!warned_.exchange(true))
    print_(fmt::format("the {} logger: {}", logger_.type, problem));
}

void ServiceFeed::WarnOfGivingUp(const std::string& problem) {
  Warn(problem + (only_ ? ". It misses the rest of this run"
                        : ". The same command again catches up"));
}

void ServiceFeed::Notify(int64_t last_id, const Progress& progress,
                         bool is_last) {
  if (is_last) closing_ = true;
  follower_->Notify(last_id, progress, is_last);
}

void ServiceFeed::AwaitEnd(const std::function<bool()>& keep_waiting) {
  constexpr double kPoll = 0.1;
  constexpr double kNoticeable = 5;
  const double began = SteadyTime();
  bool announced = false;
  while (!follower_->AwaitEnd(kPoll) && keep_waiting()) {
    const double now = SteadyTime();
    if (now > std::max(began, answered_at_.load()) + logger_.wait_s) {
      return WarnOfGivingUp("no answer for " + FormatDuration(logger_.wait_s));
    }
    if (now > began + kNoticeable && !std::exchange(announced, true)) {
      print_(fmt::format("waiting for {} to catch up{}", logger_.type,
                         only_ ? "" : "; Ctrl-C leaves that to the next run"));
    }
  }
}

std::pair<std::string, Json> ServiceFeed::Note() const {
  return {
      logger_.type,
      {{"destination", logger_.destination}, {"cursor", follower_->cursor()}}};
}

}  // namespace tune::internal
