#include "spec/yaml.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "spec/lenient_json.h"

namespace tune::internal {
namespace {

// A node as it is written.
struct YamlNode {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind;
  int line;
  std::string tag;  // "?" for unquoted text without one, and "!" for quoted.
  std::string text;
  // Indexes of nodes: a list's items, or a map's keys and values in turn.
  std::vector<size_t> children = {};
  size_t bytes = 0;  // With aliases written out. 0 until the node has ended.
};

[[noreturn]] void RefuseNesting(int line) {
  throw YamlError(line,
                  fmt::format("it nests deeper than {} levels", kMaxNesting));
}

// Collects the parser's events as nodes. An alias shares its anchor's node, so
// a text that would explode is refused before anything is copied.
class YamlNodes : public YAML::EventHandler {
 public:
  explicit YamlNodes(size_t most_bytes) : most_bytes_(most_bytes) {}

  const std::vector<YamlNode>& nodes() const { return nodes_; }
  const std::vector<size_t>& roots() const { return roots_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp finds empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Open({YamlNode::Kind::kNull, mark.line + 1, "?", ""}, anchor);
    Close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const size_t node = anchors_.at(anchor);
    if (nodes_[node].bytes == 0)
      throw YamlError(mark.line + 1, "an alias stands inside its own anchor");
    bytes_ += nodes_[node].bytes;
    if (bytes_ > most_bytes_) {
      throw YamlError(mark.line + 1,
                      fmt::format("with its aliases written out, the file is "
                                  "larger than {} MiB",
                                  most_bytes_ >> 20));
    }
    Attach(node);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag,
                YAML::anchor_t anchor, const std::string& value) override {
    Open({YamlNode::Kind::kScalar, mark.line + 1, tag, value}, anchor);
    Close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag,
                       YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open({YamlNode::Kind::kList, mark.line + 1, tag, ""}, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag,
                  YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open({YamlNode::Kind::kMap, mark.line + 1, tag, ""}, anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  void Attach(size_t node) {
    (open_.empty() ? roots_ : nodes_[open_.back().first].children)
        .push_back(node);
  }

  void Open(YamlNode node, YAML::anchor_t anchor) {
    if (open_.size() > kMaxNesting) RefuseNesting(node.line);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = nodes_.size();
    Attach(nodes_.size());
    open_.emplace_back(nodes_.size(), bytes_);
    bytes_ += node.text.size() + 1;
    nodes_.push_back(std::move(node));
  }

  void Close() {
    nodes_[open_.back().first].bytes = bytes_ - open_.back().second;
    open_.pop_back();
  }

  size_t most_bytes_;
  size_t bytes_ = 0;
  int document_start_ = -1;
  std::vector<YamlNode> nodes_;
  std::vector<size_t> roots_;
  std::vector<std::pair<size_t, size_t>> open_;  // With bytes_ at their start.
  std::map<YAML::anchor_t, size_t> anchors_;
};

// Nothing if `text` is no number. Throws InputError if it is too large.
std::optional<Json> YamlNumber(std::string text, Dialect dialect) {
  static const RE2 kInfinity(R"([-+]?\.(inf|Inf|INF))");
  static const RE2 kDecimal(R"([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)");
  static const RE2 kGrouped(R"([-+]?\d[\w.]*([eE][-+]\d+)?)");
  static const RE2 kLeadingZero(R"([-+]?0\d+)");
  static const RE2 kHex("0x([[:xdigit:]]+)");
  static const RE2 kOctal("0o([0-7]+)");
  if (RE2::FullMatch(text, kInfinity))
    return text[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return NAN;
  int64_t whole = 0;
  if (dialect == Dialect::kPython) {
    if (RE2::FullMatch(text, kGrouped)) std::erase(text, '_');
    if (RE2::FullMatch(text, kLeadingZero)) {
      if (RE2::FullMatch(text, "(.*)", RE2::Octal(&whole))) return whole;
      return std::nullopt;
    }
  } else if (RE2::FullMatch(text, kOctal, RE2::Octal(&whole))) {
    return whole;
  }
  if (RE2::FullMatch(text, kHex, RE2::Hex(&whole))) return whole;
  if (!RE2::FullMatch(text, kDecimal)) return std::nullopt;
  std::optional<Json> number =
      dialect == Dialect::kOurs ? ParseWrittenNumber(text) : ParseNumber(text);
  if (!number) throw InputError(text + " is beyond the range of numbers");
  return number;
}

Json UnquotedValue(const std::string& text, Dialect dialect) {
  static const RE2 kTruth("true|True|TRUE|false|False|FALSE");
  static const RE2 kOldTruth("yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF");
  if (RE2::FullMatch(text, kTruth) ||
      (dialect == Dialect::kPython && RE2::FullMatch(text, kOldTruth))) {
    const std::string word = Lower(text);
    return word == "true" || word == "yes" || word == "on";
  }
  return YamlNumber(text, dialect).value_or(text);
}

// Makes the JSON of one document, and notes the places of its keys.
class YamlConverter {
 public:
  YamlConverter(const std::vector<YamlNode>& nodes, Dialect dialect)
      : nodes_(nodes), dialect_(dialect) {}

  YamlDocument Run(size_t root) && {
    Json json = Convert(nodes_[root]);
    return {std::move(json), nodes_[root].line, std::move(places_)};
  }

 private:
  [[noreturn]] void Fail(const YamlNode& node, const std::string& problem) {
    throw YamlError(
        node.line, path_.empty() ? problem : Join(path_, "/") + ": " + problem);
  }

  // An argument or a variable is text, so 3.10 stays what it is.
  bool IsAtText() const {
    return dialect_ == Dialect::kOurs &&
           ((path_.size() == 2 && path_[0] == "env") ||
            (path_.size() == 3 && path_[0] == "trainable" &&
             path_[1] == "command"));
  }

  // "str" for !!str, and empty without a tag.
  std::string TagOf(const YamlNode& node, const Strings& allowed) {
    constexpr std::string_view kStandard = "tag:yaml.org,2002:";
    if (node.tag.size() <= 1) return "";
    const std::string tag = node.tag.starts_with(kStandard)
                                ? "!!" + node.tag.substr(kStandard.size())
                                : node.tag;
    if (std::ranges::count(allowed, tag) == 0)
      Fail(node, "the tag " + Quote(tag) + " is not known here");
    return tag.substr(2);
  }

  const std::string& TextOf(const YamlNode& node) {
    if (Parse(Dump(node.text)) != node.text)
      Fail(node, "it holds bytes that are no character; save it as UTF-8");
    return node.text;
  }

  Json Scalar(const YamlNode& node) {
    const std::string tag =
        TagOf(node, {"!!str", "!!int", "!!float", "!!bool"});
    const std::string& text = TextOf(node);
    if (node.tag == "!" || tag == "str" || IsAtText()) return text;
    Json value;
    try {
      value = UnquotedValue(text, dialect_);
    } catch (const InputError& error) {
      Fail(node, error.what());
    }
    if (tag == "float" && value.is_number()) return value.get<double>();
    if (tag.empty() || (tag == "int" && value.is_number_integer()) ||
        (tag == "bool" && value.is_boolean()))
      return value;
    Fail(node, Quote(text) + " is no " + tag);
  }

  Json Child(std::string name, int line, size_t node) {
    path_.push_back(std::move(name));
    if (IsWorthLocating(places_.size(), path_)) {
      // A key that overrides a merged one takes its rank.
      places_.try_emplace(Join(path_, "/"), KeyPlace{line, places_.size()})
          .first->second.line = line;
    }
    Json value = Convert(nodes_[node]);
    path_.pop_back();
    return value;
  }

  // `<<` gives the keys of one object or several, of which the first wins.
  void Merge(const YamlNode& node, Json& object) {
    Json sources = Json::array();
    if (node.kind == YamlNode::Kind::kList) {
      for (const size_t item : node.children)
        sources.push_back(Convert(nodes_[item]));
    } else {
      sources.push_back(Convert(node));
    }
    for (const Json& source : sources) {
      if (!source.is_object()) Fail(node, "<< takes an object, or several");
      object.insert(source.begin(), source.end());
    }
  }

  Json Object(const YamlNode& node) {
    TagOf(node, {"!!map"});
    if (IsAtText()) Fail(node, "put an argument with { or : in quotes");
    Json object = Json::object();
    std::map<std::string, int> seen;
    for (size_t i = 0; i < node.children.size(); i += 2) {
      const YamlNode& key = nodes_[node.children[i]];
      if (key.kind != YamlNode::Kind::kScalar)
        Fail(key, "a key must be text; put it in quotes");
      const auto [first, is_new] = seen.emplace(TextOf(key), key.line);
      if (key.text == "<<" && key.tag == "?") {
        Merge(nodes_[node.children[i + 1]], object);
      } else if (is_new || dialect_ == Dialect::kPython) {
        object[key.text] = Child(key.text, key.line, node.children[i + 1]);
      } else {
        path_.push_back(key.text);
        Fail(key, fmt::format("the key is repeated; it is also on line {}",
                              first->second));
      }
    }
    return object;
  }

  Json Convert(const YamlNode& node) {
    if (node.kind == YamlNode::Kind::kNull) return nullptr;
    if (node.kind == YamlNode::Kind::kScalar) return Scalar(node);
    if (++depth_ > kMaxNesting) RefuseNesting(node.line);
    Json value = Json::array();
    if (node.kind == YamlNode::Kind::kMap) {
      value = Object(node);
    } else {
      TagOf(node, {"!!seq"});
      for (const size_t item : node.children) {
        value.push_back(
            Child(std::to_string(value.size()), nodes_[item].line, item));
      }
    }
    --depth_;
    return value;
  }

  const std::vector<YamlNode>& nodes_;
  Dialect dialect_;
  Strings path_;
  int depth_ = 0;  // Also counts merges, which add nothing to the path.
  KeyPlaces places_;
};

}  // namespace

std::vector<YamlDocument> ParseYaml(const std::string& text, Dialect dialect,
                                    size_t most_bytes) {
  // yaml-cpp 0.7 does not end a line at a lone CR, and misses a quote that is
  // left open unless something follows the last line.
  std::string whole = text;
  RE2::GlobalReplace(&whole, "\r\n?", "\n");
  if (!whole.ends_with('\n')) whole += '\n';
  std::istringstream stream(whole + '#');
  YamlNodes written(most_bytes);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(written);) {
    }
  } catch (const YAML::Exception& error) {
    const size_t odd_space = whole.find("\u00A0");
    const std::string hint =
        odd_space == std::string::npos
            ? "Indent with spaces, close each quote and bracket, and put text "
              "that holds {, [, * or : in quotes"
            : fmt::format(
                  "Line {} has a no-break space, which YAML takes for a letter",
                  std::ranges::count(whole.substr(0, odd_space), '\n') + 1);
    throw YamlError(
        std::min<int>(error.mark.line + 1, std::ranges::count(whole, '\n')),
        fmt::format("not valid YAML: {}. {}", error.msg, hint));
  }
  std::vector<YamlDocument> documents;
  for (const size_t root : written.roots()) {
    const YamlNode& node = written.nodes()[root];
    if (node.kind == YamlNode::Kind::kNull) continue;
    documents.push_back(YamlConverter(written.nodes(), dialect).Run(root));
  }
  return documents;
}

}  // namespace tune::internal
