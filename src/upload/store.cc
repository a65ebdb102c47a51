#include "upload/store.h"

#include <algorithm>

#include "net/aws.h"
#include "os/clock.h"
#include "os/pause.h"

namespace tune::internal {

StoreKey::StoreKey(std::string text) : text_(std::move(text)) {
  if (!IsValid(text_)) throw Error(Quote(text_) + " is no key in the store");
}

bool StoreKey::IsValid(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos || slash + 1 == text.size()) return false;
  const std::string area = text.substr(0, slash);
  return (area == kRecordArea || area == kTrialsArea) &&
         std::isdigit(static_cast<unsigned char>(text[slash + 1])) != 0 &&
         text.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz_-",
                                slash + 1) == std::string::npos;
}

std::unique_ptr<Store> MakeStore(const StoreSetting& setting) {
  if (!setting.upload.sync_command.empty()) return MakeCommandStore(setting);
  return setting.upload.is_local() ? MakeFolderStore(setting)
                                   : MakeS3Store(setting);
}

void WithRetries(const StoreSetting& setting,
                 const std::function<void()>& step) {
  std::optional<double> deadline;
  for (double pause_s = 0.05;; pause_s = std::min(2 * pause_s, 4.0)) {
    try {
      return step();
    } catch (const NoCredentialsError&) {
      throw;
    } catch (const StoreRefusal&) {
      throw;
    } catch (const std::exception& error) {
      if (!deadline) deadline = SteadyTime() + setting.patience_s;
      const double left_s = *deadline - SteadyTime();
      if (left_s <= 0 || !Pause(std::min(pause_s, left_s), setting.stop))
        throw Error(error.what());
    }
  }
}

Strings EmptyFolders(const Tree& tree) {
  Strings empty;
  for (const TreeEntry& entry : tree.entries) {
    if (!empty.empty() && Path(entry.path).parent_path() == empty.back())
      empty.pop_back();
    if (entry.is_folder) empty.push_back(entry.path);
  }
  return empty;
}

void RemoveEmptyMarks(const Path& root) {
  for (const TreeEntry& entry : ListTree(root).entries) {
    if (Path(entry.path).filename() == kEmptyMark)
      RemoveTree(root / entry.path);
  }
}

void MirrorTree(const Tree& tree, const Path& to) {
  namespace fs = std::filesystem;
  for (const TreeEntry& entry : tree.entries) {
    if (entry.is_folder) {
      MakeDirs(to / entry.path);
      continue;
    }
    const Path source = fs::canonical(tree.root / entry.path);
    std::error_code unsupported;
    fs::create_hard_link(source, to / entry.path, unsupported);
    if (unsupported) fs::copy_file(source, to / entry.path);
  }
}

Strings NamesIn(const Path& folder) {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  return names;
}

}  // namespace tune::internal
