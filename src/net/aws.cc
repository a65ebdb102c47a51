#include "net/aws.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <re2/re2.h>

#include <array>
#include <map>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace tune::internal {
namespace {

std::string ValueIn(const Environment& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

// The keys of one section of an AWS file. Lines that are no INI are passed
// over, as they may be another program's. INI libraries cut session tokens
// short, or do not know the indented blocks.
Environment ReadSection(const Path& file, const std::string& wanted) {
  static const RE2 kHeading(R"((?:\x{FEFF})?\s*\[\s*(.*?)\s*\].*)");
  static const RE2 kAssignment(R"((\s*)([\w.]+)\s*[=:]\s*(.*?)(?:\s+;.*)?\s*)");
  Environment values;
  std::istringstream lines(TryReadFile(file).value_or(""));
  std::string section, indent, key, value;
  // Deeper lines belong to a block such as "s3 =", and not to the profile.
  size_t deepest = std::string::npos;
  for (std::string line; std::getline(lines, line);) {
    if (RE2::FullMatch(line, kHeading, &section)) {
      deepest = std::string::npos;
    } else if (section == wanted &&
               RE2::FullMatch(line, kAssignment, &indent, &key, &value) &&
               indent.size() <= deepest) {
      deepest = value.empty() ? indent.size() : std::string::npos;
      values[Lower(key)] = value;
    }
  }
  return values;
}

using Sha256Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* BytesOf(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string Sha256(const std::string& text) {
  Sha256Digest digest{};
  SHA256(BytesOf(text), text.size(), digest.data());
  return {digest.begin(), digest.end()};
}

std::string HmacSha256(const std::string& key, const std::string& text) {
  Sha256Digest digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), BytesOf(text),
       text.size(), digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

std::string CanonicalQuery(const std::string& query) {
  std::multimap<std::string, std::string> sorted;
  for (const auto parameter : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    sorted.insert(std::pair<std::string, std::string>(
        absl::StrSplit(parameter, absl::MaxSplits('=', 1))));
  }
  return absl::StrJoin(sorted, "&", absl::PairFormatter("="));
}

}  // namespace

AwsAccess AwsAccess::Find(const Environment& environment) {
  const auto first_of = [&](const Strings& variables, std::string fallback) {
    for (const std::string& name : variables) {
      if (!ValueIn(environment, name).empty()) return environment.at(name);
    }
    return fallback;
  };
  const Path home = Path(first_of({"HOME"}, "/")) / ".aws";
  const std::string name =
      first_of({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
  const Path file =
      first_of({"AWS_SHARED_CREDENTIALS_FILE"}, home / "credentials");
  Environment profile = ReadSection(file, name);
  profile.merge(ReadSection(first_of({"AWS_CONFIG_FILE"}, home / "config"),
                            name == "default" ? name : "profile " + name));

  // The three parts belong together, so they come from one place.
  const bool in_file = ValueIn(environment, "AWS_ACCESS_KEY_ID").empty();
  const auto credential = [&](const std::string& variable) {
    return in_file ? ValueIn(profile, Lower(variable))
                   : ValueIn(environment, variable);
  };
  AwsAccess access{
      .key_id = credential("AWS_ACCESS_KEY_ID"),
      .secret = credential("AWS_SECRET_ACCESS_KEY"),
      .session_token = credential("AWS_SESSION_TOKEN"),
      .region = first_of({"AWS_REGION", "AWS_DEFAULT_REGION"},
                         ValueIn(profile, "region")),
      .endpoint = first_of({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"},
                           ValueIn(profile, "endpoint_url")),
      .ca_bundle = first_of({"AWS_CA_BUNDLE"}, ValueIn(profile, "ca_bundle"))};
  if (access.region.empty()) access.region = "us-east-1";
  if (access.key_id.empty() || access.secret.empty()) {
    throw NoCredentialsError(
        fmt::format("no credentials: set AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY, or put them under [{}] in {}",
                    name, file.string()));
  }
  return access;
}

std::string AwsAccess::BucketUrl(const std::string& bucket) const {
  if (!endpoint.empty())
    return endpoint.substr(0, endpoint.find_last_not_of('/') + 1) + "/" +
           bucket;
  const std::string host = fmt::format("s3.{}.amazonaws.com{}", region,
                                       region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificate covers one label only.
  return bucket.find_first_of("._") == std::string::npos
             ? fmt::format("https://{}.{}", bucket, host)
             : fmt::format("https://{}/{}", host, bucket);
}

void AwsAccess::Sign(HttpRequest& request, std::time_t now,
                     const std::string& body_hash) const {
  static const RE2 kUrl(R"((?:\w+://)?(?:[^/@]*@)?([^/?]*)([^?]*)\??(.*))");
  std::string host, path, query;
  RE2::FullMatch(request.url, kUrl, &host, &path, &query);
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  request.headers.insert(request.headers.end(),
                         {"Host: " + host, "x-amz-date: " + time,
                          "x-amz-content-sha256: " + body_hash});
  if (!session_token.empty())
    request.headers.push_back("x-amz-security-token: " + session_token);

  std::map<std::string, std::string> headers;
  for (const std::string& line : request.headers) {
    const size_t colon = line.find(':');
    std::string value = line.substr(colon + 1);
    absl::RemoveExtraAsciiWhitespace(&value);
    headers[Lower(line.substr(0, colon))] = value;
  }
  std::string names;
  for (const auto& [name, value] : headers)
    names += (names.empty() ? "" : ";") + name;
  const std::string canonical =
      Join({request.method, path, CanonicalQuery(query),
            absl::StrJoin(headers, "\n", absl::PairFormatter(":")), "", names,
            body_hash},
           "\n");

  const Strings scope = {time.substr(0, 8), region, "s3", "aws4_request"};
  std::string key = "AWS4" + secret;
  for (const std::string& part : scope) key = HmacSha256(key, part);
  const std::string signature =
      HmacSha256(key, Join({"AWS4-HMAC-SHA256", time, Join(scope, "/"),
                            absl::BytesToHexString(Sha256(canonical))},
                           "\n"));
  request.headers.push_back(fmt::format(
      "Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, "
      "Signature={}",
      key_id, Join(scope, "/"), names, absl::BytesToHexString(signature)));
}

}  // namespace tune::internal
