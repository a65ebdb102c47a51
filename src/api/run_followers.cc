#include "api/run_followers.h"

#include <algorithm>
#include <utility>

#include "follow/callback_listener.h"
#include "follow/history_files.h"

namespace tune::internal {

Loggers ReadRunLoggers(const Json& list, const LoggerContext& context,
                       const Loggers& trainers) {
  Json typed = Json::array();
  for (const Field& item : Field(list, "loggers").Items())
    typed.push_back(WithType(item.json()));
  Loggers own = ReadLoggers(Field(typed, "loggers"), context);
  std::erase_if(own.formats, [&](const MakeHistoryFormat& make) {
    return std::ranges::any_of(
        trainers.formats, [&](const MakeHistoryFormat& other) {
          return std::string(other()->FileName()) == make()->FileName();
        });
  });
  for (const ServiceLogger& logger : own.services) {
    if (!logger.connect) {
      throw InputError(
          "loggers: from_trials sets the workers' environment, so give it to "
          "the trainer, and not to one run");
    }
  }
  std::erase_if(own.services, [&](const ServiceLogger& logger) {
    return std::ranges::any_of(trainers.services,
                               [&](const ServiceLogger& other) {
                                 return other.type == logger.type &&
                                        other.destination == logger.destination;
                               });
  });
  return own;
}

RunFollowers::RunFollowers(
    const std::vector<std::shared_ptr<Callback>>& callbacks,
    const Loggers& loggers, const Setting& setting)
    : reader_(setting.dir) {
  const auto follow = [&](Follower::MakeListener make) {
    followers_.push_back(std::make_unique<Follower>(
        setting.dir, setting.first_id, std::move(make),
        [warn = setting.warn](const std::string& error) {
          warn(error + "; the run goes on without it");
        }));
  };
  for (const auto& callback : callbacks) {
    follow([callback](RecordReader& reader) {
      return ListenerFor(callback, reader);
    });
  }
  if (!loggers.formats.empty()) {
    follow([formats = loggers.formats, setting](RecordReader& reader) {
      return std::make_unique<HistoryFiles>(reader, formats, setting.first_id,
                                            setting.warn, setting.trial);
    });
  }
  for (const ServiceLogger& logger : loggers.services) {
    feeds_.push_back(std::make_unique<ServiceFeed>(
        setting.dir, logger, setting.warn,
        ServiceFeed::OneTrial{setting.trial,
                              setting.is_resumed ? 0 : setting.first_id}));
  }
}

void RunFollowers::Notify(const Progress& progress, bool is_last) {
  const int64_t last_id = reader_.LastId();
  for (const auto& follower : followers_)
    follower->Notify(last_id, progress, is_last);
  for (const auto& feed : feeds_) feed->Notify(last_id, progress, is_last);
}

void RunFollowers::Close(const Progress& progress,
                         const std::function<bool()>& patient) {
  constexpr double kPoll = 0.1;
  Notify(progress, true);
  for (const auto& follower : followers_) {
    while (!follower->AwaitEnd(kPoll) && patient()) {
    }
  }
  for (const auto& feed : feeds_) feed->AwaitEnd(patient);
}

}  // namespace tune::internal
