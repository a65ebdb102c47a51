#include "net/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "base/text.h"

namespace tune::internal {
namespace {

constexpr size_t kMaxResponseBytes = size_t{64} << 20;

void* LoadCurl() {
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    if (void* library = dlopen(name, RTLD_NOW)) return library;
  }
  throw Error("HTTP needs libcurl.so.4 (Debian's libcurl4), which is missing");
}

// The functions of libcurl, which is loaded once for the process.
struct Curl {
  template <typename F>
  F* Find(const char* name) const {
    void* function = dlsym(library, name);
    if (function == nullptr) {
      throw Error(fmt::format("this libcurl is too old: it lacks {}", name));
    }
    return reinterpret_cast<F*>(function);
  }

  void* library = LoadCurl();
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define TUNE_CURL(name) \
  decltype(curl_##name)* name = Find<decltype(curl_##name)>("curl_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  TUNE_CURL(global_init);
  TUNE_CURL(easy_init);
  TUNE_CURL(easy_setopt);
  TUNE_CURL(easy_getinfo);
  TUNE_CURL(easy_strerror);
  TUNE_CURL(easy_cleanup);
  TUNE_CURL(multi_init);
  TUNE_CURL(multi_add_handle);
  TUNE_CURL(multi_perform);
  TUNE_CURL(multi_poll);
  TUNE_CURL(multi_wakeup);
  TUNE_CURL(multi_info_read);
  TUNE_CURL(multi_remove_handle);
  TUNE_CURL(multi_cleanup);
  TUNE_CURL(slist_append);
  TUNE_CURL(slist_free_all);
#undef TUNE_CURL
  CURLcode started = global_init(CURL_GLOBAL_DEFAULT);
};

const Curl& TheCurl() {
  static const Curl kCurl;
  return kCurl;
}

// Empty if none is found. A libcurl that we bundle knows only where the
// certificates were on the machine that built it.
Path SystemCertificates() {
  const char* chosen = std::getenv("SSL_CERT_FILE");
  for (const char* file : {
           chosen == nullptr ? "" : chosen,
           "/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch.
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora.
           "/etc/pki/tls/certs/ca-bundle.crt",  // Rocky, Amazon Linux.
           "/etc/ssl/ca-bundle.pem",            // SUSE.
           "/etc/ssl/cert.pem",
       }) {
    if (access(file, R_OK) == 0) return file;
  }
  return {};
}

// One request and its response. libcurl's options take `long`.
// NOLINTBEGIN(google-runtime-int)
class Exchange {
 public:
  explicit Exchange(const HttpRequest& request) : request_(request) {
    if (!easy_) throw Error("libcurl could not start");
    Set(CURLOPT_URL, request.url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_USERAGENT, "tunectl");
    Set(CURLOPT_ERRORBUFFER, reason_.data());
    Set(CURLOPT_CONNECTTIMEOUT_MS,
        std::lround(request.connect_timeout_s * 1000));
    Set(CURLOPT_TIMEOUT_MS, std::lround(request.timeout_s * 1000));
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME,
        std::lround(std::ceil(request.stall_timeout_s)));
    Set(CURLOPT_WRITEFUNCTION, &Call<&Exchange::TakeBody>);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_HEADERFUNCTION, &Call<&Exchange::TakeHeader>);
    Set(CURLOPT_HEADERDATA, this);
    SetTls();
    SetBody();
    SetLogin();
    for (const std::string& header : request.headers) AddHeader(header);
    Set(CURLOPT_HTTPHEADER, headers_.get());
  }

  HttpResponse Run(CURLM* multi, const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { curl_.multi_wakeup(multi); });
    curl_.multi_add_handle(multi, easy_.get());
    std::optional<CURLcode> outcome;
    int count = 0;
    while (!outcome && !stop.stop_requested() &&
           curl_.multi_perform(multi, &count) == CURLM_OK) {
      if (const CURLMsg* done = curl_.multi_info_read(multi, &count)) {
        outcome = done->data.result;
      } else {
        curl_.multi_poll(multi, nullptr, 0, 1000, nullptr);
      }
    }
    curl_.multi_remove_handle(multi, easy_.get());
    if (error_) std::rethrow_exception(error_);
    if (!outcome) throw HttpError("the request was cancelled");
    if (*outcome != CURLE_OK) {
      throw HttpError(reason_[0] != 0 ? reason_.data()
                                      : curl_.easy_strerror(*outcome));
    }
    TakeBody(nullptr, 0);  // An empty body makes a file too.
    return std::move(response_);
  }

 private:
  template <typename T>
  void Set(CURLoption option, T value) {
    const CURLcode code = curl_.easy_setopt(easy_.get(), option, value);
    if (code != CURLE_OK) {
      throw Error(fmt::format("libcurl refused an option: {}",
                              curl_.easy_strerror(code)));
    }
  }

  void AddHeader(const std::string& header) {
    if (header.find_first_of("\r\n") != std::string::npos) {
      throw Error("a line break in the HTTP header " +
                  Printable(header.substr(0, header.find(':'))));
    }
    headers_.reset(curl_.slist_append(headers_.release(), header.c_str()));
  }

  void SetTls() {
    const Path trusted =
        request_.ca_file.empty() ? SystemCertificates() : request_.ca_file;
    std::error_code missing;
    if (!trusted.empty()) {
      Set(is_directory(trusted, missing) ? CURLOPT_CAPATH : CURLOPT_CAINFO,
          trusted.c_str());
    }
    if (!request_.client_certificate.empty())
      Set(CURLOPT_SSLCERT, request_.client_certificate.c_str());
    if (!request_.verifies_server) {
      Set(CURLOPT_SSL_VERIFYPEER, 0L);
      Set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
  }

  void SetBody() {
    if (request_.method == "HEAD") Set(CURLOPT_NOBODY, 1L);
    Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (const auto* range = std::get_if<FileRange>(&request_.body)) {
      source_ = OpenFile(range->path, O_RDONLY);
      size_ = range->size;
    } else {
      size_ = std::ssize(std::get<std::string>(request_.body));
      if (size_ == 0 && request_.method != "PUT" && request_.method != "POST") {
        return;
      }
    }
    Set(CURLOPT_UPLOAD, 1L);
    Set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(size_));
    Set(CURLOPT_UPLOAD_BUFFERSIZE, 1L << 19);
    Set(CURLOPT_READFUNCTION, &Call<&Exchange::GiveBody>);
    Set(CURLOPT_READDATA, this);
    // A kept connection that turns out dead makes libcurl send again.
    Set(
        CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int) -> int {
          static_cast<Exchange*>(self)->sent_ = offset;
          return CURL_SEEKFUNC_OK;
        });
    Set(CURLOPT_SEEKDATA, this);
    AddHeader("Expect:");  // The body need not wait for the server's consent.
  }

  void SetLogin() {
    if (!request_.login) return;
    Set(CURLOPT_USERNAME, request_.login->user.c_str());
    Set(CURLOPT_PASSWORD, request_.login->password.c_str());
  }

  // Keeps exceptions out of libcurl.
  template <auto kMethod>
  static size_t Call(char* data, size_t size, size_t count, void* self) {
    auto* exchange = static_cast<Exchange*>(self);
    try {
      return (exchange->*kMethod)(data, size * count);
    } catch (...) {
      exchange->error_ = std::current_exception();
      return CURL_READFUNC_ABORT;  // Ends the other callbacks too.
    }
  }

  size_t GiveBody(char* data, size_t room) {
    room = std::min(room, static_cast<size_t>(size_ - sent_));
    if (const auto* range = std::get_if<FileRange>(&request_.body)) {
      const ssize_t got =
          pread(source_.get(), data, room, range->offset + sent_);
      if (got < 0) throw SystemError("read", range->path);
      if (got == 0 && room > 0) {
        throw Error(range->path.string() + " shrank while it was being sent");
      }
      room = got;
    } else {
      std::get<std::string>(request_.body).copy(data, room, sent_);
    }
    sent_ += static_cast<int64_t>(room);
    return room;
  }

  size_t TakeHeader(const char* data, size_t size) {
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) response_.headers.clear();
    response_.headers.emplace_back(
        line.substr(0, line.find_last_not_of(" \r\n") + 1));
    return size;
  }

  size_t TakeBody(const char* data, size_t size) {
    long status = 0;
    curl_.easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);
    if (response_.ok() && !request_.save_to.empty()) {
      if (!target_) {
        target_ = OpenFile(request_.save_to, O_WRONLY | O_CREAT | O_TRUNC);
      }
      WriteAll(target_.get(), {data, size}, request_.save_to);
    } else if (response_.body.size() + size > kMaxResponseBytes) {
      throw HttpError("the response is larger than 64 MiB");
    } else {
      response_.body += std::string_view(data, size);
    }
    return size;
  }

  const Curl& curl_ = TheCurl();
  const HttpRequest& request_;
  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{
      nullptr, curl_.slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_.easy_init(),
                                               curl_.easy_cleanup};
  Fd source_;
  Fd target_;
  int64_t size_ = 0;
  int64_t sent_ = 0;
  HttpResponse response_;
  std::exception_ptr error_;
};
// NOLINTEND(google-runtime-int)

}  // namespace

std::string HttpResponse::Header(std::string_view name) const {
  for (const std::string& line : headers) {
    const size_t colon = line.find(':');
    if (colon == std::string::npos || Lower(line.substr(0, colon)) != name) {
      continue;
    }
    return line.substr(
        std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
  }
  return "";
}

HttpResponse HttpClient::Send(const HttpRequest& request,
                              const std::stop_token& stop) {
  if (!connections_) {
    connections_.reset(TheCurl().multi_init(), TheCurl().multi_cleanup);
  }
  return Exchange(request).Run(connections_.get(), stop);
}

std::string EscapeUrl(std::string_view text, std::string_view keep) {
  constexpr std::string_view kPlain = "-._~";
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < 128 && std::isalnum(byte) != 0) ||
        kPlain.find(letter) != std::string_view::npos ||
        keep.find(letter) != std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

}  // namespace tune::internal
