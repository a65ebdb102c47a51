#ifndef TUNE_OS_PORT_PROBE_H_
#define TUNE_OS_PORT_PROBE_H_

#include <string>

namespace tune::internal {

// Whether the host says, at each of its addresses that this machine has a route
// to, that nothing listens on the TCP port. False if it is silent for
// `timeout_s`, or cannot be reached. An IPv6 address may be in brackets.
bool IsPortClosed(std::string host, int port, double timeout_s);

}  // namespace tune::internal

#endif  // TUNE_OS_PORT_PROBE_H_
