#include "tunectl/caveats.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "base/table.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

constexpr const char* kNoneMeets = "no trial meets the outcome constraints";

std::string WhyFallback(bool has_repeats, bool has_constraints) {
  if (has_repeats) {
    return fmt::format(
        "no config {}has finished enough repeats",
        has_constraints ? "that meets the outcome constraints " : "");
  }
  return fmt::format(
      "every trial {} failed or was cut early by the scheduler",
      has_constraints ? "that meets the outcome constraints" : "with a result");
}

std::string MeanWithError(double mean, std::optional<double> error) {
  return DisplayValue(mean) + (error ? " +- " + DisplayValue(*error) : "");
}

}  // namespace

void WarnOfMakeshiftWinner(const Best& best, const std::string& what) {
  if (!best.broken_constraints.empty()) {
    Note(fmt::format("warning: {}, so {} the nearest; trial {} breaks {}",
                     kNoneMeets, what, best.id, Join(best.broken_constraints)));
  } else if (best.fallback) {
    Note(fmt::format(
        "warning: {}, so {} the best of those",
        WhyFallback(best.mean.has_value(), !best.outcomes.is_null()), what));
  }
}

std::vector<Strings> EvidenceRows(const Best& best) {
  std::vector<Strings> rows;
  if (best.mean && best.repeats > 0) {
    rows.push_back(
        {"mean", fmt::format("{} over {}",
                             MeanWithError(*best.mean, best.standard_error),
                             Count(best.repeats, "repeat"))});
  }
  if (!best.outcomes.is_null())
    rows.push_back({"outcomes", Dump(best.outcomes)});
  if (!best.broken_constraints.empty())
    rows.push_back({"breaks", Join(best.broken_constraints)});
  return rows;
}

Strings DescribeRivals(const Best& best) {
  constexpr size_t kMostShown = 10;
  const std::span<const Rival> rivals = best.indistinguishable;
  if (rivals.empty()) return {};
  std::vector<Strings> rows = {{"trial", "mean", "repeats", "config"}};
  for (const Rival& rival : rivals.first(std::min(rivals.size(), kMostShown))) {
    rows.push_back({std::to_string(rival.id),
                    MeanWithError(rival.mean, rival.standard_error),
                    std::to_string(rival.repeats), Dump(rival.config)});
  }
  Strings lines = {
      "", Count(std::ssize(rivals), "config") + " cannot be told from it:"};
  for (std::string& line : AlignColumns(rows)) lines.push_back(std::move(line));
  if (rivals.size() > kMostShown)
    lines.emplace_back("... `--format json` lists all");
  return lines;
}

std::string DescribeLeader(const Json& best) {
  std::string text = fmt::format("trial {} with {}", Dump(best["id"]),
                                 DisplayValue(best["value"]));
  if (const int repeats = best.value("repeats", 0); repeats > 1)
    text += fmt::format(", the mean of {} repeats", repeats);
  if (!best.value("meets_constraints", true)) return text + "; " + kNoneMeets;
  if (best.contains("fallback"))
    return text + "; " +
           WhyFallback(best.contains("repeats"),
                       best.contains("meets_constraints"));
  return text;
}

}  // namespace tune::internal
