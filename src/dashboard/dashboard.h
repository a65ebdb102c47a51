#ifndef TUNE_DASHBOARD_DASHBOARD_H_
#define TUNE_DASHBOARD_DASHBOARD_H_

#include <string>

#include "record/reader.h"

namespace tune::internal {

// What the page shows, thinned to a few megabytes. page/data.js describes it.
Json DashboardData(RecordReader& reader);

// One HTML file that needs nothing else. If `reload_s` is above 0, the page
// loads itself again after that time.
std::string DashboardPage(Json data, double reload_s);

// JSON that can stand inside a <script> element.
std::string DumpForPage(const Json& value);

}  // namespace tune::internal

#endif  // TUNE_DASHBOARD_DASHBOARD_H_
