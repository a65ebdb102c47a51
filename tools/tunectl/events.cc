// The command that lists what happened in an experiment.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>

#include "analysis/queries.h"
#include "analysis/result_rows.h"
#include "analysis/timeline.h"
#include "base/table.h"
#include "os/signals.h"
#include "record/codec.h"
#include "tunectl/common.h"
#include "tunectl/listing.h"

namespace tune::internal {
namespace {

void ForEachEvent(const Arguments& arguments, std::optional<TrialId> trial,
                  const std::function<void(const Json&)>& take) {
  Timeline timeline;
  const auto describe = [&](double time, Entry&& entry) {
    const TimelineItem item = timeline.Describe(entry);
    if (trial && item.trial != trial) return;
    Json event = {
        {"time", time}, {"kind", KindOf(entry)}, {"message", item.message}};
    if (item.trial) event["trial_id"] = *item.trial;
    if (!item.error.empty())
      event["message"] = item.message + ": " + FirstLine(item.error);
    take(event);
  };
  // Ctrl-C ends the list properly, so that JSON stays valid.
  std::optional<SignalCounter> signals;
  if (arguments.follow) signals.emplace();
  for (int64_t after = 0;;) {
    bool goes_on = false;
    {
      // An idle reader would keep the head from folding its log in.
      RecordReader reader(arguments.dir);
      goes_on = arguments.follow && IsLive(reader);
      const int64_t through = reader.LastId();
      reader.ReadFacts(std::exchange(after, through), through, describe);
    }
    if (!goes_on || signals->count() > 0 || std::fflush(stdout) != 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

void PrintTableLine(const std::string& time, const std::string& kind,
                    const std::string& trial, const std::string& message) {
  PrintLines(
      {fmt::format("{:19}  {:18}  {:5}  {}", time, kind, trial, message)});
}

}  // namespace

int EventsCommand(const Arguments& arguments) {
  std::optional<TrialId> trial;
  {
    RecordReader reader(arguments.dir);
    // A live run may yet create the trial.
    trial = arguments.follow && IsLive(reader)
                ? TrialArgument(arguments)
                : ExistingTrial(reader, arguments);
  }
  const RowSource events = [&](const auto& take) {
    ForEachEvent(arguments, trial, take);
  };
  // The columns are fixed, so each row is printed as it comes.
  if (arguments.format == "json") {
    PrintRows(arguments.format, {}, events);
  } else if (arguments.format == "csv") {
    const Strings columns = {"time", "kind", "trial_id", "message"};
    PrintCsvLine({columns.begin(), columns.end()});
    events([&](const Json& event) { PrintCsvLine(CellsFor(columns, event)); });
  } else {
    PrintTableLine("time", "kind", "trial", "message");
    events([](const Json& event) {
      std::string message = event["message"];
      std::ranges::replace(message, '\n', ' ');
      PrintTableLine(FormatDate(event["time"]), event["kind"],
                     DisplayValue(event.value("trial_id", Json())), message);
    });
  }
  return 0;
}

}  // namespace tune::internal
