// Inside the library, failures are exceptions. The public API turns them into
// statuses, and the CLI into exit codes.
#ifndef TUNE_BASE_ERROR_H_
#define TUNE_BASE_ERROR_H_

#include <stdexcept>
#include <string>
#include <utility>

namespace tune::internal {

// The work failed for a reason other than its input.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the user gave cannot be used.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message, std::string key = "")
      : Error(message), key_(std::move(key)) {}

  // The setting at fault, such as "scheduler/max_t"; may be empty.
  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

// Calls a user's code, and names `whom` in the Error for anything it throws.
template <typename F>
auto CallUserCode(const char* whom, F&& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    throw Error(std::string(whom) + " failed: " + error.what());
  } catch (...) {
    throw Error(std::string(whom) +
                " threw something that is no std::exception");
  }
}

// What was asked for is not in the record.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

}  // namespace tune::internal

#endif  // TUNE_BASE_ERROR_H_
