#ifndef TUNE_WORKER_TRIAL_SOCKET_H_
#define TUNE_WORKER_TRIAL_SOCKET_H_

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "os/event_loop.h"

namespace tune::internal {

// The listening socket of one trial process, as lines to take and to answer.
// Nothing more is read from a connection while a line of it waits to be taken,
// so memory stays bounded. For the worker's loop only.
class TrialSocket {
 public:
  static constexpr size_t kLongestLine = 1 << 20;

  struct Line {
    int64_t connection = 0;
    std::string text;  // Longer than kLongestLine if it was cut short.
  };

  // `on_input` is called when Take may have a line. It must not destroy this.
  TrialSocket(EventLoop& loop, Path path, std::function<void()> on_input);
  TrialSocket(const TrialSocket&) = delete;
  TrialSocket& operator=(const TrialSocket&) = delete;
  ~TrialSocket();

  const Path& path() const { return path_; }
  std::optional<Line> Take();
  // Once for each line that was taken. `answer` has no line end.
  void Reply(int64_t connection, std::string_view answer);
  // Reads what has arrived without waiting for the loop. False if nothing had.
  bool Poll();

 private:
  enum class Interest { kNone, kRead, kWrite };
  struct Connection {
    Fd fd;
    std::string in;
    std::string out;
    bool at_end = false;
    int unanswered = 0;
    Interest interest = Interest::kNone;
    EventLoop::Subscription watch;

    bool has_line() const;
  };

  void Accept();
  static bool Read(Connection& connection);
  static void Write(Connection& connection);
  // Watches what the connection now needs, or closes it.
  void UpdateWatch(int64_t id);

  EventLoop& loop_;
  Path path_;
  std::function<void()> on_input_;
  Fd listener_;
  EventLoop::Subscription listener_watch_;
  std::map<int64_t, Connection> connections_;
  int64_t next_id_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_TRIAL_SOCKET_H_
