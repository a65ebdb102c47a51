// A file or a folder as a stream of entries and bytes, in constant memory.
// Hashing, copying and sending over the network are all sinks of that stream.
#ifndef TUNE_FILES_TREE_H_
#define TUNE_FILES_TREE_H_

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "os/file.h"

struct XXH3_state_s;

namespace tune::internal {

// A tree is not what its digest says.
class DamagedError : public Error {
 public:
  using Error::Error;
};

// One file or folder of a Tree.
struct TreeEntry {
  std::string path;  // Relative; empty for the root.
  bool is_folder = false;
  bool executable = false;
  int64_t size = 0;
};

// Receives a tree from StreamTree: each entry in order, followed by its bytes.
class TreeSink {
 public:
  virtual ~TreeSink() = default;
  virtual void OnEntry(const TreeEntry& entry) = 0;
  // The next bytes of the last entry.
  virtual void OnData(std::string_view bytes) = 0;
};

// A listing of a file, or of a folder and all below it. It holds no content.
struct Tree {
  Path root;
  // Parents first, and otherwise by name. Links are followed; broken ones,
  // sockets and pipes are left out.
  std::vector<TreeEntry> entries;
  // Whether some of its bytes have a name elsewhere, and so could change.
  bool has_links = false;
};

// Whether a name is relative, and cannot lead out of its folder.
bool StaysInside(const std::string& name);

// A link to a folder may lead to a whole data set, or round in a circle.
enum class FolderLinks { kFollow, kSkip };

// `keep` picks among the names in the root.
Tree ListTree(const Path& root,
              const std::function<bool(const std::string&)>& keep = nullptr,
              FolderLinks links = FolderLinks::kFollow);
// Throws Error once `stop` is requested, or if a file has shrunk.
void StreamTree(const Tree& tree, const std::vector<TreeSink*>& sinks,
                const std::stop_token& stop = {});

// A tree's checksum, and the size of all its files.
struct TreeSum {
  std::string digest;
  int64_t bytes = 0;
};

// XXH3-128 of names, sizes and contents.
class TreeHasher : public TreeSink {
 public:
  TreeHasher();
  void OnEntry(const TreeEntry& entry) override;
  void OnData(std::string_view bytes) override;
  TreeSum sum() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
  int64_t bytes_ = 0;
};

// Makes a new tree at `root`. Refuses an entry whose name would leave it.
class TreeWriter : public TreeSink {
 public:
  // Large files that will not be read soon need not pass through all memory,
  // and writing them is quicker if the same pages serve again and again.
  enum class Caching { kKeep, kDrop };

  explicit TreeWriter(Path root, Caching caching = Caching::kKeep)
      : root_(std::move(root)), caching_(caching) {}
  void OnEntry(const TreeEntry& entry) override;
  void OnData(std::string_view bytes) override;

 private:
  Path root_;
  Caching caching_;
  Path path_;
  Fd file_;
  int64_t written_ = 0;
};

TreeSum SumTree(const Path& root, const std::stop_token& stop = {});
TreeSum CopyTree(const Path& from, const Path& to,
                 const std::stop_token& stop = {});
// Writes all of it through to the disk.
void SyncTree(const Path& root);
// Moves what is in `from` into `to`, replacing files of the same name.
void MergeTree(const Path& from, const Path& to);

}  // namespace tune::internal

#endif  // TUNE_FILES_TREE_H_
