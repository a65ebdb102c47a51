#include "loggers/service_feed.h"

#include <fmt/format.h>

#include <map>

#include "analysis/result_rows.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "files/layout.h"
#include "os/clock.h"

namespace tune::internal {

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
             .advance = [&feed] { feed.answered_at_ = SteadyTime(); },
             .warn = [&feed](const std::string& text) { feed.Warn(text); }})) {
    constexpr int64_t kChunk = 4096;
    for (int64_t after = 0; after < cursor && !feed.stop_.stop_requested();
         after += kChunk) {
      reader.ReadEntries(after, std::min(cursor, after + kChunk),
                         RecordReader::Entries::kAll,
                         [&](int64_t /*id*/, Entry&& entry) { Follow(entry); });
      feed.answered_at_ = SteadyTime();
    }
  }

  void OnEntry(int64_t /*id*/, const Entry& entry) override {
    if (!Follow(entry)) return;
    const TrialId trial = *TrialOf(entry);
    TrialUpdate& update = news_[trial];
    update.state = tracks_[trial].state;
    if (const auto* result = std::get_if<Result>(&entry))
      update.rows.push_back(rows_.Row(*result));
  }

  void OnBatchEnd(const Progress& /*progress*/) override {
    for (auto& [trial, update] : std::exchange(news_, {})) {
      Identify(trial, update);
      Deliver(update);
    }
  }

  void OnEnd(const Progress& /*progress*/) override { service_->Finish(); }

 private:
  struct Track {
    TrialUpdate::State state = TrialUpdate::State::kWaiting;
    int64_t last_step = 0;
  };

  // True if the entry is news. A step that is repeated after a crash is none,
  // as no service can forget the first. Nor is the end of a stopped trial's
  // attempt, which comes after the trial's.
  bool Follow(const Entry& entry) {
    using enum TrialUpdate::State;
    const std::optional<TrialId> trial = TrialOf(entry);
    if (!trial) return false;
    Track& track = tracks_[*trial];
    const Track before = track;
    std::visit(
        Overloaded{
            [&](const Result& result) {
              track.last_step = std::max(track.last_step, result.sequence);
            },
            [&](const AttemptStarted& /*started*/) { track.state = kRunning; },
            [&](const AttemptEnded& /*ended*/) {
              if (track.state == kRunning) track.state = kWaiting;
            },
            [&](const TrialEnded& ended) {
              track.state =
                  ended.cause == EndCause::kFailed ? kFailed : kFinished;
            },
            [](const auto& /*other*/) {}},
        entry);
    return track.state != before.state || track.last_step != before.last_step;
  }

  void Identify(TrialId trial, TrialUpdate& update) {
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
  void Deliver(const TrialUpdate& update) {
    constexpr int kLastChances = 3;
    constexpr double kShortestPause = 0.25;
    constexpr double kLongestPause = 30;
    double pause = kShortestPause;
    for (int chances = kLastChances, failures = 1;; ++failures) {
      if (feed_.stop_.stop_requested()) throw Error("it is abandoned");
      try {
        return service_->Send(update);
      } catch (const std::exception& error) {
        if (feed_.stop_.stop_requested() || (feed_.closing_ && --chances == 0))
          throw;
        // One failure may be no more than a stale connection.
        if (failures > 1) {
          feed_.Warn(fmt::format(
              "{}. Trials go on, and it catches up when it can, in this run or "
              "the next",
              error.what()));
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
  std::map<TrialId, Track> tracks_;
  std::map<TrialId, TrialUpdate> news_;
};

ServiceFeed::ServiceFeed(const Path& experiment, ServiceLogger logger,
                         std::function<void(const std::string&)> say)
    : logger_(std::move(logger)), say_(std::move(say)) {
  Json note = RecordReader(experiment).Note(logger_.type);
  const int64_t cursor = note["destination"] == logger_.destination
                             ? note["cursor"].get<int64_t>()
                             : 0;
  follower_ = std::make_unique<Follower>(
      experiment, cursor,
      [this, cursor](RecordReader& reader) {
        return std::make_unique<Sender>(*this, reader, cursor);
      },
      [this](const std::string& error) {
        if (!stop_.stop_requested())
          Warn(error + ". The same command again catches up");
      });
}

ServiceFeed::~ServiceFeed() {
  closing_ = true;
  stop_.request_stop();
}

void ServiceFeed::Warn(const std::string& problem) {
  if (!warned_.exchange(true))
    say_(fmt::format("the {} logger: {}", logger_.type, problem));
}

void ServiceFeed::Notify(int64_t last_id, const Progress& progress,
                         bool is_last) {
  if (is_last) closing_ = true;
  follower_->Notify(last_id, progress, is_last);
}

void ServiceFeed::AwaitEnd(const std::function<bool()>& patient) {
  constexpr double kPoll = 0.1;
  constexpr double kNoticeable = 5;
  const double began = SteadyTime();
  bool announced = false;
  while (!follower_->AwaitEnd(kPoll) && patient()) {
    const double now = SteadyTime();
    if (now > std::max(began, answered_at_.load()) + logger_.wait_s) {
      return Warn(
          fmt::format("no answer for {}. The same command again catches up",
                      FormatDuration(logger_.wait_s)));
    }
    if (now > began + kNoticeable && !std::exchange(announced, true)) {
      say_(fmt::format(
          "waiting for {} to catch up; Ctrl-C leaves that to the next run",
          logger_.type));
    }
  }
}

std::pair<std::string, Json> ServiceFeed::Note() const {
  return {
      logger_.type,
      {{"destination", logger_.destination}, {"cursor", follower_->cursor()}}};
}

}  // namespace tune::internal
