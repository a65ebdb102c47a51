// The trainables of this program or plugin, and the ways into them.
#ifndef TUNE_TRIAL_REGISTRY_H_
#define TUNE_TRIAL_REGISTRY_H_

#include <map>
#include <string>

#include "json/json.h"
#include "tune/trainable.h"

namespace tune::internal {

// Tells a linked program that it is a trial process: "MODE NAME".
inline constexpr const char* kServeVariable = "TUNE_SERVE";
// Starts each line of an answer on standard output, where user code may print
// too.
inline constexpr std::string_view kProbeMarker = "tune-probe: ";

// What the TUNE_REGISTER macros have said about one name.
struct Registration {
  TrainableFactory make;  // Either this,
  TrainFunction train;    // or this.
  bool can_save = false;  // Known only for a class.
  ResourceFunction resources;
  int count = 0;  // More than 1 if the name is taken twice.
};

const std::map<std::string, Registration>& Registry();
// Also takes what AddressOf gives. Throws std::runtime_error.
const Registration& FindRegistered(const std::string& name);

// {"protocol": 1, "trainables": [{"name", "count", "can_save",
// "computes_resources"}]}, where "can_save" is null for a function.
Json DescribeRegistry();

// Does one of these, and returns an exit status:
//   describe   prints DescribeRegistry();
//   resources  prints the request of `name` for each config on standard input;
//   train      runs the trials that the worker names.
int Serve(const std::string& mode, const std::string& name);

}  // namespace tune::internal

#endif  // TUNE_TRIAL_REGISTRY_H_
