#include "worker/python_package.h"

#include <string_view>
#include <utility>

namespace tune::internal {
namespace {

constexpr std::string_view kPythonFinder =
#include "python_finder.inc"
    ;

constexpr std::pair<std::string_view, std::string_view> kPythonModules[] = {
#include "python_modules.inc"
};

}  // namespace

void WritePythonPackage(const Path& dir) {
  const Path package = dir / "bundled" / "tunectl";
  MakeDirs(package);
  for (const auto& [name, text] : kPythonModules)
    AppendToFile(package / name, text);
  AppendToFile(dir / "tunectl.py", kPythonFinder);
}

}  // namespace tune::internal
