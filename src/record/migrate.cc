#include "record/migrate.h"

#include <fmt/format.h>

#include <array>

#include "record/format.h"

namespace tune::internal {
namespace {

constexpr const char* kFromVersion1 = R"(
-- A Trainer's task was in the config, under "$task".
UPDATE facts SET body = json_set(body, '$.task', json_extract(body, '$.config."$task"'))
  WHERE kind = 'trial_created' AND json_type(body, '$.config."$task"') = 'object';
UPDATE facts SET body = json_remove(body, '$.config."$task"')
  WHERE kind IN ('trial_created', 'attempt_started')
    AND json_type(body, '$.config."$task"') = 'object';
UPDATE trials SET config = json_remove(config, '$."$task"')
  WHERE json_type(config, '$."$task"') = 'object';
UPDATE attempts SET config = json_remove(config, '$."$task"')
  WHERE json_type(config, '$."$task"') = 'object';

-- A missing metric was told only by version 1's wording of the error.
UPDATE facts SET body = json_set(body, '$.metric_missing', json('true'))
  WHERE kind = 'trial_ended' AND json_extract(body, '$.error') GLOB 'it never reported the metric*';

-- "stopped" also stood for the user, who leaves no decision, and for stoppers,
-- which can be told from the scheduler only if that is fifo.
UPDATE facts SET body = json_set(body, '$.cause', 'stopped_by_user')
  WHERE kind = 'trial_ended' AND json_extract(body, '$.cause') = 'stopped'
    AND json_extract(body, '$.trial') NOT IN (
      SELECT json_extract(body, '$.action.trial') FROM facts
        WHERE kind = 'decided' AND json_extract(body, '$.action.kind') = 'stop');
UPDATE facts SET body = json_set(body, '$.cause', 'stopped_at_bound')
  WHERE kind = 'trial_ended' AND json_extract(body, '$.cause') = 'stopped'
    AND (SELECT json_extract(value, '$.scheduler.type') FROM notes WHERE key = 'settings') = 'fifo';

ALTER TABLE trials ADD COLUMN cause TEXT NOT NULL DEFAULT '';
UPDATE trials SET cause = newest.cause
  FROM (SELECT json_extract(body, '$.trial') AS trial, json_extract(body, '$.cause') AS cause, max(id)
          FROM facts WHERE kind = 'trial_ended' GROUP BY 1) AS newest
  WHERE trials.id = newest.trial AND status IN ('TERMINATED', 'ERROR');

ALTER TABLE trials ADD COLUMN seed INTEGER NOT NULL DEFAULT 0;
UPDATE trials SET seed = json_extract(body, '$.seed') FROM facts
  WHERE kind = 'trial_created' AND trials.id = json_extract(body, '$.trial');

-- Up to here, a whole number that a program got as "16" may be stored as 16.0.
INSERT INTO notes SELECT 'last_fact_of_version_1', coalesce(max(id), 0) FROM facts;

ALTER TABLE trials ADD COLUMN standing TEXT NOT NULL DEFAULT '';

ALTER TABLE attempts ADD COLUMN cpu_s REAL;
ALTER TABLE attempts ADD COLUMN peak_memory INTEGER;
ALTER TABLE attempts ADD COLUMN peak_gpu_memory INTEGER;

-- The nodes were part of the live status.
CREATE TABLE nodes(id INTEGER PRIMARY KEY, status TEXT NOT NULL);
INSERT INTO nodes SELECT node.key, node.value FROM notes, json_each(notes.value, '$.nodes') AS node
  WHERE notes.key = 'live';
)";

// The step at index i takes version i + 1 to the next.
constexpr std::array kSteps = {kFromVersion1};
static_assert(kSteps.size() + 1 == kFormatVersion);

}  // namespace

bool IsOutdated(Database& database) {
  return database.Integer("PRAGMA user_version") < kFormatVersion;
}

void Migrate(Database& database) {
  if (!IsOutdated(database)) return;
  Database::Transaction transaction(database);
  for (int64_t version = database.Integer("PRAGMA user_version");
       version < kFormatVersion; ++version) {
    database.Script(kSteps.at(version - 1));
  }
  database.Script(
      fmt::format("PRAGMA user_version = {}", kFormatVersion).c_str());
  transaction.Commit();
}

}  // namespace tune::internal
