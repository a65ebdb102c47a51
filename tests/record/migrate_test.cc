#include "record/migrate.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "os/private_dir.h"
#include "record/format.h"
#include "record/reader.h"
#include "record/writer.h"

namespace tune::internal {
namespace {

// Adds to the released record what it lacks: a Trainer's trial, and trials that
// ended in each of the ways that version 1 did not tell apart.
constexpr const char* kMoreOfVersion1 = R"(
INSERT INTO facts(id, time, kind, body) VALUES
  (96, 0, 'trial_created', '{"trial":4,"seed":1,"config":{"$task":{"function":"F","on_start":"G"},"x":1e-7}}'),
  (97, 0, 'attempt_started', '{"trial":4,"attempt":1,"node":"n","config":{"$task":{"function":"F"},"x":1e-7}}'),
  (98, 0, 'decided', '{"action":{"kind":"stop","trial":0}}'),
  (99, 0, 'trial_ended', '{"trial":0,"cause":"stopped","error":""}'),
  (100, 0, 'trial_ended', '{"trial":1,"cause":"stopped","error":""}'),
  (101, 0, 'trial_ended', '{"trial":2,"cause":"bound","error":""}'),
  (102, 0, 'trial_reopened', '{"trial":2}'),
  (103, 0, 'trial_ended', '{"trial":2,"cause":"failed","error":"it never reported the metric \"height\""}'),
  (104, 0, 'trial_ended', '{"trial":3,"cause":"failed","error":"it crashed"}'),
  (105, 0, 'trial_reopened', '{"trial":3}');
INSERT INTO trials VALUES(4, 'RUNNING', '{"$task":{"function":"F"},"x":1e-7}', 0, 1, NULL, 0, '');
INSERT INTO attempts(trial, attempt, node, config, from_sequence, from_time_s, started)
  VALUES(4, 1, 'n', '{"$task":{"function":"F"},"x":1e-7}', 0, 0, 0);
UPDATE trials SET status = 'TERMINATED' WHERE id < 2;
UPDATE trials SET status = 'ERROR' WHERE id = 2;
)";

class MigrateTest : public testing::Test {
 protected:
  MigrateTest() {
    std::filesystem::copy(TUNE_TEST_DATA "/format_1/stored/exp/experiment.db",
                          record_);
    Change(kMoreOfVersion1);
  }

  void Change(const char* sql) {
    Database(record_, Database::Access::kWrite).Script(sql);
  }

  template <typename T>
  std::vector<T> Facts() {
    std::vector<T> facts;
    RecordReader(dir_.path())
        .ReadFacts(95, INT64_MAX, [&](double /*time*/, Entry&& entry) {
          if (const T* fact = std::get_if<T>(&entry)) facts.push_back(*fact);
        });
    return facts;
  }

  void ExpectMigrated() {
    const Config config = {{"x", 1e-7}};
    const TrialCreated created = Facts<TrialCreated>().at(0);
    EXPECT_EQ(created.task, (TrainerTask{.function = "F", .on_start = "G"}));
    EXPECT_EQ(*created.config, config);
    EXPECT_EQ(*Facts<AttemptStarted>().at(0).config, config);
    EXPECT_TRUE(Facts<TrialEnded>().at(3).metric_missing);
    EXPECT_FALSE(Facts<TrialEnded>().at(4).metric_missing);
    RecordReader reader(dir_.path());
    EXPECT_EQ(*reader.FindTrial(4)->config, config);
    EXPECT_EQ(reader.ReadAttempt(4, 1).config, config);
    EXPECT_EQ(reader.FindTrial(0)->end, EndCause::kStopped);
    EXPECT_EQ(reader.FindTrial(1)->end, EndCause::kStoppedByUser);
    EXPECT_EQ(reader.FindTrial(2)->end, EndCause::kFailed);
    EXPECT_EQ(reader.FindTrial(3)->end, std::nullopt);
    EXPECT_EQ(reader.ReadNodes().at(0)["name"], "example");
  }

  static Strings ColumnsOf(const Path& record) {
    Database database(record, Database::Access::kRead);
    Strings columns;
    for (auto row = database.Query(
             "SELECT json_array(t.name, c.name, c.type, c.\"notnull\", "
             "c.dflt_value, c.pk) "
             "FROM sqlite_master t LEFT JOIN pragma_table_info(t.name) c ORDER "
             "BY t.name, c.cid");
         row.Next();) {
      columns.emplace_back(row.Text(0));
    }
    return columns;
  }

  PrivateDir dir_;
  const Path record_ = RecordPath(dir_.path());
};

TEST_F(MigrateTest, AReaderSeesThePresentFormatAndWritesNothing) {
  const std::string before = ReadFile(record_);
  ExpectMigrated();
  EXPECT_TRUE(ReadFile(record_) == before);
}

TEST_F(MigrateTest, AWriterLeavesTheTablesOfANewRecord) {
  { const RecordWriter writer(dir_.path()); }
  Database database(record_, Database::Access::kRead);
  EXPECT_FALSE(IsOutdated(database));
  ExpectMigrated();
  const PrivateDir fresh;
  RecordWriter::Create(fresh.path(), {});
  EXPECT_EQ(ColumnsOf(record_), ColumnsOf(RecordPath(fresh.path())));
}

TEST_F(MigrateTest, WithoutASchedulerOnlyAStopperCanHaveDecided) {
  Change(
      "UPDATE notes SET value = json_set(value, '$.scheduler.type', 'fifo') "
      "WHERE key = 'settings'");
  EXPECT_EQ(RecordReader(dir_.path()).FindTrial(0)->end,
            EndCause::kStoppedAtBound);
}

TEST_F(MigrateTest, AMigrationThatFailsAtItsLastStepChangesNothing) {
  Change("CREATE TABLE nodes(x)");
  EXPECT_THROW(RecordWriter{dir_.path()}, DatabaseError);
  Change("DROP TABLE nodes");
  Database database(record_, Database::Access::kRead);
  EXPECT_TRUE(IsOutdated(database));
  EXPECT_EQ(database.Integer(
                "SELECT count(*) FROM trials WHERE config LIKE '%$task%'"),
            1);
}

}  // namespace
}  // namespace tune::internal
