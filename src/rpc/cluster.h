// The one file that a head and its workers share.
#ifndef TUNE_RPC_CLUSTER_H_
#define TUNE_RPC_CLUSTER_H_

#include <cstdint>
#include <string>

#include "os/file.h"

namespace tune::internal {

// The name in every cluster's certificate. Hosts are not told apart: whoever
// holds the key belongs to the cluster.
inline constexpr const char* kClusterName = "tunectl-cluster";

inline constexpr double kLongestOutliveS = 30 * 86400;

// A cluster file's contents: where its head is, and the key that admits to it.
struct Cluster {
  // With a new key and a certificate that it signs itself. Throws InputError
  // unless `address` is HOST:PORT.
  static Cluster Create(const std::string& address);
  // Throws InputError, whose message holds nothing of the key.
  static Cluster Read(const Path& file);
  // What the file holds, on one line unless indented.
  std::string Serialize(int indent = -1) const;
  // For its owner's eyes only. Refuses to replace a file.
  void Write(const Path& file) const;

  std::string host() const;
  int port() const;

  std::string address;  // Where workers reach the head.
  // A worker that is silent for so long is lost.
  double timeout_s = 30;
  // Workers keep their trials for so long without a head. The head tells them.
  double outlive_s = 0;
  std::string certificate;  // PEM, as is the key.
  std::string private_key;
};

// Often enough that several may go missing within the time-out.
double HeartbeatFor(double timeout_s);

// 128 bits from the kernel, in hexadecimal.
std::string RandomToken();
// Stands for such a token in the record. JSON keeps it exact.
int64_t NumberFor(const std::string& token);

}  // namespace tune::internal

#endif  // TUNE_RPC_CLUSTER_H_
