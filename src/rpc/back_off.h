#ifndef TUNE_RPC_BACK_OFF_H_
#define TUNE_RPC_BACK_OFF_H_

#include <algorithm>
#include <stop_token>
#include <utility>

#include "os/pause.h"

namespace tune::internal {

// Pauses between tries that grow from 20 ms to `longest_s`.
class BackOff {
 public:
  explicit BackOff(double longest_s = 1) : longest_s_(longest_s) {}

  // False, at once, if `stop` is requested.
  bool Wait(const std::stop_token& stop) {
    return Pause(std::exchange(pause_s_, std::min(2 * pause_s_, longest_s_)),
                 stop);
  }

 private:
  double longest_s_;
  double pause_s_ = 0.02;
};

}  // namespace tune::internal

#endif  // TUNE_RPC_BACK_OFF_H_
