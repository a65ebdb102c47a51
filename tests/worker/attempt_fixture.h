#ifndef TUNE_TESTS_WORKER_ATTEMPT_FIXTURE_H_
#define TUNE_TESTS_WORKER_ATTEMPT_FIXTURE_H_

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/overloaded.h"
#include "worker/attempt.h"

namespace tune::internal {

// Drives an Attempt on fake time. Each event returns the commands that it has
// caused, in words: "head: reported; trial: continue".
class AttemptTest : public testing::Test {
 protected:
  static constexpr const char* kReport =
      R"({"type":"report","metrics":{"loss":1},"can_save":true})";
  static constexpr const char* kReportWithoutSave =
      R"({"type":"report","metrics":{"loss":1},"can_save":false})";
  static constexpr const char* kSaved = R"({"type":"saved"})";
  static constexpr const char* kFinish = R"({"type":"finish"})";
  static constexpr const char* kFinishForReuse =
      R"({"type":"finish","reuse":true})";

  AttemptTest() {
    experiment_.set_metric("loss");
    experiment_.set_grace_s(15);
    start_.mutable_ask_at()->set_sequence(std::numeric_limits<int64_t>::max());
  }

  // These change the setting, so they come before Create or Start.
  void AskAtEveryReport() { start_.mutable_ask_at()->set_sequence(0); }
  void BeRank(int rank, int reporters) {
    key_.set_rank(rank);
    start_.mutable_rank_info()->set_world_size(2);
    start_.mutable_rank_info()->set_reporters(reporters);
  }
  void ReadLossFromOutput() {
    wire::NamedText& pattern = *experiment_.add_stdout_metrics();
    pattern.set_name("loss");
    pattern.set_text(R"(loss=(\S+))");
  }

  std::string Create() {
    attempt_.emplace(std::make_shared<const wire::Experiment>(experiment_),
                     key_, start_, shares_heads_disk_);
    attempt_->SetTime(now_ = 0, 1000);
    return Commands();
  }
  // Leaves it training, at time 0.
  void Start(Prepared prepared = {}) {
    Create();
    attempt_->OnPrepared(std::move(prepared));
    if (start_.has_rank_info()) Go();
    attempt_->OnProcessAcquired(R"({"type":"trial"})", std::nullopt);
    Commands();
  }

  std::string Line(const std::string& line, ConnectionId connection = 0) {
    EXPECT_TRUE(attempt_->wants_input());
    attempt_->OnLine(connection, line);
    return Commands();
  }
  std::string Stored() {
    attempt_->OnStored("digest", 7);
    return Commands();
  }
  std::string Failure(CommandFailure::Kind kind) {
    attempt_->OnFailure({kind, "it cannot be done"});
    return Commands();
  }
  // The process ends, with no input left unread.
  std::string Exits(ProcessExit::Kind kind) {
    attempt_->OnProcessEnded({kind, "met its fate"});
    if (attempt_->wants_input()) attempt_->OnInputEnded();
    return Commands();
  }
  // Lets so much time pass, and acts on deadlines as they come.
  std::string After(double seconds) {
    const double end = now_ + seconds;
    while (attempt_->deadline() <= end) {
      SetTime(std::max(now_, attempt_->deadline()));
      attempt_->OnDeadline();
    }
    SetTime(end);
    return Commands();
  }
  void SetTime(double now) { attempt_->SetTime(now_ = now, 1000 + now); }

  template <typename Fill>
  std::string FromHead(Fill fill) {
    wire::Message message;
    fill(message);
    attempt_->OnMessage(message);
    return Commands();
  }
  std::string Go() {
    return FromHead([](wire::Message& message) { message.mutable_go(); });
  }
  std::string Durable() {
    return FromHead([](wire::Message& message) { message.mutable_durable(); });
  }
  std::string Answer(bool save, bool leave) {
    return FromHead([&](wire::Message& message) {
      message.mutable_answer()->set_save(save);
      message.mutable_answer()->set_leave(leave);
    });
  }
  std::string Halt(bool save) {
    return FromHead([&](wire::Message& message) {
      message.mutable_halt()->set_save(save);
    });
  }

  // Ends the clean-up, and returns such as "FAILED: why" or "LEFT".
  std::string Outcome() {
    EXPECT_EQ(attempt_->phase(), Attempt::Phase::kCleaningUp);
    EXPECT_EQ(attempt_->deadline(), kNoDeadline);
    attempt_->OnCleanedUp();
    EXPECT_EQ(Commands(), "head: exited");
    EXPECT_EQ(attempt_->phase(), Attempt::Phase::kOver);
    const wire::Exited& exited = sent_.message.exited();
    return wire::Exited::Exit_Name(exited.exit()) +
           (exited.error().empty() ? "" : ": " + exited.error());
  }

  std::string Commands() {
    std::vector<std::string> words;
    while (auto command = attempt_->TakeCommand())
      words.push_back(Describe(*command));
    return fmt::format("{}", fmt::join(words, "; "));
  }

  wire::Experiment experiment_;
  wire::AttemptKey key_;
  wire::Start start_;
  bool shares_heads_disk_ = true;
  bool staging_fails_ = false;  // The test then passes in the failure.
  std::optional<Attempt> attempt_;
  double now_ = 0;
  // The last command of each of these kinds.
  SendToHead sent_;
  ReplyToTrial reply_;
  StoreCheckpoint store_;

 private:
  std::string Describe(const AttemptCommand& command) {
    using Words = std::string;
    return std::visit(
        Overloaded{[&](const SendToHead& send) -> Words {
                     sent_ = send;
                     return "head: " +
                            wire::Message::descriptor()
                                ->FindFieldByNumber(send.message.what_case())
                                ->name();
                   },
                   [&](const ReplyToTrial& reply) -> Words {
                     reply_ = reply;
                     return "trial: " +
                            Parse(reply.line).at("type").get<Words>();
                   },
                   [](PrepareFiles) -> Words { return "prepare"; },
                   [](const AcquireProcess&) -> Words { return "acquire"; },
                   [](SignalProcess signal) -> Words {
                     return signal.signal == SignalProcess::Signal::kTerm
                                ? "SIGTERM"
                                : "SIGKILL";
                   },
                   [&](MakeStagingFolder) -> Words {
                     if (!staging_fails_) attempt_->OnStagingFolder("/staging");
                     return "make folder";
                   },
                   [&](const StoreCheckpoint& store) -> Words {
                     store_ = store;
                     return "store";
                   },
                   [](CancelTransfer) -> Words { return "cancel"; },
                   [](ReleaseProcess release) -> Words {
                     return release.idle_on ? "keep idle" : "release";
                   },
                   [](CleanUp clean_up) -> Words {
                     return clean_up.check_disk ? "check disk" : "clean up";
                   },
                   [](const DrainWorker&) -> Words { return "drain"; }},
        command);
  }
};

}  // namespace tune::internal

#endif  // TUNE_TESTS_WORKER_ATTEMPT_FIXTURE_H_
