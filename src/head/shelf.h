#ifndef TUNE_HEAD_SHELF_H_
#define TUNE_HEAD_SHELF_H_

#include <map>
#include <string>
#include <vector>

#include "storage/tree.h"
#include "wire.pb.h"

namespace tune::internal {

// The head's files as workers see them. Add all experiments first; after that
// it serves any thread, and never the core's.
class Shelf {
 public:
  // In the order of the experiments' ids.
  void Add(Path dir, std::map<std::string, Tree> inputs);

  void Write(const wire::AttemptKey& key, const wire::Output& output) const;
  Tree Find(const wire::Parcel& parcel) const;
  Path Landing(const wire::Parcel& parcel) const;
  TreeSum Accept(const wire::Parcel& parcel, const Path& landing,
                 const TreeSum& sum) const;

 private:
  const Path& DirOf(const wire::AttemptKey& key) const {
    return dirs_.at(key.experiment());
  }

  std::vector<Path> dirs_;
  std::map<std::string, Tree> inputs_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_SHELF_H_
