// One HTML page that shows an experiment, or compares several.
#ifndef TUNE_DASHBOARD_DASHBOARD_H_
#define TUNE_DASHBOARD_DASHBOARD_H_

#include <string>
#include <vector>

#include "json/json.h"
#include "os/file.h"

namespace tune::internal {

// What the page shows of these experiments, thinned to a few megabytes. Its
// member "live" says whether one of them is running. page/data.js describes the
// data of one experiment, and page/compare.js that of several.
Json DashboardData(const std::vector<Path>& experiments);

// One HTML file that needs nothing else. If `reload_s` is above 0, the page
// reads its own file again that often, and shows the new data.
std::string DashboardPage(Json data, double reload_s);

// JSON that can stand inside a <script> element.
std::string DumpForPage(const Json& value);

}  // namespace tune::internal

#endif  // TUNE_DASHBOARD_DASHBOARD_H_
