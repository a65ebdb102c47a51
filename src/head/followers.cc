#include "head/followers.h"

#include <utility>

#include "files/params.h"
#include "follow/callback_listener.h"
#include "follow/event_log.h"
#include "follow/history_files.h"
#include "os/machine.h"
#include "os/this_process.h"

namespace tune::internal {

// The history files are not synced, so a new boot may find any of them short.
Followers::Followers(const CheckedExperiment& experiment, Screen& screen,
                     Log& log, const Setting& setting)
    : history_valid_for_(
          Json::array({BootId(), experiment.loggers.formats.size(),
                       experiment.spec.stored.value("loggers", Json())})) {
  const auto follow = [&](int64_t after, Follower::MakeListener make,
                          Follower::OnError on_error) {
    followers_.push_back(std::make_unique<Follower>(
        experiment.spec.dir, after, std::move(make), std::move(on_error)));
  };
  const auto carry_on = [warn = setting.warn](const std::string& error) {
    warn(error + "; the run goes on without it");
  };
  const Json& note = setting.history_note;
  const bool files_are_whole =
      note.is_object() && note["valid_for"] == history_valid_for_;
  if (!files_are_whole) RestoreParamsFiles(experiment.spec.dir);
  follow(
      files_are_whole ? note["cursor"].get<int64_t>() : 0,
      [&experiment, first_id = setting.first_id,
       warn = setting.warn](RecordReader& reader) {
        YieldToOtherThreads();
        return std::make_unique<HistoryFiles>(
            reader, experiment.loggers.formats, first_id, warn);
      },
      [this, fail = setting.fail](const std::string& error) {
        error_ = error;
        fail(error);
      });
  follow(
      setting.first_id,
      [&screen, console = setting.console](RecordReader& reader) {
        YieldToOtherThreads();
        return std::make_unique<Console>(reader, screen, console);
      },
      carry_on);
  console_ = followers_.back().get();
  follow(
      setting.first_id,
      [&log](RecordReader& /*reader*/) {
        YieldToOtherThreads();
        return std::make_unique<EventLog>(log);
      },
      carry_on);
  for (const auto& callback : experiment.callbacks) {
    follow(
        setting.first_id,
        [callback](RecordReader& reader) {
          return ListenerFor(callback, reader);
        },
        carry_on);
  }
  for (const ServiceLogger& logger : experiment.loggers.services) {
    if (!logger.connect) continue;
    feeds_.push_back(std::make_unique<ServiceFeed>(experiment.spec.dir, logger,
                                                   setting.warn));
  }
}

void Followers::Notify(int64_t last_id, const Progress& progress,
                       bool is_last) {
  for (const auto& follower : followers_)
    follower->Notify(last_id, progress, is_last);
  for (const auto& feed : feeds_) feed->Notify(last_id, progress, is_last);
}

std::map<std::string, Json> Followers::Notes() const {
  std::map<std::string, Json> notes;
  notes["views"] = {{"cursor", followers_.front()->cursor()},
                    {"valid_for", history_valid_for_}};
  for (const auto& feed : feeds_) notes.insert(feed->Note());
  return notes;
}

std::map<std::string, Json> Followers::Close(
    const std::function<bool()>& patient) {
  constexpr double kPoll = 0.1;
  // Even a user who has given up is told which steps that loses.
  constexpr double kTimeForLastLines = 1;
  console_->AwaitEnd(kTimeForLastLines);
  for (const auto& follower : followers_) {
    while (!follower->AwaitEnd(kPoll) && patient()) {
    }
  }
  for (const auto& feed : feeds_) feed->AwaitEnd(patient);
  std::map<std::string, Json> notes = Notes();
  followers_.clear();
  feeds_.clear();
  return notes;
}

}  // namespace tune::internal
