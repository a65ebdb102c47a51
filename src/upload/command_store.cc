// A store behind the user's commands, which can copy a folder's content and
// perhaps delete, but cannot list or tell what is missing from what is down.
#include "files/checkpoints.h"
#include "os/run_program.h"
#include "upload/store.h"

namespace tune::internal {
namespace {

// In one pass, so that a path may itself hold a placeholder's name.
std::string FillTemplate(std::string_view word, const std::string& source,
                         const std::string& target) {
  std::string filled;
  while (!word.empty()) {
    const bool is_source = word.starts_with("{source}");
    if (is_source || word.starts_with("{target}")) {
      filled += is_source ? source : target;
      word.remove_prefix(word.find('}') + 1);
    } else {
      filled += word.front();
      word.remove_prefix(1);
    }
  }
  return filled;
}

// The spelling that means a folder's content to rsync, cp and cloud tools.
std::string ContentOf(const std::string& folder) {
  return folder + (folder.starts_with('/') ? "/." : "/");
}

// Whatever the user's `sync_command` and `delete_command` reach. They copy and
// remove whole folders, and cannot list.
class CommandStore : public Store {
 public:
  explicit CommandStore(StoreSetting setting)
      : setting_(std::move(setting)),
        records_(FreshPath(setting_.scratch)),
        staging_(FreshPath(setting_.scratch)) {}

  ~CommandStore() override {
    RemoveTree(records_);
    RemoveTree(staging_);
  }

  Strings Open() override {
    try {
      FetchOnce(kRecordArea, records_);
      if (Strings names = NamesIn(records_); !names.empty()) return names;
    } catch (const Error&) {
      // Once the areas are known to exist, a fetch that fails means trouble.
    }
    const std::string& prefix = setting_.upload.prefix;
    if (setting_.upload.is_local()) MakeDirs(prefix);
    RemoveTree(staging_);
    for (const char* area : {kRecordArea, kTrialsArea}) {
      MakeDirs(staging_ / area);
      ReplaceFile(staging_ / area / kEmptyMark, "");
    }
    WithRetries(setting_, [&] { Copy(staging_, prefix); });
    Fetch(kRecordArea, records_);
    return NamesIn(records_);
  }

  bool CanList() const override { return false; }
  Strings ListTrialsArea() override { throw Error("a command cannot list"); }

  void Put(const Tree& tree, const StoreKey& key) override {
    RemoveTree(records_);
    RemoveTree(staging_);
    MirrorTree(tree, staging_);
    for (const std::string& folder : EmptyFolders(tree))
      ReplaceFile(staging_ / folder / kEmptyMark, "");
    WithRetries(setting_, [&] {
      if (setting_.upload.is_local()) CreateLocally(Address(key.text()));
      Copy(staging_, Address(key.text()));
    });
    RemoveTree(staging_);
  }

  void Get(const StoreKey& key, const Path& to) override {
    const Path fetched = records_ / Path(key.text()).filename();
    if (key.text().starts_with(kRecordArea) && exists(fetched))
      return std::filesystem::rename(fetched, to);
    Fetch(key.text(), to);
  }

  void Remove(const StoreKey& key) override {
    if (setting_.upload.delete_command.empty()) return;
    Run(setting_.upload.delete_command, "", Address(key.text()));
  }

 private:
  // Not its parents, which only a node that has the mount can see.
  static void CreateLocally(const Path& folder) {
    std::filesystem::create_directory(folder);
  }

  std::string Address(const std::string& relative) const {
    return setting_.upload.prefix + "/" + relative;
  }

  void FetchOnce(const std::string& relative, const Path& to) {
    RemoveTree(to);
    MakeDirs(to);
    Copy(Address(relative), to);
    RemoveEmptyMarks(to);
  }

  void Fetch(const std::string& relative, const Path& to) {
    WithRetries(setting_, [&] { FetchOnce(relative, to); });
  }

  void Copy(const std::string& from, const std::string& to) {
    Run(setting_.upload.sync_command, ContentOf(from), to + "/");
  }

  void Run(Strings command, const std::string& source,
           const std::string& target) {
    // Its progress cannot be seen, so it gets far longer than a request.
    constexpr double kTimeouts = 60;
    for (std::string& word : command) word = FillTemplate(word, source, target);
    const Path base_dir = setting_.upload.base_dir;
    RunProgram({.arguments = command,
                .dir = is_directory(base_dir) ? base_dir : setting_.scratch,
                .timeout_s = kTimeouts * setting_.upload.timeout_s},
               setting_.stop);
  }

  const StoreSetting setting_;
  const Path records_;  // The record's area, as Open found it.
  const Path staging_;
};

}  // namespace

std::unique_ptr<Store> MakeCommandStore(const StoreSetting& setting) {
  return std::make_unique<CommandStore>(setting);
}

}  // namespace tune::internal
