// Who holds an experiment's folder.
#ifndef TUNE_RECORD_OWNER_H_
#define TUNE_RECORD_OWNER_H_

#include <optional>
#include <string>

#include "os/file.h"

namespace tune::internal {

// A head, as it names itself in an experiment's lock file.
struct Owner {
  static Owner ThisProcess(const Path& socket);
  // The head that runs the experiment now, if one does.
  static std::optional<Owner> Of(const Path& experiment);

  // For the lock file.
  std::string Serialize() const;
  // Such as "process 4711 on alpha".
  std::string Describe() const;
  bool is_on_this_host() const;

  std::string host;
  int pid = 0;
  Path socket;               // Where it takes requests, on that host.
  bool runs_others = false;  // It then keeps the folder until they end too.
};

// A head that fails, perhaps because it cannot write the record, leaves the
// reason in its lock file. These two write and read that text.
std::string SerializeFailure(const std::string& reason);
std::optional<std::string> FailureOfLastHead(const Path& experiment);

}  // namespace tune::internal

#endif  // TUNE_RECORD_OWNER_H_
