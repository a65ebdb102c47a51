#ifndef TUNE_DASHBOARD_CONFIG_CELLS_H_
#define TUNE_DASHBOARD_CONFIG_CELLS_H_

#include <map>
#include <vector>

#include "base/text.h"
#include "model/types.h"

namespace tune::internal {

// A value for the page, as JSON text: JavaScript would take 1.0 for 1, and
// round a large integer. Of a very long value it gives {"cut": its start}.
Json CellOf(const Json& value);

// Splits configs into what they share and what varies, so that the page holds
// each name once and can still put every config together again.
class ConfigCells {
 public:
  explicit ConfigCells(const std::vector<ConfigPtr>& configs);

  // [{path, constant?}], where `path` lists keys and `constant` is a cell.
  const Json& parameters() const { return parameters_; }
  // False if there are too many parameters to hold them all.
  bool is_whole() const { return is_whole_; }
  // A cell for each parameter that is no constant; null if the config lacks it.
  Json CellsOf(const Json& config) const;

 private:
  Json parameters_ = Json::array();
  bool is_whole_ = true;
  std::map<Strings, size_t> places_;  // Of those that vary, among the cells.
};

}  // namespace tune::internal

#endif  // TUNE_DASHBOARD_CONFIG_CELLS_H_
