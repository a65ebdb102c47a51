// The head's log, for a program that links tunectl.
#ifndef TUNE_LOG_H_
#define TUNE_LOG_H_

#include <functional>
#include <string_view>

namespace tune {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Gets each line of every level, led by its experiment's name and without a
// line end. It is called from several threads, one call at a time for each
// experiment. What it throws is ignored.
using LogSink = std::function<void(LogLevel level, std::string_view line)>;

}  // namespace tune

#endif  // TUNE_LOG_H_
