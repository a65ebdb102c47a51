#include "worker/trial_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tune::internal {

TrialSocket::TrialSocket(EventLoop& loop, Path path,
                         std::function<void()> on_input)
    : loop_(loop),
      path_(std::move(path)),
      on_input_(std::move(on_input)),
      listener_(
          socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path_.native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  if (!listener_ ||
      bind(listener_.get(), reinterpret_cast<sockaddr*>(&address),
           sizeof(address)) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    throw SystemError("listen on", path_);
  }
  listener_watch_ = loop_.WhenReadable(listener_.get(), [this] { Accept(); });
}

TrialSocket::~TrialSocket() { unlink(path_.c_str()); }

bool TrialSocket::Connection::has_line() const {
  return in.size() > kLongestLine || (at_end && !in.empty()) ||
         in.find('\n') != std::string::npos;
}

void TrialSocket::Accept() {
  // A client keeps its connection for life, so none may wait for another's.
  while (true) {
    Fd fd(accept4(listener_.get(), nullptr, nullptr,
                  SOCK_CLOEXEC | SOCK_NONBLOCK));
    // The trial would otherwise wait for an answer until its time is up.
    if (!fd && (errno == EMFILE || errno == ENFILE))
      throw SystemError("accept a trial's connection on", path_);
    if (!fd) return;
    connections_[next_id_].fd = std::move(fd);
    UpdateWatch(next_id_++);
  }
}

bool TrialSocket::Read(Connection& connection) {
  std::array<char, 65536> buffer;
  const ssize_t size = read(connection.fd.get(), buffer.data(), buffer.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (size > 0) connection.in.append(buffer.data(), size);
  connection.at_end = size <= 0;
  return true;
}

void TrialSocket::Write(Connection& connection) {
  const ssize_t size = send(connection.fd.get(), connection.out.data(),
                            connection.out.size(), MSG_NOSIGNAL);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  connection.out.erase(0, size < 0 ? connection.out.size() : size);
}

bool TrialSocket::Poll() {
  Accept();
  bool any = false;
  for (auto next = connections_.begin(); next != connections_.end();) {
    auto& [id, connection] = *next++;
    if (connection.interest == Interest::kRead) any |= Read(connection);
    UpdateWatch(id);
  }
  return any;
}

void TrialSocket::UpdateWatch(int64_t id) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return;
  Connection& connection = found->second;
  if (connection.at_end && connection.in.empty() && connection.out.empty() &&
      connection.unanswered == 0) {
    connections_.erase(found);
    return;
  }
  Interest interest = connection.at_end || connection.has_line()
                          ? Interest::kNone
                          : Interest::kRead;
  if (!connection.out.empty()) interest = Interest::kWrite;
  if (std::exchange(connection.interest, interest) == interest) return;
  connection.watch.reset();
  if (interest == Interest::kNone) return;
  const auto serve = [this, id] {
    Connection& ready = connections_.at(id);
    if (ready.out.empty()) {
      Read(ready);
    } else {
      Write(ready);
    }
    on_input_();
    UpdateWatch(id);
  };
  connection.watch = interest == Interest::kRead
                         ? loop_.WhenReadable(connection.fd.get(), serve)
                         : loop_.WhenWritable(connection.fd.get(), serve);
}

std::optional<TrialSocket::Line> TrialSocket::Take() {
  for (auto& [id, connection] : connections_) {
    if (!connection.has_line() || !connection.out.empty()) continue;
    const size_t end = std::min(connection.in.find('\n'), connection.in.size());
    Line line{id, connection.in.substr(0, end)};
    connection.in.erase(0, end + 1);
    ++connection.unanswered;
    UpdateWatch(id);
    return line;
  }
  return std::nullopt;
}

void TrialSocket::Reply(int64_t connection, std::string_view answer) {
  Connection& target = connections_.at(connection);
  --target.unanswered;
  target.out.append(answer).push_back('\n');
  Write(target);
  UpdateWatch(connection);
}

}  // namespace tune::internal
