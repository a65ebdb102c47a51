// How an attempt ends: halts, time limits, crashes and failed commands.
#include "worker/attempt.h"

#include <array>

#include "attempt_fixture.h"
#include "base/random.h"

namespace tune::internal {
namespace {

class AttemptHalts : public AttemptTest {
 protected:
  AttemptHalts() { experiment_.set_known_to_save(true); }
};

TEST_F(AttemptHalts, WithoutASaveSigtermIsFollowedBySigkill) {
  Start();
  EXPECT_EQ(Halt(false), "SIGTERM");
  EXPECT_EQ(Halt(false), "");
  EXPECT_EQ(attempt_->deadline(), 3);
  EXPECT_EQ(After(100), "SIGKILL");
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptHalts, TheTrialSavesAtItsNextOfferAndLeaves) {
  Start();
  EXPECT_EQ(Halt(true), "");
  EXPECT_EQ(Line(R"({"type":"report","metrics":{}})"),
            "head: reported; trial: continue");
  EXPECT_EQ(Line(kReport), "head: reported; make folder; trial: save");
  Line(kSaved);
  EXPECT_EQ(Stored(), "head: saved; trial: stop");
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptHalts, ASecondHaltDoesNotLengthenTheGracePeriod) {
  Start();
  Halt(true);
  EXPECT_EQ(After(14), "");
  Halt(true);
  EXPECT_EQ(After(1), "SIGTERM");
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptHalts, TheSaveHasItsOwnGracePeriodAndStoringNeedsNone) {
  Start();
  Halt(true);
  After(14);
  Line(kReport);
  EXPECT_EQ(attempt_->deadline(), 29);
  Line(kSaved);
  EXPECT_EQ(After(1000), "");
  Stored();
  EXPECT_EQ(After(15), "SIGTERM");
}

TEST_F(AttemptHalts, ATrialThatHasShownNoWayToSaveGetsNoGrace) {
  experiment_.set_known_to_save(false);
  Start();
  EXPECT_EQ(Halt(true), "SIGTERM");
  Start();
  Line(kReport);
  EXPECT_EQ(Halt(true), "");
  start_.mutable_restore();
  Start();
  EXPECT_EQ(Halt(true), "");
}

TEST_F(AttemptHalts, AWaitingTrialSavesAtTheReportWhereItWaits) {
  AskAtEveryReport();
  Start();
  Line(kReport);
  Halt(true);
  EXPECT_EQ(Answer(false, false), "make folder; trial: save");
}

TEST_F(AttemptHalts, AWaitingTrialIsToldToStopAndNotSignalled) {
  AskAtEveryReport();
  Start();
  Line(kReport);
  EXPECT_EQ(Halt(false), "trial: stop");
  EXPECT_EQ(Answer(true, false), "");
}

TEST_F(AttemptHalts, ASaveThatIsUnderWayWillDo) {
  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  Line(kSaved);
  Stored();
  EXPECT_EQ(Halt(true), "trial: stop");
}

TEST_F(AttemptHalts, TransfersAreCancelledAndAwaited) {
  Create();
  EXPECT_EQ(Halt(true), "cancel");
  EXPECT_EQ(Failure(CommandFailure::Kind::kOther), "clean up");
  EXPECT_EQ(Outcome(), "LEFT");

  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  Line(kSaved);
  EXPECT_EQ(Halt(false), "cancel; SIGTERM");
  EXPECT_EQ(Exits(ProcessExit::Kind::kSigterm), "");
  EXPECT_EQ(Stored(), "head: saved; trial: stop");
}

TEST_F(AttemptHalts, NoProcessStartsAfterIt) {
  Create();
  Halt(false);
  attempt_->OnPrepared({});
  EXPECT_EQ(Commands(), "clean up");
  Create();
  attempt_->OnPrepared({});
  EXPECT_EQ(Halt(true), "acquire; clean up");
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptHalts, ASigtermJustBeforeItIsNoFailureAndCostsNoGracePeriod) {
  Start();
  EXPECT_EQ(Exits(ProcessExit::Kind::kSigterm), "");
  After(0.25);
  Halt(true);
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptHalts, ASigtermDuringItIsNoFailure) {
  Start();
  Halt(true);
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(Outcome(), "LEFT");
}

using AttemptLimits = AttemptTest;

TEST_F(AttemptLimits, TheTimeoutCountsEarlierAttemptsButNoWaitForTheHead) {
  experiment_.set_trial_timeout_s(10);
  start_.mutable_from()->set_time_total_s(6);
  AskAtEveryReport();
  Start();
  After(1);
  Line(kReport);
  EXPECT_EQ(After(100), "");
  wire::Message answer;
  answer.mutable_answer();
  attempt_->OnMessage(answer);
  After(2.5);
  EXPECT_EQ(After(0.5), "SIGTERM");
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(Outcome(),
            "FAILED: it timed out: it ran for longer than trial_timeout_s, "
            "10 s");
}

TEST_F(AttemptLimits, EachReportPutsOffTheStall) {
  experiment_.set_stall_timeout_s(5);
  Start();
  After(4);
  Line(kReport);
  EXPECT_EQ(attempt_->deadline(), 9);
  EXPECT_EQ(After(5), "SIGTERM");
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(Outcome(),
            "FAILED: it stalled: no report came within stall_timeout_s, 5 s");
}

TEST_F(AttemptLimits, WaitingForTheTunerIsNoStall) {
  experiment_.set_stall_timeout_s(5);
  AskAtEveryReport();
  Start();
  After(2);
  attempt_->SetRoom(false);
  EXPECT_EQ(After(100), "");
  attempt_->SetRoom(true);
  EXPECT_EQ(attempt_->deadline(), 105);
  Line(kReport);
  EXPECT_EQ(After(100), "");
  Answer(true, false);
  Line(kSaved);
  EXPECT_EQ(After(100), "");
  Stored();
  EXPECT_EQ(After(100), "");
  Durable();
  EXPECT_EQ(attempt_->deadline(), now_ + 5);
}

TEST_F(AttemptLimits, TooMuchMemoryIsKilledAtOnceEvenWhileItWaits) {
  AskAtEveryReport();
  Start();
  Line(kReport);
  attempt_->OnOverMemoryLimit("too much");
  EXPECT_EQ(Commands(), "SIGKILL; trial: stop");
  EXPECT_EQ(After(60), "");
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Outcome(), "FAILED: too much");
}

TEST_F(AttemptLimits, ASaveCanStall) {
  experiment_.set_stall_timeout_s(5);
  experiment_.set_save_every(1);
  Start();
  After(4);
  Line(kReport);
  EXPECT_EQ(After(4), "");
  EXPECT_EQ(After(1), "SIGTERM");
  EXPECT_EQ(Line(kSaved), "trial: stop");
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_THAT(Outcome(), testing::HasSubstr("its save did not end"));
}

TEST_F(AttemptLimits, AReportThatHasWaitedPrecedesTheDeadline) {
  experiment_.set_stall_timeout_s(5);
  Start();
  SetTime(60);
  EXPECT_EQ(Line(kReport), "head: reported; trial: continue");
  attempt_->OnDeadline();
  EXPECT_EQ(Commands(), "");
}

using AttemptCrashes = AttemptTest;

TEST_F(AttemptCrashes, TheErrorEndsWithTheLastOutput) {
  Start();
  EXPECT_EQ(Exits(ProcessExit::Kind::kOther), "release; check disk");
  attempt_->OnOutput(true, "out of memory\n");
  EXPECT_EQ(Commands(), "head: output");
  EXPECT_EQ(Outcome(),
            "FAILED: its process met its fate\n"
            "The end of its standard error:\nout of memory");
  EXPECT_FALSE(sent_.message.exited().announced());
}

TEST_F(AttemptCrashes, AThrownErrorStandsWhateverTheExit) {
  Start();
  EXPECT_EQ(Line(R"({"type":"error","message":"boom"})"), "trial: exit");
  EXPECT_EQ(After(18), "SIGTERM; SIGKILL");
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Outcome(), "FAILED: boom");
  EXPECT_TRUE(sent_.message.exited().announced());
}

TEST_F(AttemptCrashes, StatusZeroFailsInASaveOrInAPlugin) {
  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_THAT(Outcome(), testing::HasSubstr("in the middle of a save"));
  experiment_.set_kind(wire::Experiment::PLUGIN);
  Start();
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_THAT(Outcome(), testing::HasSubstr("before the trainable had ended"));
}

TEST_F(AttemptCrashes, ASigtermThatNoHaltFollowsIsAFailure) {
  Start();
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(After(0.5), "release; check disk");
  EXPECT_EQ(Outcome(), "FAILED: its process met its fate");
}

TEST_F(AttemptCrashes, AnInjectedKillIsAFailure) {
  Start();
  EXPECT_EQ(FromHead([](wire::Message& message) { message.mutable_kill(); }),
            "SIGKILL");
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Outcome(), "FAILED: its process met its fate");
}

TEST_F(AttemptCrashes, TheKindOfAFailedCommandSaysWhoIsToBlame) {
  using Kind = CommandFailure::Kind;
  for (const auto& [kind, exit] :
       {std::pair(Kind::kOther, "FAILED"),
        std::pair(Kind::kDamagedCheckpoint, "DAMAGED"),
        std::pair(Kind::kHeadStorage, "FATAL"),
        std::pair(Kind::kShortage, "FATAL")}) {
    Create();
    Failure(kind);
    EXPECT_EQ(Outcome(), std::string(exit) + ": it cannot be done");
  }
}

TEST_F(AttemptCrashes, AWorkersOwnFullDiskTakesTheBlameAndDrainsIt) {
  shares_heads_disk_ = false;
  Start();
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Failure(CommandFailure::Kind::kShortage), "drain");
  EXPECT_EQ(Outcome(), "LOST: it cannot be done");
}

// Events in any order that their contracts allow.
class AttemptAtRandom : public AttemptTest {
 protected:
  using Phase = Attempt::Phase;

  // Passes in the event that the phase waits for, or else nothing.
  std::string Complete(Random& random) {
    const Phase phase = attempt_->phase();
    const bool can_fail = phase == Phase::kPreparing ||
                          phase == Phase::kAwaitingProcess ||
                          phase == Phase::kStoring;
    if (can_fail && random.Below(10) == 0)
      return Failure(CommandFailure::Kind::kOther);
    if (phase == Phase::kPreparing) attempt_->OnPrepared({});
    if (phase == Phase::kAwaitingProcess) {
      attempt_->OnProcessAcquired(R"({"type":"trial"})", std::nullopt);
      is_alive_ = has_process_ = true;
    }
    if (phase == Phase::kStoring) return Stored();
    if (phase == Phase::kCleaningUp) attempt_->OnCleanedUp();
    return Commands();
  }

  std::string AnyLine(Random& random) {
    static constexpr std::array kLines = {
        kReport, kReport, kReport, kReportWithoutSave,
        kFinish, kSaved,  "{",     kFinishForReuse};
    if (!attempt_->wants_input()) return "";
    if (!is_alive_) {
      attempt_->OnInputEnded();
      return Commands();
    }
    ++unanswered_;
    const bool behaves = random.Below(5) > 0;
    if (!behaves) return Line(kLines.at(random.Below(kLines.size())));
    return Line(attempt_->phase() == Phase::kSaving ? kSaved : kReport);
  }

  std::string AnyEvent(Random& random) {
    const uint64_t choice = random.Below(40);
    if (choice < 12) return AnyLine(random);
    if (choice < 22) return Complete(random);
    if (choice < 28) return Answer(random.Below(2) == 0, random.Below(9) == 0);
    if (choice < 32) return Durable();
    if (choice < 35) return Go();
    if (choice < 38) return After(5 * random.Unit());
    if (choice == 38) return Halt(random.Below(4) > 0);
    if (!std::exchange(is_alive_, false)) return "";
    return Exits(static_cast<ProcessExit::Kind>(random.Below(3)));
  }

  void Check(const std::string& commands) {
    const auto has = [&](const char* word) {
      return commands.find(word) != std::string::npos;
    };
    if (has("trial: ")) --unanswered_;
    EXPECT_GE(unanswered_, 0);
    EXPECT_TRUE(has_process_ || !(has("trial: ") || has("SIG"))) << commands;
    if (has("release") || has("keep idle")) is_alive_ = has_process_ = false;
    was_killed_ |= has("SIGKILL");
    // A process that is told to go cannot stay for ever.
    if (is_alive_ && !was_killed_ &&
        (has("trial: stop") || has("trial: exit") || has("SIGTERM"))) {
      EXPECT_LT(attempt_->deadline(), kNoDeadline) << commands;
    }
  }

  bool has_process_ = false;
  bool is_alive_ = false;
  bool was_killed_ = false;
  int unanswered_ = 0;
};

TEST_F(AttemptAtRandom, ItEndsAndNeverLosesTrackOfItsProcess) {
  for (uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    start_.clear_rank_info();
    if (random.Below(2) == 0) BeRank(1, 1 + static_cast<int>(random.Below(2)));
    start_.mutable_ask_at()->set_sequence(
        static_cast<int64_t>(random.Below(5)));
    experiment_.set_save_every(static_cast<int64_t>(random.Below(3)));
    experiment_.set_stall_timeout_s(8 * static_cast<double>(random.Below(2)));
    experiment_.set_reuse_processes(true);
    was_killed_ = false;
    unanswered_ = 0;
    Create();
    for (int events = 0; attempt_->phase() != Phase::kOver; ++events) {
      ASSERT_LT(events, 5000);
      Check(AnyEvent(random));
    }
    EXPECT_TRUE(sent_.message.has_exited());
    EXPECT_FALSE(has_process_);
    EXPECT_EQ(attempt_->deadline(), kNoDeadline);
  }
}

}  // namespace
}  // namespace tune::internal
