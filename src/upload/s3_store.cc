// S3's REST interface.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <pugixml.hpp>

#include "net/aws.h"
#include "net/http.h"
#include "upload/store.h"

namespace tune::internal {
namespace {

constexpr int64_t kPartBytes = 16 << 20;
constexpr int64_t kMostParts = 10000;

// Empty unless `text` is well-formed, as an answer that was cut short is not.
pugi::xml_document ParseXml(const std::string& text) {
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size())) document.reset();
  return document;
}

std::string DecodeListed(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size()) {
      unsigned char byte = 0;
      std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16);
      plain += static_cast<char>(byte);
      i += 2;
    } else {
      plain += text[i] == '+' ? ' ' : text[i];
    }
  }
  return plain;
}

// Only the code and the message: the rest of an error can quote credentials.
void RequireSuccess(const HttpResponse& response) {
  // Completing an upload can fail after its status has been sent.
  const pugi::xml_document answer = ParseXml(response.body);
  const pugi::xml_node error = answer.child("Error");
  if (response.ok() && error.empty()) return;
  const std::string code = error.child_value("Code");
  std::string message = fmt::format("S3 answered {}", response.status);
  if (!code.empty())
    message += fmt::format(" {}: {}", code, error.child_value("Message"));
  if (const std::string region = response.Header("x-amz-bucket-region");
      !region.empty() && (response.status == 301 || response.status == 400)) {
    message += "; set AWS_REGION to " + region;
  }
  if (response.ok() || response.transient() || code == "RequestTimeout" ||
      code == "IncompleteBody") {
    throw Error(message);
  }
  throw StoreRefusal(message);
}

// A prefix in a bucket. Each file of an object is one S3 object.
class S3Store : public Store {
 public:
  explicit S3Store(StoreSetting setting) : setting_(std::move(setting)) {
    const std::string place =
        setting_.upload.prefix.substr(std::size("s3://") - 1);
    bucket_ = place.substr(0, place.find('/'));
    prefix_ = place.substr(bucket_.size() + 1) + "/";
  }

  Strings Open() override { return ListArea(kRecordArea); }
  Strings ListTrialsArea() override { return ListArea(kTrialsArea); }

  void Put(const Tree& tree, const StoreKey& key) override {
    const Path folder = prefix_ + key.text();
    for (const TreeEntry& entry : tree.entries) {
      if (entry.is_folder) continue;
      const FileRange file{tree.root / entry.path, 0, entry.size};
      const Strings headers =
          entry.executable ? Strings{"x-amz-meta-executable: 1"} : Strings{};
      if (entry.size > kPartBytes) {
        PutInParts(folder / entry.path, file, headers);
      } else {
        Send(folder / entry.path, "",
             {.method = "PUT", .headers = headers, .body = file});
      }
    }
    for (const std::string& empty : EmptyFolders(tree))
      Send(folder / empty / kEmptyMark, "", {.method = "PUT"});
  }

  void Get(const StoreKey& key, const Path& to) override {
    namespace fs = std::filesystem;
    const std::string folder = prefix_ + key.text() + "/";
    MakeDirs(to);
    for (const std::string& name : List(folder, "")) {
      if (name.empty() || name.ends_with('/')) continue;
      MakeDirs((to / name).parent_path());
      if (Send(folder + name, "", {.save_to = to / name})
              .Header("x-amz-meta-executable") == "1") {
        fs::permissions(to / name, fs::perms::owner_exec,
                        fs::perm_options::add);
      }
    }
    RemoveEmptyMarks(to);
  }

  void Remove(const StoreKey& key) override {
    const std::string folder = prefix_ + key.text() + "/";
    for (const std::string& name : List(folder, ""))
      Send(folder + name, "", {.method = "DELETE"});
  }

 private:
  HttpResponse SendOnce(const std::string& key, const std::string& query,
                        HttpRequest request, const std::stop_token& stop) {
    // Found anew, as temporary credentials are renewed in their file.
    const AwsAccess access = AwsAccess::Find(CurrentEnvironment());
    request.url = access.BucketUrl(bucket_) + "/" + EscapeUrl(key, "/") +
                  (query.empty() ? "" : "?" + query);
    access.Sign(request, std::time(nullptr));
    request.ca_file = access.ca_bundle;
    request.connect_timeout_s = setting_.upload.timeout_s / 2;
    request.stall_timeout_s = setting_.upload.timeout_s / 2;
    HttpResponse response = client_.Send(request, stop);
    RequireSuccess(response);
    return response;
  }

  HttpResponse Send(const std::string& key, const std::string& query,
                    const HttpRequest& request) {
    HttpResponse response;
    WithRetries(setting_, [&] {
      response = SendOnce(key, query, request, setting_.stop);
    });
    return response;
  }

  void PutInParts(const std::string& key, const FileRange& file,
                  const Strings& headers) {
    const pugi::xml_document begun = ParseXml(
        Send(key, "uploads=", {.method = "POST", .headers = headers}).body);
    const std::string upload =
        "uploadId=" +
        EscapeUrl(begun.document_element().child_value("UploadId"));
    try {
      const int64_t step = std::max(kPartBytes, file.size / kMostParts + 1);
      std::string parts;
      for (int64_t at = 0; at < file.size; at += step) {
        const int64_t number = at / step + 1;
        const FileRange part{file.path, at, std::min(step, file.size - at)};
        parts += fmt::format(
            "<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
            Send(key, fmt::format("partNumber={}&{}", number, upload),
                 {.method = "PUT", .body = part})
                .Header("etag"));
      }
      Send(key, upload,
           {.method = "POST",
            .body = "<CompleteMultipartUpload>" + parts +
                    "</CompleteMultipartUpload>"});
    } catch (const Error&) {
      Abort(key, upload);
      throw;
    }
  }

  // Parts that are left behind are billed, and show in no listing.
  void Abort(const std::string& key, const std::string& upload) {
    try {
      SendOnce(key, upload, {.method = "DELETE", .timeout_s = 2}, {});
    } catch (const Error&) {
      // The failure that led here is the one to report.
    }
  }

  // Names relative to `folder`, none of which leaves it. With a delimiter,
  // those of its subfolders.
  Strings List(const std::string& folder, const std::string& delimiter) {
    const std::string query =
        (delimiter.empty() ? "" : "delimiter=" + EscapeUrl(delimiter) + "&") +
        "encoding-type=url&list-type=2&prefix=" + EscapeUrl(folder);
    Strings names;
    for (std::string page;;) {
      const pugi::xml_document answer =
          ParseXml(Send("", page + query, {}).body);
      const pugi::xml_node listing = answer.child("ListBucketResult");
      if (listing.empty()) throw Error("the server's answer is no S3 listing");
      for (const pugi::xml_node item : listing.children(
               delimiter.empty() ? "Contents" : "CommonPrefixes")) {
        const std::string key = DecodeListed(
            item.child_value(delimiter.empty() ? "Key" : "Prefix"));
        if (!key.starts_with(folder) || !StaysInside(key.substr(folder.size())))
          throw Error("the listed key " + Quote(key) + " leaves its folder");
        names.push_back(key.substr(folder.size()));
      }
      if (!listing.child("IsTruncated").text().as_bool()) return names;
      page = "continuation-token=" +
             EscapeUrl(listing.child_value("NextContinuationToken")) + "&";
    }
  }

  Strings ListArea(const std::string& area) {
    Strings names = List(prefix_ + area + "/", "/");
    for (std::string& name : names) name = name.substr(0, name.find('/'));
    return names;
  }

  const StoreSetting setting_;
  std::string bucket_;
  std::string prefix_;
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Store> MakeS3Store(const StoreSetting& setting) {
  return std::make_unique<S3Store>(setting);
}

}  // namespace tune::internal
