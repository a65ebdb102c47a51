#include "os/durable.h"
#include "upload/store.h"

namespace tune::internal {
namespace {

// A folder that is mounted on this machine. What Put has written is synced.
class FolderStore : public Store {
 public:
  explicit FolderStore(StoreSetting setting)
      : setting_(std::move(setting)), root_(setting_.upload.prefix) {}

  Strings Open() override {
    MakeDirsDurably(root_ / kRecordArea);
    MakeDirsDurably(root_ / kTrialsArea);
    return NamesIn(root_ / kRecordArea);
  }

  Strings ListTrialsArea() override { return NamesIn(root_ / kTrialsArea); }

  void Put(const Tree& tree, const StoreKey& key) override {
    const Path target = root_ / key.text();
    WithRetries(setting_, [&] {
      RequireMount();
      RemoveTree(target);
      TreeWriter writer(target);
      StreamTree(tree, {&writer}, setting_.stop);
      SyncTree(target);
      Sync(target.parent_path());
    });
  }

  void Get(const StoreKey& key, const Path& to) override {
    WithRetries(setting_, [&] {
      RequireMount();
      RemoveTree(to);
      MakeDirs(to);
      if (exists(root_ / key.text()))
        CopyTree(root_ / key.text(), to, setting_.stop);
    });
  }

  void Remove(const StoreKey& key) override {
    std::filesystem::remove_all(root_ / key.text());
  }

 private:
  // Otherwise a node without the mount would fill its own disk, unnoticed.
  void RequireMount() const {
    if (!exists(root_ / kTrialsArea))
      throw Error("the folder is not there; is it mounted on this machine?");
  }

  const StoreSetting setting_;
  const Path root_;
};

}  // namespace

std::unique_ptr<Store> MakeFolderStore(const StoreSetting& setting) {
  return std::make_unique<FolderStore>(setting);
}

}  // namespace tune::internal
