#include "os/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <memory>
#include <system_error>

#include "os/this_process.h"

namespace tune::internal {

SystemError::SystemError(std::string_view action, const Path& item, int code)
    : Error(fmt::format("cannot {} {}: {}", action, item.string(),
                        std::generic_category().message(code))),
      code_(code) {}

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Fd OpenFile(const Path& path, int flags) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!fd) throw SystemError("open", path);
  return fd;
}

void WriteAll(int fd, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw SystemError("write", path);
    bytes.remove_prefix(written);
  }
}

void ReadPieces(const Path& path,
                const std::function<bool(std::string_view)>& take) {
  const Fd fd = OpenFile(path, O_RDONLY);
  using Buffer = std::array<char, size_t{1} << 18>;
  const auto buffer = std::make_unique_for_overwrite<Buffer>();
  while (true) {
    const ssize_t size = read(fd.get(), buffer->data(), buffer->size());
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) throw SystemError("read", path);
    if (size == 0 || !take(std::string_view(buffer->data(), size))) return;
  }
}

std::string ReadFile(const Path& path, size_t limit) {
  std::string bytes;
  ReadPieces(path, [&](std::string_view piece) {
    bytes += piece;
    return bytes.size() <= limit;
  });
  return bytes;
}

std::optional<std::string> TryReadFile(const Path& path) {
  try {
    return ReadFile(path);
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

void AppendToFile(const Path& path, std::string_view bytes) {
  WriteAll(OpenFile(path, O_WRONLY | O_CREAT | O_APPEND).get(), bytes, path);
}

void WriteFile(const Path& path, std::string_view bytes) {
  WriteAll(OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path);
}

void ReplaceFile(const Path& path, std::string_view bytes) {
  // Threads that replace the same file must not share a draft.
  const Path draft = path.parent_path() /
                     ("." + path.filename().string() + "." +
                      std::to_string(ThreadId()) + std::string(kDraftSuffix));
  try {
    WriteAll(OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path);
    if (rename(draft.c_str(), path.c_str()) != 0)
      throw SystemError("replace", path);
  } catch (const SystemError&) {
    unlink(draft.c_str());
    throw;
  }
}

void Sync(const Path& path) {
  // Some file systems cannot sync a folder, and say so with EINVAL.
  if (fsync(OpenFile(path, O_RDONLY).get()) != 0 && errno != EINVAL) {
    throw SystemError("sync", path);
  }
}

void MakeDirs(const Path& path) {
  if (mkdir(path.c_str(), 0777) == 0) return;
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw SystemError("make the folder", path, error.value());
}

void RemoveTree(const Path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::remove_all(path, error);
  if (!error || !fs::is_directory(fs::symlink_status(path, error))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (const auto& entry : fs::directory_iterator(path, error)) {
    RemoveTree(entry.path());
  }
  fs::remove(path, error);
}

bool DiskIsFull(const Path& path) {
  constexpr uint64_t kLittleRoom = uint64_t{256} << 10;
  struct statvfs disk {};
  if (statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return false;
  // Root may use the reserved blocks.
  const uint64_t blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  return blocks * disk.f_frsize < kLittleRoom ||
         (disk.f_files > 0 && disk.f_ffree == 0);
}

}  // namespace tune::internal
