#include "os/kept_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

namespace tune::internal {

KeptProcess::KeptProcess(EventLoop& loop, const ProgramLine& line,
                         const Setting& setting, Handlers handlers)
    : loop_(loop),
      handlers_(std::move(handlers)),
      program_(line.arguments.at(0)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw SystemError("make", "a socket");
  }
  control_ = Fd(ends[0]);
  const Fd keepers_end(ends[1]);
  const Fd nothing = OpenFile("/dev/null", O_RDONLY);
  std::array<Pipe, 2> output;
  std::vector<std::string> arguments = {setting.keeper, line.dir};
  arguments.insert(arguments.end(), line.arguments.begin(),
                   line.arguments.end());
  keeper_ = Spawn(
      arguments, line.environment,
      {setting.input < 0 ? nothing.get() : setting.input,
       setting.shares_output ? STDOUT_FILENO : output[0].write.get(),
       setting.shares_output ? STDERR_FILENO : output[1].write.get(),
       keepers_end.get(), setting.lock < 0 ? nothing.get() : setting.lock},
      setting.shares_terminal);
  for (size_t stream = 0; stream < pipes_.size(); ++stream) {
    pipes_[stream] = std::move(output[stream].read);
    fcntl(pipes_[stream].get(), F_SETFL, O_NONBLOCK);
  }
  control_watch_ = loop_.WhenReadable(control_.get(), [this] { OnControl(); });
  HoldOutput(false);
}

KeptProcess::~KeptProcess() {
  if (ended()) return;
  Kill();
  Reap(keeper_);
}

void KeptProcess::Order(char letter) {
  if (!ended()) send(control_.get(), &letter, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void KeptProcess::HoldOutput(bool hold) {
  for (size_t stream = 0; stream < pipes_.size(); ++stream) {
    if (hold) {
      pipe_watches_[stream].reset();
    } else if (pipes_[stream] && !pipe_watches_[stream]) {
      pipe_watches_[stream] = loop_.WhenReadable(
          pipes_[stream].get(), [this, stream] { ReadOutput(stream); });
    }
  }
}

size_t KeptProcess::ReadOutput(size_t stream) {
  std::array<char, 65536> buffer;
  const ssize_t size = read(pipes_[stream].get(), buffer.data(), buffer.size());
  if (size > 0) {
    handlers_.output(stream == 1, std::string_view(buffer.data(), size));
    return size;
  }
  if (size == 0) {
    pipe_watches_[stream].reset();
    pipes_[stream] = Fd();
  }
  return 0;
}

void KeptProcess::DrainOutput() {
  for (size_t stream = 0; stream < pipes_.size(); ++stream) {
    // Counted first, as a program that lives on could write for ever.
    int waiting = 0;
    if (!pipes_[stream] || ioctl(pipes_[stream].get(), FIONREAD, &waiting) != 0)
      continue;
    for (size_t size = 1; waiting > 0 && size > 0;
         waiting -= static_cast<int>(size)) {
      size = ReadOutput(stream);
    }
  }
}

void KeptProcess::OnControl() {
  std::array<char, 128> buffer;
  const ssize_t size = read(control_.get(), buffer.data(), buffer.size());
  if (size > 0) {
    unread_.append(buffer.data(), size);
    for (size_t end = 0; (end = unread_.find('\n')) != std::string::npos;
         unread_.erase(0, end + 1)) {
      const int64_t amount = std::strtoll(unread_.c_str() + 1, nullptr, 10);
      const auto number = static_cast<int>(amount);
      if (unread_[0] == 'C') cpu_micros_ = amount;
      if (unread_[0] == 'M') peak_resident_ = amount;
      if (unread_[0] == 'P') handlers_.started(pid_ = number);
      if (unread_[0] == 'F') start_error_ = number;
      if (unread_[0] == 'X') status_ = number;
      keeper_concluded_ = unread_[0] == 'X';
    }
    return;
  }
  if (size < 0 && errno == EINTR) return;
  const int keepers_status = Reap(keeper_);
  if (!keeper_concluded_) {
    // The keeper was killed itself. The program dies with it; this is for the
    // rest.
    if (pid_ > 0) kill(-pid_, SIGKILL);
    status_ = keepers_status == 0 ? SIGKILL : keepers_status;
  }
  DrainOutput();
  control_watch_.reset();
  control_ = Fd();
  pipe_watches_ = {};
  pipes_ = {};
  handlers_.ended();
}

std::string KeptProcess::Fate() const {
  if (start_error_ == 0) return DescribeExit(status_);
  return fmt::format("could not start: {}: {}", program_,
                     std::generic_category().message(start_error_));
}

void OutputTail::Add(std::string_view text) {
  constexpr size_t kLongest = 2048;
  text_ += text;
  if (text_.size() <= kLongest) return;
  const size_t cut = text_.size() - kLongest;
  const size_t line_end = text_.find('\n', cut);
  text_.erase(0, line_end < text_.size() - kLongest / 2 ? line_end + 1 : cut);
}

std::string OutputTail::After(const std::string& message) const {
  const size_t last = text_.find_last_not_of(" \r\n");
  if (last == std::string::npos) return message;
  return message + "\nThe end of its standard error:\n" +
         text_.substr(0, last + 1);
}

}  // namespace tune::internal
