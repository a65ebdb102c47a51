// The command that shows which trials copied which.
#include "model/lineage.h"

#include "analysis/best.h"
#include "analysis/queries.h"
#include "base/table.h"
#include "tunectl/common.h"
#include "tunectl/listing.h"

namespace tune::internal {
namespace {

// Such as "lr 0.01 -> 0.012, optimizer/kind adam -> sgd".
std::string DescribeMutation(const Exploit& exploit) {
  Strings changes;
  for (const auto& [path, value] : Flatten(*exploit.config)) {
    const Json* before = FindPath(*exploit.donor_config, path);
    if (before != nullptr && *before == *value) continue;
    changes.push_back(
        Printable(path) + " " +
        (before == nullptr ? "" : DisplayValue(*before) + " -> ") +
        DisplayValue(*value));
  }
  return changes.empty() ? "none" : Join(changes);
}

void PrintExploits(const std::string& format,
                   const std::vector<Exploit>& exploits) {
  Strings columns = {"trial_id", "iteration", "donor_id", "donor_iteration"};
  if (format != "table") {
    PrintRows(format, columns, [&](const auto& take) {
      for (const Exploit& exploit : exploits) {
        take({{"trial_id", exploit.trial},
              {"iteration", exploit.iteration},
              {"donor_id", exploit.donor},
              {"donor_iteration", exploit.donor_iteration},
              {"donor_config", *exploit.donor_config},
              {"config", *exploit.config}});
      }
    });
    return;
  }
  if (exploits.empty()) {
    Note("no exploits");
    return;
  }
  columns.emplace_back("changes");
  std::vector<Strings> rows = {columns};
  for (const Exploit& exploit : exploits) {
    rows.push_back(
        {std::to_string(exploit.trial), std::to_string(exploit.iteration),
         std::to_string(exploit.donor), std::to_string(exploit.donor_iteration),
         DescribeMutation(exploit)});
  }
  PrintLines(AlignColumns(rows));
}

}  // namespace

int LineageCommand(const Arguments& arguments) {
  RecordReader reader(arguments.dir);
  std::optional<TrialId> trial = ExistingTrial(reader, arguments);
  if (arguments.policy && !trial) trial = FindBest(reader, {}).id;
  Lineage lineage;
  reader.ReadEntries(
      0, reader.LastId(), RecordReader::Entries::kAll,
      [&](int64_t /*id*/, Entry&& entry) { lineage.Add(entry); });
  if (arguments.policy) {
    Print(lineage.PolicyOf(*trial));
  } else {
    PrintExploits(arguments.format,
                  trial ? lineage.AncestryOf(*trial) : lineage.exploits());
  }
  return 0;
}

}  // namespace tune::internal
