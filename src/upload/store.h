// Where `upload` puts things: S3, a mounted folder, or whatever the user's
// commands reach.
#ifndef TUNE_UPLOAD_STORE_H_
#define TUNE_UPLOAD_STORE_H_

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "files/tree.h"
#include "upload/settings.h"

namespace tune::internal {

// The two folders under an experiment's prefix.
inline constexpr const char* kRecordArea = "record";
inline constexpr const char* kTrialsArea = "trials";

// Names an object, which is a folder of files. No key leads out of the prefix.
class StoreKey {
 public:
  // Throws Error unless `text` is AREA/NAME with a plain name.
  explicit StoreKey(std::string text);
  static bool IsValid(const std::string& text);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// An experiment's prefix in a store, as a set of objects. The Uploader has one,
// and a worker makes one for each transfer. For one thread at a time. Calls
// block, try again after failures that may pass, and then throw Error. What a
// failed Put leaves may be any part.
class Store {
 public:
  virtual ~Store() = default;

  // Readies the prefix for Put, and returns the names in the record's area.
  virtual Strings Open() = 0;
  virtual bool CanList() const { return true; }
  // Only if it can list.
  virtual Strings ListTrialsArea() = 0;
  virtual void Put(const Tree& tree, const StoreKey& key) = 0;
  // Makes the new folder `to`, which lacks whatever the store lacks.
  virtual void Get(const StoreKey& key, const Path& to) = 0;
  virtual void Remove(const StoreKey& key) = 0;
};

// What a Store is made from.
struct StoreSetting {
  Upload upload;
  Path scratch;           // An existing folder.
  double patience_s = 0;  // How long a failing step is tried again.
  std::stop_token stop;
};

std::unique_ptr<Store> MakeStore(const StoreSetting& setting);

// The rest serves the stores themselves.
std::unique_ptr<Store> MakeS3Store(const StoreSetting& setting);
std::unique_ptr<Store> MakeFolderStore(const StoreSetting& setting);
std::unique_ptr<Store> MakeCommandStore(const StoreSetting& setting);

// A failure that trying again will not mend.
class StoreRefusal : public Error {
 public:
  using Error::Error;
};

// Calls `step` until it succeeds, is refused, or the patience has run out.
void WithRetries(const StoreSetting& setting,
                 const std::function<void()>& step);

// Object stores have no folders, so an empty one travels as this file in it.
inline constexpr const char* kEmptyMark = ".tunectl-empty";
Strings EmptyFolders(const Tree& tree);
void RemoveEmptyMarks(const Path& root);

// Makes the tree again at `to`, with hard links where it can.
void MirrorTree(const Tree& tree, const Path& to);
Strings NamesIn(const Path& folder);

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_STORE_H_
