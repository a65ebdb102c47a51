#include "upload/settings.h"

#include <algorithm>

#include "os/user_path.h"

namespace tune::internal {
namespace {

SettingList StoreSettings() {
  return {{.name = "to",
           .type = takes::Custom(R"({"type": "string", "minLength": 1})"),
           .help = "The copy is at TO/NAME.",
           .required = true},
          {"sync_to_head", takes::Flag(),
           "The head's folder holds every checkpoint too.",
           Into<&Upload::sync_to_head>()},
          {"wait_for_upload", takes::Flag(),
           "A trial goes on only once its checkpoint is in the store.",
           Into<&Upload::wait_for_upload>()},
          {.name = "sync_command",
           .type = takes::Name().List(1),
           .help = "Copies the content of the folder {source} into {target}.",
           .in_record = InRecord::kMasked},
          {.name = "delete_command",
           .type = takes::Name().List(1),
           .help = "Removes the folder {target}.",
           .in_record = InRecord::kMasked},
          {"timeout_s", takes::Number(0.1, 86400),
           "How long a failing transfer is tried again.",
           Into<&Upload::timeout_s>()}};
}

Strings ReadTemplate(const Field& field, const Strings& placeholders) {
  Strings command;
  for (const Field& word : field.Items()) command.push_back(word.Text());
  for (const std::string& placeholder : placeholders) {
    if (Join(command).find(placeholder) == std::string::npos)
      field.Fail("it needs " + placeholder + " in one of its arguments");
  }
  return command;
}

void ReadCommands(const Field& field, Upload& upload) {
  if (const auto given = field.Find("sync_command")) {
    upload.sync_command = ReadTemplate(*given, {"{source}", "{target}"});
    for (const std::string& word : upload.sync_command) {
      if (word == "--del" || word.starts_with("--delete") ||
          word == "--remove-source-files") {
        given->Fail("it must only copy, so leave out " + word);
      }
    }
  }
  if (const auto given = field.Find("delete_command")) {
    if (upload.sync_command.empty()) given->Fail("it needs a `sync_command`");
    upload.delete_command = ReadTemplate(*given, {"{target}"});
  }
}

// Such as "s3://bucket" or "host:folder".
bool NamesAnotherMachine(const std::string& to) {
  return to.find(':') < to.find('/');
}

void CheckAddress(const Field& field, const std::string& to, bool has_command) {
  const size_t scheme_end = to.find("://");
  const std::string rest =
      scheme_end == std::string::npos ? "" : to.substr(scheme_end + 3);
  const std::string host = rest.substr(0, rest.find('/'));
  if (host.find('@') != std::string::npos && host.find(':') < host.rfind('@'))
    field.Fail("it must not hold a password, as settings are stored");
  if (to.starts_with('-')) field.Expected("an address with no dash in front");
  if (has_command) return;
  if (!to.starts_with("s3://")) {
    field.Expected(
        "s3://BUCKET/PREFIX or a folder; any other store needs a "
        "`sync_command`");
  }
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' ||
           letter == '_';
  };
  const auto is_step = [](const Path& part) {
    return part == "." || part == "..";
  };
  if (host.empty() || !std::ranges::all_of(host, is_plain) ||
      rest.find("//") != std::string::npos ||
      std::ranges::any_of(Path(rest), is_step)) {
    field.Expected(R"(s3://BUCKET/PREFIX, with no "//", "." or ".." in it)");
  }
}

bool Contains(const Path& outer, const Path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

}  // namespace

SettingList UploadSettings() {
  return {{"upload", takes::Object(StoreSettings).Or(R"({"type": "string"})"),
           "A store that keeps a copy: s3://BUCKET/PREFIX, a folder, or "
           "whatever sync_command reaches."}};
}

Upload Upload::Read(const Field& field, const Path& base_dir, const Path& dir) {
  Upload upload{.base_dir = base_dir};
  const bool is_short = field.json().is_string();
  if (!is_short) {
    AllowSettings(field, StoreSettings());
    ReadSettings(field, StoreSettings(), upload);
    ReadCommands(field, upload);
  }
  const Field place = is_short ? field : field.Get("to");
  std::string to = place.Name();
  if (to.starts_with("file:///")) to.erase(0, std::size("file://") - 1);
  if (NamesAnotherMachine(to)) {
    CheckAddress(place, to, !upload.sync_command.empty());
    if (!to.ends_with('/') && !to.ends_with(':')) to += '/';
    upload.prefix = to + dir.filename().string();
    return upload;
  }
  const Path folder = ExpandSetting(place, [&](const std::string& /*url*/) {
    return ExpandUnlessPresent(to, base_dir, dir.filename());
  });
  const Path prefix = weakly_canonical(base_dir / folder) / dir.filename();
  if (Contains(dir, prefix) || Contains(prefix, dir))
    place.Expected("a folder apart from the experiment's own");
  upload.prefix = prefix;
  return upload;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Upload, prefix, sync_to_head,
                                   wait_for_upload, sync_command,
                                   delete_command, base_dir, timeout_s)

std::string Upload::Serialize() const { return Dump(*this); }

Upload Upload::Deserialize(const std::string& text) { return Parse(text); }

}  // namespace tune::internal
