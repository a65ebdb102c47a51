#ifndef TUNE_NET_AWS_H_
#define TUNE_NET_AWS_H_

#include <ctime>
#include <string>

#include "net/http.h"
#include "os/process.h"

namespace tune::internal {

// Neither the environment nor ~/.aws has keys, so trying again is useless.
class NoCredentialsError : public Error {
 public:
  using Error::Error;
};

// How to reach S3, as AWS's own tools would find it in the environment and in
// ~/.aws. No metadata service is asked.
struct AwsAccess {
  // Throws NoCredentialsError if there are no credentials.
  static AwsAccess Find(const Environment& environment);

  // Without a slash at its end.
  std::string BucketUrl(const std::string& bucket) const;

  // Adds the headers of AWS Signature Version 4 to a finished request. libcurl
  // can sign too, but each of its versions does so differently.
  void Sign(HttpRequest& request, std::time_t now,
            const std::string& body_hash = "UNSIGNED-PAYLOAD") const;

  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string region;
  std::string endpoint;  // Empty for AWS itself.
  std::string ca_bundle;
};

}  // namespace tune::internal

#endif  // TUNE_NET_AWS_H_
