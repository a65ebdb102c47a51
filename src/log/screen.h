#ifndef TUNE_LOG_SCREEN_H_
#define TUNE_LOG_SCREEN_H_

#include <map>
#include <mutex>
#include <string>

#include "base/text.h"

namespace tune::internal {

// Standard error: lines that scroll, above panels that are redrawn in place on
// a terminal. Control characters in either are spelled out. Thread-safe, and
// no method blocks.
class Screen {
 public:
  explicit Screen(int panels = 1);
  // Waits until all is written, as AwaitStderr does.
  ~Screen();

  bool is_terminal() const { return is_terminal_; }
  // How many lines a panel may have.
  int PanelHeight() const;

  void Say(const std::string& text);
  // Only on a terminal. No lines remove the panel.
  void Show(int panel, Strings lines);

 private:
  void Draw(const std::string& above);

  const bool is_terminal_;
  const int panel_count_;
  std::mutex mutex_;
  std::map<int, Strings> panels_;
  int drawn_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_LOG_SCREEN_H_
