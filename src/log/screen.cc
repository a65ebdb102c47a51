#include "log/screen.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/table.h"
#include "log/standard_error.h"

namespace tune::internal {
namespace {

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

winsize WindowSize() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 ||
      size.ws_col == 0)
    return {24, 80};
  return size;
}

}  // namespace

Screen::Screen(int panels) : is_terminal_(CanRedraw()), panel_count_(panels) {}

Screen::~Screen() { AwaitStderr(); }

int Screen::PanelHeight() const {
  return std::max(1, (WindowSize().ws_row - 1) / panel_count_);
}

void Screen::Say(const std::string& text) {
  const std::lock_guard lock(mutex_);
  Draw(Printable(text, true) + '\n');
}

void Screen::Show(int panel, Strings lines) {
  const std::lock_guard lock(mutex_);
  if (!is_terminal_ || panels_[panel] == lines) return;
  panels_[panel] = std::move(lines);
  Draw("");
}

void Screen::Draw(const std::string& above) {
  std::string out = drawn_ > 0 ? fmt::format("\r\x1b[{}A\x1b[J", drawn_) : "";
  out += above;
  drawn_ = 0;
  if (is_terminal_) {
    // A line that wrapped or scrolled away could not be drawn over.
    const winsize size = WindowSize();
    for (const auto& [panel, lines] : panels_) {
      for (size_t i = 0; i < lines.size() && drawn_ + 1 < size.ws_row;
           ++i, ++drawn_) {
        out +=
            Truncate(Printable(lines[i]), std::max(2, size.ws_col - 1)) + '\n';
      }
    }
  }
  WriteToStderr(out);
}

}  // namespace tune::internal
