#include "net/aws.h"

#include <fmt/format.h>

#include <sstream>

#include "base/text.h"

namespace tune::internal {
namespace {

std::string Trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(" \t\r") + 1 - first);
}

std::string ValueIn(const Environment& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

Environment ReadSection(const Path& file, const std::string& section) {
  Environment values;
  std::istringstream lines(TryReadFile(file).value_or(""));
  bool inside = false;
  bool nested = false;  // Under a line such as "s3 =".
  for (std::string line; std::getline(lines, line);) {
    if (nested && (line.starts_with(' ') || line.starts_with('\t'))) continue;
    line = Trimmed(line);
    nested = line.ends_with(" =");
    if (line.starts_with('[')) {
      inside = Trimmed(line.substr(1, line.find(']') - 1)) == section;
    } else if (const size_t equals = line.find('=');
               inside && equals != std::string::npos) {
      values[Lower(Trimmed(line.substr(0, equals)))] =
          Trimmed(line.substr(equals + 1));
    }
  }
  return values;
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
  const std::string name = first_of({"AWS_PROFILE"}, "default");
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

}  // namespace tune::internal
