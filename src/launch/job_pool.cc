#include "launch/job_pool.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace tune::internal {
namespace {

// Managers give no codes that tell a wrong setting from a busy moment.
bool BlamesTheSettings(const std::string& message) {
  const std::string text = Lower(message);
  // These pass: a quota frees up, and a partition comes back from maintenance.
  if (text.find("exceeded quota") != std::string::npos ||
      text.find("inactive or drain") != std::string::npos) {
    return false;
  }
  return std::ranges::any_of(
      Strings{"invalid", "unrecognized", "could not start", "not available",
              "can not be satisfied", "forbidden", "not found", "unknown field",
              "badrequest", "unauthorized", "mutually exclusive",
              "incompatible", "ambiguous", "requires an argument",
              "allow an argument", "perjob", "permission denied",
              "not permitted"},
      [&](const std::string& sign) {
        return text.find(sign) != std::string::npos;
      });
}

}  // namespace

JobPoolReport JobPool::Step(const JobDemand& demand, double now) {
  JobPoolReport report;
  if (!demand.present.empty() && *demand.present.rbegin() > newest_joined_) {
    newest_joined_ = *demand.present.rbegin();
    pause_s_ = 0;
    last_error_.clear();
  }
  try {
    if (now >= retry_at_) {
      if (!has_taken_over_) TakeOver(now, report);
      for (const auto& [number, worker] : demand.set_aside) {
        if (jobs_.contains(number)) launcher_.AvoidMachineOf(number, worker);
      }
      for (const int number : demand.departed) Cancel(number);
      // Managers ask not to be polled often, so this slows while all is calm.
      double period_s = std::min((now - changed_at_) / 10, 30.0);
      for (const auto& [number, job] : jobs_) {
        if (job.grace_s > 0) period_s = std::min(period_s, job.grace_s / 4);
      }
      // The head should have the reason before it gives the worker up.
      if (demand.any_silent) period_s = std::min(period_s, 3.0);
      period_s = std::max(period_s, 1.0);
      if (!jobs_.empty() && now >= polled_at_ + period_s)
        Poll(demand, now, report);
    }
    if (now >= retry_at_) Adjust(demand, now);
  } catch (const std::exception& error) {
    const bool is_input = dynamic_cast<const InputError*>(&error) != nullptr;
    if (!any_accepted_ && (is_input || BlamesTheSettings(error.what())))
      report.fatal_error = error.what();
    BackOff(error.what(), now, report);
  }
  report.status = last_error_;
  for (const auto& [number, job] : jobs_) {
    if (report.status.empty() && !demand.present.contains(number))
      report.status = job.reason;
  }
  return report;
}

void JobPool::TakeOver(double now, JobPoolReport& report) {
  jobs_ = launcher_.TakeOver();
  std::set<int> inherited;
  for (const auto& [number, job] : std::map(jobs_)) {
    last_number_ = std::max(last_number_, number);
    changed_at_ = polled_at_ = now;
    if (job.stage < JobState::Stage::kFailed) {
      inherited.insert(number);
    } else {
      Cancel(number);
    }
  }
  report.inherited = std::move(inherited);
  has_taken_over_ = true;
}

void JobPool::Poll(const JobDemand& demand, double now, JobPoolReport& report) {
  constexpr int kMostFailedStarts = 3;
  polled_at_ = now;
  std::map<int, JobState> states = launcher_.Poll();
  std::string failure;
  for (const auto& [number, last_seen] : std::map(jobs_)) {
    const JobState& job = jobs_[number] = states[number];
    if (job.stage < JobState::Stage::kFailed) continue;
    if (demand.present.contains(number)) {
      report.ended[number] = job;
    } else if (job.stage == JobState::Stage::kFailed) {
      failure = "a worker ended before it had joined: " + job.reason;
    } else if (job.stage == JobState::Stage::kStuck) {
      failure = "a worker can never start: " + job.reason;
    }
    Cancel(number);
  }
  if (failure.empty()) return;
  if (newest_joined_ == 0 && demand.departed.empty() &&
      ++failed_starts_ >= kMostFailedStarts) {
    report.fatal_error = failure;
  }
  BackOff(failure, now, report);
}

void JobPool::Adjust(const JobDemand& demand, double now) {
  std::vector<int> starting;
  for (const auto& [number, job] : jobs_) {
    if (!demand.present.contains(number)) starting.push_back(number);
  }
  // One that is starting may join at any moment, and is let go once idle.
  for (; std::ssize(starting) > demand.wanted &&
         jobs_[starting.back()].stage == JobState::Stage::kWaiting &&
         polled_at_ > changed_at_;
       starting.pop_back()) {
    Cancel(starting.back());
  }
  // A few at a time, so that a change in demand is seen in between.
  constexpr int64_t kMostAtOnce = 4;
  for (int64_t more = std::min({demand.wanted - std::ssize(starting),
                                max_workers_ - std::ssize(jobs_), kMostAtOnce});
       demand.may_grow && more > 0; --more) {
    launcher_.Submit(++last_number_);
    jobs_[last_number_] = {JobState::Stage::kWaiting, "a worker is submitted"};
    any_accepted_ = true;
    changed_at_ = polled_at_ = now;
    last_error_.clear();
  }
}

void JobPool::Cancel(int number) {
  if (!jobs_.contains(number)) return;
  launcher_.Cancel(number);
  jobs_.erase(number);
}

void JobPool::BackOff(const std::string& reason, double now,
                      JobPoolReport& report) {
  pause_s_ = std::clamp(2 * pause_s_, 1.0, 120.0);
  retry_at_ = now + pause_s_;
  if (std::exchange(last_error_, reason) != reason &&
      report.fatal_error.empty())
    report.notices.push_back(reason + "; trying again");
}

}  // namespace tune::internal
