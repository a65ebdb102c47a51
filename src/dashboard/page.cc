#include <map>

#include "dashboard/dashboard.h"

namespace tune::internal {
namespace {

constexpr std::string_view kPageHtml =
#include "page_html.inc"
    ;
constexpr std::string_view kPageStyle =
#include "page_style.inc"
    ;
constexpr std::string_view kChartLibrary =
#include "page_chart_library.inc"
    ;
constexpr std::string_view kPageScripts =
#include "page_scripts.inc"
    ;

}  // namespace

std::string DumpForPage(const Json& value) {
  std::string text;
  for (const char letter : Dump(value)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

std::string DashboardPage(Json data, double reload_s) {
  data["reload_s"] = reload_s;
  const std::string json = DumpForPage(data);
  const std::map<std::string_view, std::string_view> parts = {
      {"style", kPageStyle},
      {"data", json},
      {"library", kChartLibrary},
      {"scripts", kPageScripts}};
  // The template names each part between two "@".
  std::string page;
  std::string_view rest = kPageHtml;
  for (size_t open = 0; (open = rest.find('@')) != std::string_view::npos;) {
    const size_t close = rest.find('@', open + 1);
    page.append(rest.substr(0, open))
        .append(parts.at(rest.substr(open + 1, close - open - 1)));
    rest.remove_prefix(close + 1);
  }
  return page.append(rest);
}

}  // namespace tune::internal
