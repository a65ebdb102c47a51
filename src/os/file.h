// Files and descriptors. Failures throw SystemError.
#ifndef TUNE_OS_FILE_H_
#define TUNE_OS_FILE_H_

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace tune::internal {

using Path = std::filesystem::path;

// A system call on a file has failed; code() is its errno.
class SystemError : public Error {
 public:
  // The message is "cannot ACTION ITEM: REASON".
  SystemError(std::string_view action, const Path& item, int code = errno);

  int code() const { return code_; }

 private:
  int code_;
};

// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// `flags` are those of open(2); the descriptor closes on exec.
Fd OpenFile(const Path& path, int flags);

// `path` names the descriptor in errors.
void WriteAll(int fd, std::string_view bytes, const Path& path);

// Passes on the file's bytes in pieces, in constant memory, until `take`
// returns false.
void ReadPieces(const Path& path,
                const std::function<bool(std::string_view)>& take);

// Stops soon after `limit` bytes, so the caller can tell a longer file.
std::string ReadFile(const Path& path, size_t limit = SIZE_MAX);
std::optional<std::string> TryReadFile(const Path& path);

void AppendToFile(const Path& path, std::string_view bytes);
void WriteFile(const Path& path, std::string_view bytes);

// Readers see the old content or the new. Not synced. Meanwhile the folder
// holds a draft, whose name ends so.
inline constexpr std::string_view kDraftSuffix = ".tunectl-draft";
void ReplaceFile(const Path& path, std::string_view bytes);

// Writes a file or a folder's entries through to the disk.
void Sync(const Path& path);

// Makes the folder and any parents.
void MakeDirs(const Path& path);

// Removes a file or a tree, as far as it can, read-only folders included.
void RemoveTree(const Path& path);

// Whether the file system that holds `path` has next to no room.
bool DiskIsFull(const Path& path);

}  // namespace tune::internal

#endif  // TUNE_OS_FILE_H_
