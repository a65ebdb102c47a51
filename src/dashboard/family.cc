// Who copied whom in a population.
#include <algorithm>
#include <utility>

#include "dashboard/config_cells.h"
#include "dashboard/dashboard.h"
#include "dashboard/parts.h"
#include "model/lineage.h"

namespace tune::internal {
namespace {

Json CellsByName(const Json& config) {
  Json cells = Json::object();
  for (const auto& [name, value] : Flatten(config))
    cells[name] = CellOf(*value);
  return cells;
}

// The latest, as many as fit.
Json ExploitRows(const std::vector<Exploit>& exploits, bool with_configs,
                 Json& thinned) {
  constexpr size_t kMostExploits = 3000;
  constexpr size_t kExploitBytes = 400'000;
  Json::array_t rows;
  size_t bytes = 0;
  for (auto one = exploits.rbegin(); one != exploits.rend(); ++one) {
    if (rows.size() == kMostExploits || bytes > kExploitBytes) {
      thinned["exploits"] = rows.size();
      break;
    }
    Json row = {{"trial", one->trial},
                {"donor", one->donor},
                {"iteration", one->donor_iteration}};
    if (with_configs) {
      row["before"] = CellsByName(*one->donor_config);
      row["after"] = CellsByName(*one->config);
    }
    bytes += DumpForPage(row).size();
    rows.push_back(std::move(row));
  }
  std::ranges::reverse(rows);
  return rows;
}

}  // namespace

void AddFamily(const RankedRecord& record, Json& data) {
  const auto restarted = [](const TrialSummary& trial) {
    return trial.attempts > 1;
  };
  if (std::ranges::none_of(record.trials, restarted)) return;
  Lineage lineage;
  record.reader.ReadEntries(
      0, record.reader.LastId(), RecordReader::Entries::kAll,
      [&](int64_t /*id*/, Entry&& entry) { lineage.Add(entry); });
  if (lineage.exploits().empty()) return;
  Json& thinned = data["thinned"];
  data["exploits"] = ExploitRows(lineage.exploits(), false, thinned);
  data["ancestry"] = Json::array();
  if (data["best"].is_object()) {
    data["ancestry"] =
        ExploitRows(lineage.AncestryOf(data["best"]["id"]), true, thinned);
  }
}

}  // namespace tune::internal
