#include "log/screen.h"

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
  if (!is_terminal_) return WriteToStderr(above);
  std::string out;
  // Line by line: tmux takes an erase from the top corner to the end for
  // `clear`, and keeps what the screen held in its scrollback.
  for (; drawn_ > 0; --drawn_) out += "\r\x1b[A\x1b[K";
  out += above;
  // A line that wrapped or scrolled away could not be drawn over.
  const winsize size = WindowSize();
  std::string shown;
  for (const auto& [panel, lines] : panels_) {
    for (size_t i = 0; i < lines.size() && drawn_ + 1 < size.ws_row;
         ++i, ++drawn_) {
      shown +=
          Truncate(Printable(lines[i]), std::max(2, size.ws_col - 1)) + '\n';
    }
  }
  // Wrapping is off meanwhile, as some characters take two columns.
  if (!shown.empty()) out += "\x1b[?7l" + shown + "\x1b[?7h";
  WriteToStderr(out);
}

}  // namespace tune::internal
