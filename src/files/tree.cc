#include "files/tree.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
// The same digests, by the widest instructions that the processor has.
#include <xxh_x86dispatch.h>
#endif

#include <algorithm>

#include "base/text.h"

namespace tune::internal {
namespace {

Path PathIn(const Path& root, const std::string& relative) {
  return relative.empty() ? root : root / relative;
}

void AddEntries(Tree& tree, const std::string& relative,
                const std::function<bool(const std::string&)>& keep,
                FolderLinks links) {
  const Path path = PathIn(tree.root, relative);
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) throw SystemError("read", path);
  if (S_ISLNK(info.st_mode)) {
    tree.has_links = true;
    if (stat(path.c_str(), &info) != 0) {
      if (errno == ENOENT && !relative.empty()) return;
      throw SystemError("read", path);
    }
    if (S_ISDIR(info.st_mode) && links == FolderLinks::kSkip &&
        !relative.empty()) {
      return;
    }
  }
  if (S_ISREG(info.st_mode)) {
    tree.has_links |= info.st_nlink > 1;
    tree.entries.push_back(
        {relative, false, (info.st_mode & S_IXUSR) != 0, info.st_size});
  }
  if (!S_ISDIR(info.st_mode)) return;
  tree.entries.push_back({relative, true});
  Strings names;
  for (const auto& child : std::filesystem::directory_iterator(path)) {
    names.push_back(child.path().filename());
  }
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (keep == nullptr || keep(name))
      AddEntries(tree, Path(relative) / name, nullptr, links);
  }
}

}  // namespace

bool StaysInside(const std::string& name) {
  const Path path(name);
  return name.find('\0') == std::string::npos && path.is_relative() &&
         std::ranges::none_of(path,
                              [](const Path& part) { return part == ".."; });
}

Tree ListTree(const Path& root,
              const std::function<bool(const std::string&)>& keep,
              FolderLinks links) {
  Tree tree{root};
  AddEntries(tree, "", keep, links);
  return tree;
}

void StreamTree(const Tree& tree, const std::vector<TreeSink*>& sinks,
                const std::stop_token& stop) {
  for (const TreeEntry& entry : tree.entries) {
    for (TreeSink* sink : sinks) sink->OnEntry(entry);
    if (entry.size == 0) continue;
    const Path path = PathIn(tree.root, entry.path);
    auto left = static_cast<size_t>(entry.size);
    ReadPieces(path, [&](std::string_view piece) {
      if (stop.stop_requested())
        throw Error("reading " + path.string() + " was cancelled");
      piece = piece.substr(0, left);
      for (TreeSink* sink : sinks) sink->OnData(piece);
      left -= piece.size();
      return left > 0;
    });
    if (left > 0)
      throw Error(path.string() + " changed while it was being read");
  }
}

TreeHasher::TreeHasher() : state_(XXH3_createState(), XXH3_freeState) {
  XXH3_128bits_reset(state_.get());
}

void TreeHasher::OnEntry(const TreeEntry& entry) {
  const std::string header =
      fmt::format("{}:{}:{}:", entry.path.size(), entry.path,
                  entry.is_folder ? -1 : entry.size);
  XXH3_128bits_update(state_.get(), header.data(), header.size());
}

void TreeHasher::OnData(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
  bytes_ += std::ssize(bytes);
}

TreeSum TreeHasher::sum() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {fmt::format("{:016x}{:016x}", hash.high64, hash.low64), bytes_};
}

void TreeWriter::OnEntry(const TreeEntry& entry) {
  if (!StaysInside(entry.path)) {
    throw Error("the file name " + Quote(entry.path) +
                " would leave its folder");
  }
  path_ = PathIn(root_, entry.path);
  file_ = Fd();
  written_ = 0;
  if (entry.is_folder) {
    MakeDirs(path_);
    return;
  }
  file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  entry.executable ? 0777 : 0666));
  if (!file_) throw SystemError("write", path_);
}

void TreeWriter::OnData(std::string_view bytes) {
  constexpr int64_t kStride = 8 << 20;
  WriteAll(file_.get(), bytes, path_);
  const int64_t before =
      std::exchange(written_, written_ + std::ssize(bytes)) / kStride;
  if (written_ / kStride == before) return;
  // The disk works while more arrives, which leaves little for the final sync.
  sync_file_range(file_.get(), before * kStride, kStride,
                  SYNC_FILE_RANGE_WRITE);
  // This passes over pages that are not on the disk yet.
  if (caching_ == Caching::kDrop && before > 0)
    posix_fadvise(file_.get(), 0, before * kStride, POSIX_FADV_DONTNEED);
}

TreeSum SumTree(const Path& root, const std::stop_token& stop) {
  TreeHasher hasher;
  StreamTree(ListTree(root), {&hasher}, stop);
  return hasher.sum();
}

TreeSum CopyTree(const Path& from, const Path& to,
                 const std::stop_token& stop) {
  TreeHasher hasher;
  TreeWriter writer(to);
  StreamTree(ListTree(from), {&hasher, &writer}, stop);
  return hasher.sum();
}

void SyncTree(const Path& root) {
  const Tree tree = ListTree(root);
  for (auto entry = tree.entries.rbegin(); entry != tree.entries.rend();
       ++entry) {
    Sync(PathIn(root, entry->path));
  }
}

void MergeTree(const Path& from, const Path& to) {
  for (const TreeEntry& entry : ListTree(from).entries) {
    const Path target = PathIn(to, entry.path);
    if (entry.is_folder != std::filesystem::is_directory(target))
      RemoveTree(target);
    if (entry.is_folder) {
      MakeDirs(target);
    } else {
      std::filesystem::rename(PathIn(from, entry.path), target);
    }
  }
  RemoveTree(from);
}

}  // namespace tune::internal
