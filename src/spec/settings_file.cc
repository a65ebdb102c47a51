#include "spec/settings_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "import/import.h"
#include "spec/lenient_json.h"

namespace tune::internal {
namespace {

constexpr size_t kLargestFile = 16 << 20;

// Finds each key's place, and what the parser itself would let pass.
class KeyLocator : public Json::json_sax_t {
 public:
  KeyLocator(const std::string& text, KeyPlaces& places, bool allows_repeats)
      : text_(text),
        stream_(text),
        places_(places),
        allows_repeats_(allows_repeats) {}

  void Run() { Json::sax_parse(stream_, this); }
  int line() {
    const auto offset = std::min<size_t>(
        stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in),
        text_.size());
    // The character just read may be the line's end.
    for (; counted_ + 1 < offset; ++counted_)
      line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool null() override { return Value(); }
  bool boolean(bool /*value*/) override { return Value(); }
  bool number_integer(number_integer_t /*value*/) override { return Value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return Value(); }
  bool number_float(number_float_t /*value*/,
                    const string_t& /*text*/) override {
    return Value();
  }
  bool string(string_t& /*value*/) override { return Value(); }
  bool binary(binary_t& /*value*/) override { return Value(); }
  bool start_object(size_t /*size*/) override { return Open(false); }
  bool start_array(size_t /*size*/) override { return Open(true); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& name) override {
    path_.back() = name;
    if (!levels_.back().seen.insert(name).second && !allows_repeats_) {
      throw InputError(
          fmt::format("{}: the key is repeated; it is also on line {}", Key(),
                      places_[Key()].line));
    }
    Note();
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& token,
                   const Json::exception& error) override {
    std::string reason = error.what();
    const size_t start = reason.find(" - ");
    reason = reason.substr(start == std::string::npos ? reason.find("] ") + 2
                                                      : start + 3);
    reason = reason.substr(0, reason.find("; last read"));
    constexpr size_t kShown = 40;
    throw InputError(fmt::format(
        "not valid JSON: {}, at {}", reason,
        Quote(token.substr(token.size() - std::min(token.size(), kShown)))));
  }

 private:
  // An object or a list that the parser is inside.
  struct Level {
    bool is_list = false;
    int64_t count = 0;
    std::set<std::string> seen = {};
  };

  std::string Key() const { return Join(path_, "/"); }

  void Note() {
    if (IsWorthLocating(places_.size(), path_))
      places_.emplace(Key(), KeyPlace{line(), places_.size()});
  }

  bool Value() {
    if (levels_.empty() || !levels_.back().is_list) return true;
    path_.back() = std::to_string(levels_.back().count++);
    Note();
    return true;
  }

  bool Open(bool is_list) {
    Value();
    if (levels_.size() == kMaxNesting)
      throw InputError(
          fmt::format("it nests deeper than {} levels", kMaxNesting));
    levels_.push_back({is_list});
    path_.emplace_back();
    return true;
  }

  bool Close() {
    levels_.pop_back();
    path_.pop_back();
    return true;
  }

  const std::string& text_;
  std::istringstream stream_;
  KeyPlaces& places_;
  const bool allows_repeats_;
  std::vector<Level> levels_;
  Strings path_;  // The key or the position at each level.
  size_t counted_ = 0;
  int line_ = 1;
};

Json ValueOfText(const std::string& text) {
  if (NestsTooDeep(text))
    throw InputError(
        fmt::format("it nests deeper than {} levels", kMaxNesting));
  if (Json::accept(text)) return Parse(WriteOutExponents(text));
  if (text.starts_with('{') || text.starts_with('[')) {
    throw InputError(
        "the value starts like JSON but is none; put a string in double "
        "quotes");
  }
  // Such as ".5", which JSON lacks.
  const auto number = ParseNumber(text);
  return number && text.find('.') != std::string::npos ? *number : Json(text);
}

Json& ChildToSet(Json& parent, const std::string& name) {
  if (parent.is_array()) {
    const auto index = ParseNumber(name);
    if (!index || !index->is_number_integer() || *index < 0 ||
        *index >= parent.size()) {
      throw InputError(fmt::format("{} is no position in a list of {}",
                                   Quote(name), parent.size()));
    }
    return parent[index->get<size_t>()];
  }
  if (!parent.is_object() && !parent.is_null())
    throw InputError(
        fmt::format("{} has no key {}", Quote(parent), Quote(name)));
  return parent[name];
}

}  // namespace

SettingsFile SettingsFile::Read(const Path& path, Dialect dialect) {
  try {
    return {path, ReadFile(path, kLargestFile), dialect};
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
}

SettingsFile::SettingsFile(Path path, const std::string& bytes, Dialect dialect)
    : path_(std::move(path)) {
  if (bytes.size() > kLargestFile) Fail(0, "the file is larger than 16 MiB");
  std::string text;
  try {
    text = DecodeText(bytes);
  } catch (const InputError& error) {
    Fail(0, error.what());
  }
  const std::string extension = Lower(path_.extension().string());
  if (extension == ".yaml" || extension == ".yml" ||
      (dialect == Dialect::kPython && extension != ".json")) {
    ReadYaml(text, dialect);
  } else {
    ReadJson(ToStrictJson(std::move(text)), dialect);
  }
  next_rank_ = places_.size();
  if (!json_.is_object())
    Fail(1, fmt::format("got {}, expected an object", Quote(json_)));
  if (dialect != Dialect::kOurs) return;
  if (const auto format = ForeignFormatOf(json_)) {
    Fail(0, fmt::format("this is {}, so import it first: tunectl import {} > "
                        "imported.yaml",
                        *format, path_.string()));
  }
  if (json_["name"].is_null()) json_["name"] = path_.stem().string();
}

void SettingsFile::Fail(int line, const std::string& problem) const {
  throw InputError(fmt::format("{}{}: {}", path_.string(),
                               line > 0 ? fmt::format(":{}", line) : "",
                               problem));
}

void SettingsFile::RefuseNul(const std::string& text) const {
  if (text.find('\0') == std::string::npos) return;
  Fail(1,
       "it holds NUL bytes; expected UTF-8, or UTF-16 with a byte-order mark");
}

void SettingsFile::ReadJson(const std::string& text, Dialect dialect) {
  RefuseNul(text);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
    Fail(0,
         R"(the file is empty; expected an object such as {"trainable": ...})");
  }
  KeyLocator locator(text, places_, /*allows_repeats=*/false);
  try {
    locator.Run();
  } catch (const InputError& error) {
    Fail(locator.line(), error.what());
  }
  json_ = Parse(dialect == Dialect::kOurs ? WriteOutExponents(text) : text);
}

void SettingsFile::ReadYaml(const std::string& text, Dialect dialect) {
  RefuseNul(text);
  std::vector<YamlDocument> documents;
  try {
    documents = ParseYaml(text, dialect, kLargestFile);
  } catch (const YamlError& error) {
    Fail(error.line(), error.what());
  }
  if (documents.empty())
    Fail(0, "the file is empty; expected keys such as `trainable:`");
  // A Katib Experiment may come with other manifests.
  auto chosen = std::ranges::find_if(documents, [](const YamlDocument& one) {
    return ForeignFormatOf(one.json).has_value();
  });
  if (chosen == documents.end()) {
    if (documents.size() > 1)
      Fail(documents[1].first_line, "a second document begins; expected one");
    chosen = documents.begin();
  }
  json_ = std::move(chosen->json);
  places_ = std::move(chosen->places);
}

void SettingsFile::Set(const std::string& assignment) try {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0)
    throw InputError("expected KEY=VALUE, such as num_samples=8");
  const std::string key = assignment.substr(0, equals);
  if (std::ranges::count(key, '/') >= kMaxNesting)
    throw InputError("the key nests too deep");
  if (key.starts_with("scheduler/") || key.starts_with("searcher/")) {
    Json& choice = json_[key.substr(0, key.find('/'))];
    if (choice.is_string()) choice = {{"type", choice}};
  }
  Json* slot = &json_;
  for (std::string rest = key;;) {
    // A name may hold a slash itself, as "val/loss" does.
    const size_t slash =
        slot->contains(rest) ? std::string::npos : rest.find('/');
    slot = &ChildToSet(*slot, rest.substr(0, slash));
    if (slash == std::string::npos) break;
    rest.erase(0, slash + 1);
  }
  const std::string value = assignment.substr(equals + 1);
  *slot = ValueOfText(value);
  std::erase_if(places_, [&](const auto& entry) {
    return entry.first.starts_with(key + "/");
  });
  for (size_t slash = key.find('/'); slash != std::string::npos;
       slash = key.find('/', slash + 1)) {
    places_.emplace(key.substr(0, slash), KeyPlace{0, next_rank_++});
  }
  // A key that the file has keeps its rank.
  places_.emplace(key, KeyPlace{0, next_rank_++}).first->second.line = 0;
  if (slot->is_structured()) RankKeysIn(value, key + "/");
} catch (const InputError& error) {
  throw InputError(
      fmt::format("--set {}: {}", Quote(assignment), error.what()));
}

Json SettingsFile::SetEach(const std::string& object) {
  Json members = Parse(object);
  for (const auto& [key, value] : members.items()) Set(key + "=" + Dump(value));
  // Dump has sorted the keys.
  RankKeysIn(object, "");
  return members;
}

void SettingsFile::RankKeysIn(const std::string& text,
                              const std::string& prefix) {
  KeyPlaces found;
  KeyLocator(text, found, /*allows_repeats=*/true).Run();
  for (const auto& [key, place] : found)
    places_[prefix + key] = {0, next_rank_ + place.rank};
  next_rank_ += found.size();
}

Strings SettingsFile::ParameterOrder() const {
  // A parameter's path does not say in which option it stands.
  static const RE2 kOption(R"(/(?:choice|ordinal|grid_search)/\d+\b)");
  constexpr std::string_view kConfig = "config/";
  std::map<size_t, std::string> ranked;
  for (const auto& [key, place] : places_) {
    if (key.starts_with(kConfig))
      ranked[place.rank] = key.substr(kConfig.size());
  }
  Strings paths;
  std::set<std::string> seen;
  for (auto& [rank, path] : ranked) {
    RE2::GlobalReplace(&path, kOption, "");
    if (seen.insert(path).second) paths.push_back(std::move(path));
  }
  return paths;
}

InputError SettingsFile::Locate(const InputError& error) const {
  for (std::string key = error.key(); !key.empty();
       key.resize(key.rfind('/') == std::string::npos ? 0 : key.rfind('/'))) {
    const auto found = places_.find(key);
    if (found == places_.end()) continue;
    if (found->second.line == 0) {
      const std::string text = error.what();
      return InputError(text.starts_with(key)
                            ? "--set " + text
                            : fmt::format("--set {}: {}", key, text));
    }
    return InputError(fmt::format("{}:{}: {}", path_.string(),
                                  found->second.line, error.what()));
  }
  return InputError(fmt::format("{}: {}", path_.string(), error.what()));
}

}  // namespace tune::internal
