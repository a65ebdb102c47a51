#include "import/hydra_sweep.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tune::internal {
namespace {

// What a word without quotes means to Hydra.
Json HydraPrimitive(const std::string& word) {
  static const RE2 kNumber(
      R"((?i)[-+]?(inf|nan|((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[-+]?\d(_?\d)*)?))");
  std::string plain = Lower(word);
  if (plain == "true" || plain == "false") return plain == "true";
  if (plain == "null") return nullptr;
  if (!RE2::FullMatch(word, kNumber)) return word;
  std::erase(plain, '_');
  return ParseNumber(plain).value_or(word);
}

// Parses one text by recursive descent, and applies functions as it goes.
class HydraSweepParser {
 public:
  explicit HydraSweepParser(const Field& field)
      : field_(field), text_(field.Text()) {}

  HydraSweep Run() {
    std::vector<HydraSweep> items = {Item(0)};
    while (Take(',')) items.push_back(Item(0));
    if (at_ < text_.size()) Fail("has a stray " + Quote(text_.substr(at_, 1)));
    return OneOrChoice(items);
  }

 private:
  using Kind = HydraSweep::Kind;
  using Named = std::map<std::string, HydraSweep>;

  [[noreturn]] void Fail(const std::string& problem) const {
    field_.Fail(Quote(text_) + " " + problem);
  }

  // Skips spaces, and then `letter` if that is next.
  bool Take(char letter) {
    at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
    if (at_ == text_.size() || text_[at_] != letter) return false;
    ++at_;
    return true;
  }

  // Calls `read` for each item of a list that `closing` ends.
  template <typename F>
  void UpTo(char closing, F read) {
    if (Take(closing)) return;
    do {
      read();
    } while (Take(','));
    if (!Take(closing)) Fail(std::string("lacks a ") + closing);
  }

  // After its opening quote. Backslashes are special only before a quote.
  std::string Quoted(char quote) {
    std::string text;
    for (size_t slashes = 0; at_ < text_.size();) {
      const char letter = text_[at_++];
      if (letter == quote) {
        text.resize(text.size() - (slashes + 1) / 2);
        if (slashes % 2 == 0) return text;
      }
      slashes = letter == '\\' ? slashes + 1 : 0;
      text += letter;
    }
    Fail("lacks a closing quote");
  }

  // Up to one of `ends`, without escapes and the spaces after it.
  std::string Word(std::string_view ends) {
    constexpr std::string_view kEscaped = "\\()[]{}:=, \t";
    std::string word;
    size_t size = 0;
    while (at_ < text_.size() && ends.find(text_[at_]) == std::string::npos) {
      size_t count = 1;
      const bool escapes = text_[at_] == '\\' &&
                           kEscaped.find(text_[at_ + 1]) != std::string::npos;
      if (escapes) ++at_;
      if (text_.compare(at_, 2, "${") == 0)
        count = std::min(text_.find('}', at_), text_.size() - 1) + 1 - at_;
      word += text_.substr(at_, count);
      at_ += count;
      if (escapes || (word.back() != ' ' && word.back() != '\t'))
        size = word.size();
    }
    return word.substr(0, size);
  }

  Json ValueOf(const HydraSweep& item) const {
    if (item.kind != Kind::kValue) Fail("has a sweep where a value belongs");
    return item.json;
  }

  HydraSweep ChoiceOf(const std::vector<HydraSweep>& items) const {
    if (items.empty()) Fail("has a function without arguments");
    HydraSweep choice{Kind::kChoice, Json::array()};
    for (const HydraSweep& item : items) choice.json.push_back(ValueOf(item));
    return choice;
  }

  HydraSweep OneOrChoice(const std::vector<HydraSweep>& items) const {
    return items.size() == 1 ? items[0] : ChoiceOf(items);
  }

  HydraSweep Item(int depth) {
    if (depth == kMaxNesting / 2) Fail("nests too deep");
    Json value;
    if (Take('\'') || Take('"')) {
      value = Quoted(text_[at_ - 1]);
    } else if (Take('[')) {
      value = Json::array();
      UpTo(']', [&] { value.push_back(ValueOf(Item(depth + 1))); });
    } else if (Take('{')) {
      value = Json::object();
      UpTo('}', [&] {
        Take(' ');
        const std::string key = Word(":,()[]{}='\"");
        if (!Take(':')) Fail("has a key without a value");
        value[key] = ValueOf(Item(depth + 1));
      });
    } else {
      const std::string word = Word(",()[]{}='\"");
      if (Take('(')) return Call(word, depth);
      if (word.empty() && !text_.empty()) Fail("lacks a value");
      value = HydraPrimitive(word);
    }
    return {Kind::kValue, std::move(value)};
  }

  HydraSweep Call(const std::string& function, int depth) {
    std::vector<HydraSweep> arguments;
    Named named;
    UpTo(')', [&] {
      HydraSweep argument = Item(depth + 1);
      if (Take('=')) {
        const std::string name = FormatValue(argument.json);
        argument = Item(depth + 1);
        if (name != "sweep" && name != "value" && name != "list") {
          named[name] = std::move(argument);
          return;
        }
      }
      arguments.push_back(std::move(argument));
    });
    if (function == "range" || function == "interval")
      return Span(function == "range", arguments, std::move(named));
    if (function == "glob")
      Fail("needs Hydra's config folder; write its options as a choice");
    const bool reverses =
        named.contains("reverse") && named["reverse"].json == true;
    if (function == "sort") named.erase("reverse");
    if (!named.empty())
      Fail("has the unknown argument " + named.begin()->first);
    if (function == "choice") return ChoiceOf(arguments);
    if (function == "tag" && arguments.size() > 1) {
      HydraSweep sweep = arguments.back();
      sweep.log = std::ranges::count(arguments, "log", &HydraSweep::json) > 0;
      return sweep;
    }
    HydraSweep sweep = OneOrChoice(arguments);
    if (function == "shuffle" && sweep.kind != Kind::kValue) {
      sweep.shuffled = true;
    } else if (function == "sort") {
      // Only in a list does the order change what a trial gets.
      if (sweep.kind != Kind::kValue || !sweep.json.is_array()) return sweep;
      std::sort(sweep.json.begin(), sweep.json.end());
      if (reverses) std::reverse(sweep.json.begin(), sweep.json.end());
    } else {
      Cast(function, sweep.json);
      const bool is_span =
          sweep.kind == Kind::kRange || sweep.kind == Kind::kInterval;
      if (is_span && !sweep.json[0].is_number()) Fail("casts numbers away");
      // In Hydra, a cast keeps only the tags of an interval.
      sweep.shuffled = false;
    }
    return sweep;
  }

  HydraSweep Span(bool is_range, const std::vector<HydraSweep>& arguments,
                  Named named) const {
    const Strings names =
        is_range ? Strings{"start", "stop", "step"} : Strings{"start", "end"};
    for (size_t i = 0; i < arguments.size(); ++i)
      named[i < names.size() ? names[i] : "surplus"] = arguments[i];
    if (is_range && !named.contains("stop"))
      named["stop"] = std::exchange(named["start"], {.json = 0});
    if (is_range) named.try_emplace("step", HydraSweep{.json = 1});
    HydraSweep span{is_range ? Kind::kRange : Kind::kInterval, Json::array()};
    for (const std::string& name : names) {
      const Json number = ValueOf(named[name]);
      if (!number.is_number() || !std::isfinite(number.get<double>()))
        Fail("needs a number for its " + name);
      span.json.push_back(is_range ? number : Json(number.get<double>()));
    }
    if (named.size() > names.size()) Fail("has an argument too many");
    return span;
  }

  void Cast(const std::string& type, Json& value) const {
    if (value.is_structured()) {
      for (Json& item : value) Cast(type, item);
      return;
    }
    const Json read =
        value.is_string() ? HydraPrimitive(value.get<std::string>()) : value;
    const std::optional<double> number = AsNumber(read);
    if (type == "str" && !value.is_null()) {
      value = FormatValue(value);
    } else if (type == "float" && number) {
      value = *number;
    } else if (type == "int" && number && std::abs(*number) < 0x1p63) {
      value = static_cast<int64_t>(*number);
    } else if (type == "bool" && number) {
      value = *number != 0;
    } else {
      Fail("cannot be kept: it applies " + Quote(type) + " to " + Quote(value));
    }
  }

  const Field& field_;
  std::string text_;
  size_t at_ = 0;
};

}  // namespace

HydraSweep ParseHydraSweep(const Field& text) {
  return HydraSweepParser(text).Run();
}

}  // namespace tune::internal
