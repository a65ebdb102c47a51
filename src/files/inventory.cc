#include "files/inventory.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "files/set_aside.h"
#include "files/tree.h"

namespace tune::internal {
namespace {

// Links are not followed. What is removed meanwhile is left out.
std::map<std::string, std::string> StampsIn(const Path& folder) {
  std::map<std::string, std::string> stamps;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    struct stat info {};
    if (lstat(entry->path().c_str(), &info) != 0) continue;
    stamps[entry->path().lexically_relative(folder)] =
        S_ISDIR(info.st_mode)
            ? "folder"
            : fmt::format("{} {}.{}", info.st_size, info.st_mtim.tv_sec,
                          info.st_mtim.tv_nsec);
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw SystemError("list", folder, error.value());
  return stamps;
}

}  // namespace

Inventory Inventory::Of(const Path& folder, std::string digest) {
  Inventory inventory = OfDigest(std::move(digest));
  inventory.stamps_ = StampsIn(folder);
  inventory.stamps_["."] = "folder";
  return inventory;
}

Inventory Inventory::OfDigest(std::string digest) {
  Inventory inventory;
  inventory.digest_ = std::move(digest);
  return inventory;
}

// Names need not be UTF-8, so each field ends in a zero byte.
void Inventory::Write(const Path& file) const {
  std::string text = digest_ + '\0';
  for (const auto& [path, stamp] : stamps_)
    text.append(path).append(1, '\0').append(stamp).append(1, '\0');
  MakeDirs(file.parent_path());
  WriteFile(file, text + "end");
}

std::optional<Inventory> Inventory::Read(const Path& file) try {
  const std::string text = ReadFile(file);
  if (!text.ends_with(std::string_view("\0end", 4))) return std::nullopt;
  std::istringstream in(text);
  Inventory inventory;
  std::getline(in, inventory.digest_, '\0');
  for (std::string path, stamp;
       std::getline(in, path, '\0') && std::getline(in, stamp, '\0');) {
    inventory.stamps_[path] = stamp;
  }
  return inventory;
} catch (const SystemError& error) {
  if (error.code() != ENOENT) throw;
  return std::nullopt;
}

void Inventory::SetAsideAdditions(const Path& folder, const Path& place) const {
  if (stamps_.empty() || !is_directory(symlink_status(folder))) return;
  // A folder comes before what is in it, and takes that along.
  for (const auto& [path, stamp] : StampsIn(folder)) {
    if (!stamps_.contains(path))
      SetAside(folder / path, place.parent_path(), place.filename() / path);
  }
}

bool Inventory::IsOverwritten(const Path& folder) const {
  if (!is_directory(symlink_status(folder))) return true;
  return !std::ranges::includes(stamps_, StampsIn(folder)) &&
         SumTree(folder).digest != digest_;
}

}  // namespace tune::internal
