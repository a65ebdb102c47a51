// Standard error may be a pipe that nobody reads, or a stopped terminal. So it
// is written on a thread of its own, and holds up no other. Thread-safe.
#ifndef TUNE_LOG_STANDARD_ERROR_H_
#define TUNE_LOG_STANDARD_ERROR_H_

#include <cstddef>
#include <string_view>

namespace tune::internal {

// Queues the text and returns at once. While a megabyte is waiting, further
// text is dropped, and a line says so once there is room.
void WriteToStderr(std::string_view text);

// Waits until at most `backlog` bytes are unwritten. Once a signal has asked
// this process to end, it gives up if nothing has moved for a second.
void AwaitStderr(size_t backlog = 0);

}  // namespace tune::internal

#endif  // TUNE_LOG_STANDARD_ERROR_H_
