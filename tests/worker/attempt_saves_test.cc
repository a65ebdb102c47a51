// The saves that nobody has asked for: automatic ones, on Ctrl-C, and at the
// end.
#include <string>

#include "attempt_fixture.h"

namespace tune::internal {
namespace {

constexpr const char* kGoesOn = "head: reported; trial: continue";
constexpr const char* kIsToldToSave =
    "head: reported; make folder; trial: save";

class AutomaticSaves : public AttemptTest {
 protected:
  AutomaticSaves() { experiment_.set_saves_automatically(true); }

  std::string ReportAfter(double seconds) {
    After(seconds);
    return Line(kReport);
  }
  // Spends a third each on writing, storing and recording.
  wire::Checkpoint::Occasion Save(double seconds) {
    After(seconds / 3);
    Line(kSaved);
    After(seconds / 3);
    Stored();
    After(seconds / 3);
    Durable();
    return sent_.message.saved().occasion();
  }
};

TEST_F(AutomaticSaves, ComeEveryTenMinutesOfTraining) {
  Start();
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ReportAfter(599), kGoesOn);
    EXPECT_EQ(ReportAfter(1), kIsToldToSave);
    EXPECT_EQ(Save(3), wire::Checkpoint::AUTOMATIC);
  }
}

TEST_F(AutomaticSaves, TakeAtMostTwoPercentOfTheTime) {
  Start();
  ReportAfter(600);
  Save(30);
  EXPECT_EQ(ReportAfter(1499), kGoesOn);
  EXPECT_EQ(ReportAfter(1), kIsToldToSave);
  Save(3);
  EXPECT_EQ(ReportAfter(600), kIsToldToSave);
}

TEST_F(AutomaticSaves, GiveWayToASaveThatIsAskedFor) {
  AskAtEveryReport();
  Start();
  ReportAfter(700);
  Answer(true, false);
  EXPECT_EQ(Save(3), wire::Checkpoint::REGULAR);
  ReportAfter(599);
  EXPECT_EQ(Answer(false, false), "trial: continue");
  ReportAfter(1);
  EXPECT_EQ(Answer(false, true), "trial: stop");
}

TEST_F(AutomaticSaves, LeaveOtherKindsOfTrialAsTheyAre) {
  Start();
  After(700);
  EXPECT_EQ(Line(kReportWithoutSave), kGoesOn);
  Line(R"({"type":"report","metrics":{},"checkpoint":"out"})");
  Stored();
  EXPECT_EQ(sent_.message.saved().occasion(), wire::Checkpoint::REGULAR);
}

class PatientHalt : public AttemptTest {
 protected:
  std::string HaltPatiently() {
    attempt_->Halt(true, true);
    return Commands();
  }
};

TEST_F(PatientHalt, WaitsForTheStepAndTheSaveButNotForTheExit) {
  Start();
  EXPECT_EQ(HaltPatiently(), "");
  EXPECT_EQ(After(1e5), "");
  EXPECT_EQ(Line(kReport), kIsToldToSave);
  EXPECT_EQ(After(1e5), "");
  Line(kSaved);
  EXPECT_EQ(Stored(), "head: saved; trial: stop");
  EXPECT_EQ(After(15), "SIGTERM");
}

TEST_F(PatientHalt, YieldsToTheDeadlineOfADrainBeforeOrAfterIt) {
  experiment_.set_known_to_save(true);
  Start();
  HaltPatiently();
  After(100);
  Halt(true);
  EXPECT_EQ(attempt_->deadline(), 115);
  Start();
  Halt(true);
  HaltPatiently();
  EXPECT_EQ(attempt_->deadline(), 15);
}

class FinalSaves : public AutomaticSaves {
 protected:
  static constexpr const char* kEnding = R"({"type":"ending"})";

  FinalSaves() { experiment_.set_save_at_end(true); }

  // Leaves a trial that has written the checkpoint of its only step.
  void StartAndWrite() {
    Start();
    Line(kReport);
    EXPECT_EQ(Parse(reply_.line)["save_at_end"], true);
    EXPECT_EQ(Line(kEnding), "make folder; trial: save");
    EXPECT_EQ(Line(kSaved), "trial: done");
  }
};

TEST_F(FinalSaves, AreStoredOnlyOnceTheTrialHasEndedWell) {
  StartAndWrite();
  EXPECT_EQ(Exits(ProcessExit::Kind::kSuccess), "release; store");
  EXPECT_EQ(Stored(), "head: saved; clean up");
  EXPECT_EQ(sent_.message.saved().position().sequence(), 1);
  EXPECT_EQ(Outcome(), "COMPLETED");
  StartAndWrite();
  EXPECT_EQ(Exits(ProcessExit::Kind::kOther), "release; check disk");
}

TEST_F(FinalSaves, GoWithTheLastResultThatHasTheMetric) {
  experiment_.set_reuse_processes(true);
  StartAndWrite();
  EXPECT_EQ(Line(R"({"type":"finish","value":2,"reuse":true})"),
            "head: reported; keep idle; store");
  EXPECT_TRUE(sent_.message.reported().saves());
  Stored();
  EXPECT_EQ(sent_.message.saved().position().sequence(), 2);
  StartAndWrite();
  EXPECT_EQ(Line(R"({"type":"finish","value":{"other":2},"reuse":true})"),
            "keep idle; store");
  EXPECT_EQ(Stored(), "head: saved; head: reported; clean up");
}

TEST_F(FinalSaves, ThatFailOnlyWarn) {
  StartAndWrite();
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_EQ(Failure(CommandFailure::Kind::kOther), "head: warning; clean up");
  EXPECT_EQ(Outcome(), "COMPLETED");
  Start();
  Line(kReport);
  staging_fails_ = true;
  Line(kEnding);
  EXPECT_EQ(Failure(CommandFailure::Kind::kOther),
            "head: warning; trial: done");
  EXPECT_EQ(Exits(ProcessExit::Kind::kSuccess), "release; clean up");
  EXPECT_EQ(Outcome(), "COMPLETED");
}

TEST_F(FinalSaves, DoNotRepeatAnAutomaticOne) {
  Start();
  ReportAfter(600);
  Save(3);
  EXPECT_EQ(Line(kEnding), "trial: done");
  EXPECT_EQ(Exits(ProcessExit::Kind::kSuccess), "release; clean up");
}

TEST_F(FinalSaves, AreDroppedIfTheTrialReportsOn) {
  StartAndWrite();
  Line(kReport);
  EXPECT_EQ(Exits(ProcessExit::Kind::kSuccess),
            "release; head: warning; clean up");
  EXPECT_EQ(sent_.message.warning().kind(), wire::TrialWarning::ENDED_UNSAVED);
}

}  // namespace
}  // namespace tune::internal
