#include "net/aws.h"

#include <fmt/format.h>
#include <ini.h>
#include <re2/re2.h>

#include <string_view>
#include <utility>

#include "base/text.h"

namespace tune::internal {
namespace {

std::string ValueIn(const Environment& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

// inih cuts long names of sections short, so the wanted one is renamed to this.
constexpr std::string_view kWantedSection = "*";

// The values of the wanted section, as inih passes them on.
struct Section {
  static int Take(void* self, const char* section, const char* name,
                  const char* value) {
    if (section == kWantedSection)
      static_cast<Section*>(self)->Add(name, value);
    return 1;
  }

  // An indented line comes whole, as a further value of the name before it.
  void Add(const std::string& name, const std::string& text) {
    static const RE2 kAssignment(R"(([\w.]+)\s*=\s*(.*))");
    const bool is_indented = name == std::exchange(last_name, name);
    // It belongs to a block such as "s3 =", whose keys are not the profile's.
    if (is_indented && is_in_block) return;
    std::string key = name;
    std::string value = text;
    if (is_indented) RE2::FullMatch(text, kAssignment, &key, &value);
    is_in_block = value.empty();
    values[Lower(key)] = value;
  }

  Environment values;
  std::string last_name;
  bool is_in_block = false;
};

// Lines that are no INI are passed over, as they may be another program's.
Environment ReadSection(const Path& file, const std::string& name) {
  // A session token is far longer than inih's usual limit of 200 bytes.
  [[maybe_unused]] static const int kLongestLine = ini_max_line = 1 << 16;
  std::string text = TryReadFile(file).value_or("");
  RE2::GlobalReplace(&text,
                     R"(\[[ \t]*)" + RE2::QuoteMeta(name) + R"([ \t]*\])",
                     fmt::format("[{}]", kWantedSection));
  Section section;
  ini_parse_string(text.c_str(), Section::Take, &section);
  return section.values;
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
