// A blocking HTTP client on libcurl, which is loaded at the first request:
// linking it would slow every start of tunectl.
#ifndef TUNE_NET_HTTP_H_
#define TUNE_NET_HTTP_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "os/file.h"

namespace tune::internal {

// A part of a file, to send as a request's body without holding it in memory.
struct FileRange {
  Path path;
  int64_t offset = 0;
  int64_t size = 0;
};

// Credentials for basic authentication.
struct HttpLogin {
  std::string user;
  std::string password;
};

// What HttpClient sends, and how long it waits.
struct HttpRequest {
  std::string method = "GET";
  std::string url;                   // http or https, already escaped.
  std::vector<std::string> headers;  // Each is "Name: value".
  std::variant<std::string, FileRange> body;
  std::optional<HttpLogin> login;
  // Takes the body of a 2xx response, in place of HttpResponse::body.
  Path save_to;
  // A file or a hashed folder, trusted in place of the system's certificates.
  Path ca_file;
  Path client_certificate;  // PEM, with its key.
  bool verifies_server = true;
  double connect_timeout_s = 10;
  double stall_timeout_s = 60;  // With no byte moved.
  double timeout_s = 0;         // In all; 0 for none.
};

// A whole response, of any status.
struct HttpResponse {
  bool ok() const { return status >= 200 && status < 300; }
  // Whether the same request may well succeed later.
  bool transient() const {
    return status == 408 || status == 429 || (status >= 500 && status != 501);
  }
  // Empty if absent. `name` is in lower case.
  std::string Header(std::string_view name) const;

  int status = 0;
  std::vector<std::string> headers;
  std::string body;  // At most 64 MiB.
};

// No whole response came. The message holds neither the URL nor the login.
class HttpError : public Error {
 public:
  using Error::Error;
};

// Keeps connections open between requests, and follows no redirect. For one
// thread at a time.
class HttpClient {
 public:
  // Returns the response whatever its status. Throws HttpError, also soon after
  // a stop, or another Error if a file or libcurl cannot be used.
  HttpResponse Send(const HttpRequest& request,
                    const std::stop_token& stop = {});

 private:
  std::shared_ptr<void> connections_;
};

// Percent-encodes all but letters, digits, "-._~" and the characters of `keep`.
std::string EscapeUrl(std::string_view text, std::string_view keep = "");

}  // namespace tune::internal

#endif  // TUNE_NET_HTTP_H_
