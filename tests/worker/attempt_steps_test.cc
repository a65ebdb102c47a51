// An attempt's side of the trial protocol.
#include "attempt_fixture.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;

using AttemptReports = AttemptTest;

TEST_F(AttemptReports, APlainTrialRunsFromItsFilesToItsExit) {
  EXPECT_EQ(Create(), "prepare");
  attempt_->OnPrepared({});
  EXPECT_EQ(Commands(), "acquire");
  EXPECT_FALSE(attempt_->wants_input());
  attempt_->OnProcessAcquired(R"({"type":"trial"})", std::nullopt);
  attempt_->OnProcessStarted(42);
  EXPECT_EQ(Commands(), "head: started");
  EXPECT_EQ(sent_.message.started(), 42);
  EXPECT_EQ(Line(R"({"type":"hello","protocol":1})"), "trial: trial");
  EXPECT_EQ(attempt_->deadline(), kNoDeadline);
  EXPECT_EQ(Line(kReport), "head: reported; trial: continue");
  EXPECT_FALSE(sent_.urgent);
  EXPECT_EQ(Exits(ProcessExit::Kind::kSuccess), "release; clean up");
  EXPECT_EQ(Outcome(), "COMPLETED");
}

TEST_F(AttemptReports, WaitsForTheHeadFromItsHorizonOn) {
  start_.mutable_ask_at()->set_sequence(2);
  Start();
  EXPECT_EQ(Line(kReport), "head: reported; trial: continue");
  EXPECT_EQ(Line(kReport), "head: reported");
  EXPECT_TRUE(sent_.urgent && sent_.message.reported().waits());
  EXPECT_FALSE(attempt_->wants_input());
  EXPECT_EQ(Answer(false, false), "trial: continue");
  EXPECT_EQ(Parse(reply_.line)["iteration"], 2);
  EXPECT_EQ(Answer(false, true), "");
}

TEST_F(AttemptReports, TheHeadCanMoveTheHorizonWhileItTrains) {
  Start();
  FromHead([](wire::Message& message) { message.mutable_set_ask_at(); });
  EXPECT_EQ(Line(kReport), "head: reported");
}

TEST_F(AttemptReports, AStepsTimeLeavesOutTheWaitForAnAnswer) {
  AskAtEveryReport();
  Start();
  Line(kReport);
  After(100);
  Answer(false, false);
  After(2);
  Line(kReport);
  EXPECT_EQ(sent_.message.reported().time_this_iter_s(), 2);
  EXPECT_EQ(sent_.message.reported().timestamp(), 1102);
}

TEST_F(AttemptReports, AfterStopAnyExitCountsAsLeaving) {
  AskAtEveryReport();
  Start();
  Line(kReport);
  EXPECT_EQ(Answer(false, true), "trial: stop");
  EXPECT_EQ(Line(kReport), "trial: stop");
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptReports, AReturnedValueIsALastResult) {
  Start();
  EXPECT_EQ(Line(R"({"type":"finish","value":0.5})"),
            "head: reported; trial: exit");
  EXPECT_EQ(sent_.message.reported().objective(), 0.5);
  EXPECT_EQ(sent_.message.reported().last(), wire::Reported::DONE);
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_EQ(Outcome(), "COMPLETED");
  EXPECT_TRUE(sent_.message.exited().announced());
}

TEST_F(AttemptReports, PrintedResultsOutliveTheirProcess) {
  ReadLossFromOutput();
  Start();
  attempt_->OnOutput(false, "loss=3\nloss=2");
  attempt_->OnProcessEnded({});
  while (attempt_->TakePrintedResult()) {
  }
  EXPECT_EQ(Commands(), "head: output; head: reported; head: reported");
  EXPECT_EQ(sent_.message.reported().objective(), 2);
  attempt_->OnInputEnded();
  Commands();
  EXPECT_EQ(Outcome(), "COMPLETED");
}

TEST_F(AttemptReports, AProgramThatOnlyPrintsIsStoppedBySignal) {
  ReadLossFromOutput();
  AskAtEveryReport();
  Start();
  attempt_->OnOutput(false, "loss=3\nloss=2\n");
  attempt_->TakePrintedResult();
  Commands();
  EXPECT_EQ(Answer(false, true), "SIGTERM");
  EXPECT_FALSE(attempt_->TakePrintedResult());
}

using AttemptSaves = AttemptTest;

TEST_F(AttemptSaves, TrainsOnOnlyOnceTheCheckpointIsRecorded) {
  experiment_.set_save_every(2);
  start_.set_next_checkpoint(5);
  Start();
  for (const int64_t index : {5, 6}) {
    EXPECT_EQ(Line(kReport), "head: reported; trial: continue");
    EXPECT_EQ(Line(kReport), "head: reported; make folder; trial: save");
    EXPECT_EQ(Parse(reply_.line)["dir"], "/staging");
    EXPECT_EQ(Line(kSaved, 9), "store");
    EXPECT_EQ(store_.index, index);
    EXPECT_EQ(Durable(), "");
    EXPECT_EQ(Stored(), "head: saved");
    EXPECT_EQ(sent_.message.saved().index(), index);
    EXPECT_EQ(sent_.message.saved().digest(), "digest");
    EXPECT_EQ(Durable(), "trial: continue");
    EXPECT_EQ(reply_.connection, 9);
  }
  EXPECT_EQ(sent_.message.saved().position().iteration(), 4);
}

TEST_F(AttemptSaves, ASaveThatIsDueWaitsForAnOffer) {
  experiment_.set_save_every_s(10);
  Start();
  After(11);
  EXPECT_EQ(Line(R"({"type":"report","metrics":{}})"),
            "head: reported; trial: continue");
  EXPECT_EQ(Line(kReport), "head: reported; make folder; trial: save");
}

TEST_F(AttemptSaves, TheLastReportSavesAndLeavesWithoutWaiting) {
  experiment_.set_save_at_end(true);
  AskAtEveryReport();
  Start();
  EXPECT_EQ(
      Line(R"({"type":"report","metrics":{"done":true},"can_save":true})"),
      "head: reported; make folder; trial: save");
  EXPECT_TRUE(sent_.message.reported().saves());
  Line(kSaved);
  EXPECT_EQ(Stored(), "head: saved; trial: stop");
}

TEST_F(AttemptSaves, AFolderThatIsHandedOverIsAlwaysStored) {
  Start();
  EXPECT_EQ(Line(R"({"type":"report","metrics":{},"checkpoint":"out"})"),
            "head: reported; store");
  EXPECT_EQ(store_.handed_over, "out");
}

TEST_F(AttemptSaves, ATrialThatCannotSaveIsNotAskedTo) {
  AskAtEveryReport();
  Start();
  Line(kReportWithoutSave);
  EXPECT_EQ(Answer(true, false), "trial: continue");
}

TEST_F(AttemptSaves, ThePreprocessorTravelsFromCheckpointToCheckpoint) {
  experiment_.set_save_every(1);
  Start({.preprocessor = "[1]"});
  Line(R"({"type":"get","key":"preprocessor"})");
  EXPECT_EQ(reply_.line, R"({"type":"value","value":[1]})");
  Line(kReport);
  Line(kSaved);
  EXPECT_EQ(store_.preprocessor, "[1]");
}

TEST_F(AttemptSaves, AFailureToStoreStopsTheTrial) {
  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  Line(kSaved);
  EXPECT_EQ(Failure(CommandFailure::Kind::kHeadStorage), "trial: stop");
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_EQ(Outcome(), "FATAL: it cannot be done");
}

TEST_F(AttemptSaves, WithoutAFolderTheTrialIsStoppedAtItsReport) {
  experiment_.set_save_every(1);
  staging_fails_ = true;
  Start();
  EXPECT_EQ(Line(kReport), "head: reported; make folder");
  EXPECT_EQ(Failure(CommandFailure::Kind::kShortage), "trial: stop");
}

TEST_F(AttemptSaves, ATrialThatFinishesInASaveFailsAndCannotLinger) {
  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  EXPECT_EQ(Line(kFinish), "trial: exit");
  EXPECT_EQ(After(15), "SIGTERM");
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(Outcome(), "FAILED: it ended in the middle of a save");
}

using AttemptProtocol = AttemptTest;

TEST_F(AttemptProtocol, ABadLineFailsTheTrialAndNamesTheCause) {
  for (const auto& [line, cause] :
       {std::pair("{", "not JSON"), std::pair(kSaved, "not asked to save"),
        std::pair(R"({"type":"hello","protocol":99})", "upgrade tunectl"),
        std::pair(R"({"type":"finish","value":"x"})", "no number")}) {
    Start();
    EXPECT_EQ(Line(line), "trial: stop; SIGTERM");
    Exits(ProcessExit::Kind::kSigterm);
    EXPECT_THAT(Outcome(), HasSubstr(cause));
  }
}

TEST_F(AttemptProtocol, AReportInTheMiddleOfASaveFails) {
  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  EXPECT_EQ(Line(kReport), "trial: stop; SIGTERM");
  Exits(ProcessExit::Kind::kSigterm);
  EXPECT_EQ(Outcome(), "FAILED: it reported again in the middle of a save");
}

TEST_F(AttemptProtocol, AMetricThatIsNoNumberNeverReachesTheHead) {
  Start();
  EXPECT_EQ(Line(R"({"type":"report","metrics":{"loss":"low"}})"),
            "trial: stop");
  Exits(ProcessExit::Kind::kSuccess);
  EXPECT_THAT(Outcome(), HasSubstr("no number"));
}

using AttemptBackPressure = AttemptTest;

TEST_F(AttemptBackPressure, AFullBufferHoldsReportsAndOutputBack) {
  Start();
  attempt_->SetRoom(false);
  EXPECT_FALSE(attempt_->wants_input() || attempt_->wants_output());
  attempt_->SetRoom(true);
  EXPECT_TRUE(attempt_->wants_input() && attempt_->wants_output());
}

TEST_F(AttemptBackPressure, ItHoldsUpNeitherASaveNorAnExit) {
  experiment_.set_save_every(1);
  Start();
  Line(kReport);
  attempt_->SetRoom(false);
  EXPECT_EQ(Line(kSaved), "store");
  Halt(false);
  Stored();
  EXPECT_EQ(Exits(ProcessExit::Kind::kSigterm), "release; clean up");
}

TEST_F(AttemptBackPressure, OutputWaitsWhileManyPrintedResultsDo) {
  ReadLossFromOutput();
  Start();
  for (int line = 0; line < 1001; ++line) attempt_->OnOutput(false, "loss=1\n");
  EXPECT_FALSE(attempt_->wants_output());
  attempt_->TakePrintedResult();
  EXPECT_TRUE(attempt_->wants_output());
}

class AttemptReuse : public AttemptTest {
 protected:
  AttemptReuse() { experiment_.set_reuse_processes(true); }
};

TEST_F(AttemptReuse, AProcessThatHasFinishedIsLeftUnanswered) {
  Start();
  EXPECT_EQ(Line(kFinishForReuse), "keep idle; clean up");
  EXPECT_EQ(Outcome(), "COMPLETED");
}

TEST_F(AttemptReuse, TheNextTrialIsItsAnswer) {
  Create();
  attempt_->OnPrepared({});
  attempt_->OnProcessAcquired(R"({"type":"trial"})", 3);
  EXPECT_EQ(Commands(), "acquire; trial: trial");
  EXPECT_EQ(reply_.connection, 3);
}

TEST_F(AttemptReuse, AStoppedTrialsProcessIsKeptToo) {
  AskAtEveryReport();
  Start();
  Line(kReport);
  Answer(false, true);
  EXPECT_EQ(Line(kFinishForReuse), "keep idle; clean up");
  EXPECT_EQ(Outcome(), "LEFT");
}

TEST_F(AttemptReuse, NotAfterAnErrorOrASignalNorAgainstAnybodysWish) {
  Start();
  Line(R"({"type":"error","message":"boom"})");
  EXPECT_EQ(Line(kFinishForReuse), "trial: exit");
  Start();
  Halt(false);
  EXPECT_EQ(Line(kFinishForReuse), "trial: exit");
  Start();
  EXPECT_EQ(Line(kFinish), "trial: exit");
  experiment_.set_reuse_processes(false);
  Start();
  EXPECT_EQ(Line(kFinishForReuse), "trial: exit");
}

using AttemptRanks = AttemptTest;

TEST_F(AttemptRanks, NoProcessStartsBeforeTheGroupIsReady) {
  BeRank(0, 2);
  Create();
  EXPECT_EQ(Go(), "");
  Prepared prepared;
  prepared.rendezvous.set_port(4711);
  attempt_->OnPrepared(prepared);
  EXPECT_EQ(Commands(), "head: ready");
  EXPECT_EQ(sent_.message.ready().port(), 4711);
  EXPECT_EQ(Go(), "acquire");
}

TEST_F(AttemptRanks, ARankProposesASaveAndTheHeadDecides) {
  BeRank(1, 2);
  experiment_.set_save_every(1);
  Start({.preprocessor = "[1]"});
  EXPECT_EQ(Line(kReport), "head: reported");
  EXPECT_TRUE(sent_.message.reported().saves());
  EXPECT_EQ(Answer(false, false), "trial: continue");
  Line(kReport);
  EXPECT_EQ(Answer(true, false), "make folder; trial: save");
  Line(kSaved);
  EXPECT_EQ(store_.shards, 2);
  EXPECT_EQ(store_.preprocessor, std::nullopt);
}

TEST_F(AttemptRanks, ASilentRankRunsOnWithoutReportsOrStalls) {
  BeRank(1, 1);
  experiment_.set_stall_timeout_s(1);
  Start();
  EXPECT_EQ(Line(kReport), "trial: continue");
  EXPECT_EQ(Halt(true), "");
  EXPECT_EQ(attempt_->deadline(), kNoDeadline);
  EXPECT_EQ(Halt(false), "SIGTERM");
}

TEST_F(AttemptRanks, ADeathAtTheBarrierIsToldAtOnce) {
  BeRank(0, 2);
  Start();
  Line(kReport);
  Exits(ProcessExit::Kind::kOther);
  EXPECT_EQ(Outcome(), "FAILED: its process met its fate");
}

TEST_F(AttemptRanks, AHaltAtTheBarrierDoesNotWaitForLostPeers) {
  BeRank(0, 2);
  Start();
  Line(kReport);
  EXPECT_EQ(Halt(false), "trial: stop; SIGTERM");
  EXPECT_EQ(After(1), "SIGKILL");
}

TEST_F(AttemptRanks, ARankCannotLingerAfterItsError) {
  BeRank(0, 2);
  Start();
  Line(R"({"type":"error","message":"boom"})");
  EXPECT_EQ(After(0.5), "SIGTERM");
}

TEST_F(AttemptRanks, ARankHaltedDuringItsSaveWaitsForTheOtherShards) {
  BeRank(0, 2);
  Start();
  Line(kReport);
  Answer(true, false);
  Line(kSaved);
  Halt(true);
  EXPECT_EQ(Stored(), "head: saved");
  EXPECT_EQ(After(100), "");
  EXPECT_EQ(Durable(), "trial: continue");
  EXPECT_EQ(After(15), "SIGTERM");
}

TEST_F(AttemptRanks, ValuesPassBetweenRanksThroughTheHead) {
  BeRank(0, 2);
  Start();
  EXPECT_EQ(Line(R"({"type":"put","key":"a","value":1})"),
            "trial: done; head: shared");
  Line(R"({"type":"get","key":"b","wait":false})");
  EXPECT_EQ(reply_.line, R"({"type":"value","value":null})");
  EXPECT_EQ(Line(R"({"type":"get","key":"b"})", 4), "");
  FromHead([](wire::Message& message) {
    message.mutable_shared()->set_name("b");
    message.mutable_shared()->set_text("2");
  });
  EXPECT_EQ(reply_.connection, 4);
  EXPECT_EQ(reply_.line, R"({"type":"value","value":2})");
}

}  // namespace
}  // namespace tune::internal
