#include "json/json.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace tune::internal {
namespace {

bool HasNonFinite(const Json& value) {
  if (value.is_number_float()) return !std::isfinite(value.get<double>());
  return value.is_structured() &&
         std::any_of(value.begin(), value.end(), HasNonFinite);
}

void SpellNonFinite(Json& value) {
  if (value.is_structured()) {
    for (Json& child : value) SpellNonFinite(child);
  } else if (value.is_number_float()) {
    const double number = value.get<double>();
    if (std::isnan(number)) value = "NaN";
    if (std::isinf(number)) value = number > 0 ? "Infinity" : "-Infinity";
  }
}

void ReviveNonFinite(Json& value) {
  if (value.is_structured()) {
    for (Json& child : value) ReviveNonFinite(child);
  } else if (value.is_string()) {
    if (const auto number = AsNumber(value)) value = *number;
  }
}

const Json* FindChild(const Json& parent, std::string_view key) {
  if (parent.is_object()) {
    const auto found = parent.find(key);
    return found == parent.end() ? nullptr : &*found;
  }
  size_t index = 0;
  const char* end = key.data() + key.size();
  const auto parsed = std::from_chars(key.data(), end, index);
  const bool is_index = parsed.ec == std::errc() && parsed.ptr == end;
  return parent.is_array() && is_index && index < parent.size() ? &parent[index]
                                                                : nullptr;
}

void FlattenInto(const Json& object, const std::string& prefix,
                 std::vector<std::pair<std::string, const Json*>>& leaves) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member->is_object() && !member->empty()) {
      FlattenInto(*member, prefix + member.key() + "/", leaves);
    } else {
      leaves.emplace_back(prefix + member.key(), &*member);
    }
  }
}

}  // namespace

std::string Dump(const Json& value, int indent) {
  if (!HasNonFinite(value)) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
  }
  Json spelled = value;
  SpellNonFinite(spelled);
  return Dump(spelled, indent);
}

Json Parse(std::string_view text) { return Json::parse(text); }

Json ParseWithNonFinite(std::string_view text) {
  Json value = Parse(text);
  ReviveNonFinite(value);
  return value;
}

bool NestsTooDeep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      if (++depth > kMaxNesting) return true;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  return false;
}

std::optional<double> AsNumber(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1.0 : 0.0;
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return std::numeric_limits<double>::infinity();
  if (text == "-Infinity") return -std::numeric_limits<double>::infinity();
  return std::nullopt;
}

const Json* FindPath(const Json& root, std::string_view path) {
  // A key may hold a slash itself, as "val/loss" often does.
  if (const Json* whole = FindChild(root, path)) return whole;
  for (size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const Json* child = FindChild(root, path.substr(0, slash));
    if (child == nullptr) continue;
    if (const Json* found = FindPath(*child, path.substr(slash + 1))) {
      return found;
    }
  }
  return nullptr;
}

std::vector<std::pair<std::string, const Json*>> Flatten(const Json& object) {
  std::vector<std::pair<std::string, const Json*>> leaves;
  if (object.is_object()) FlattenInto(object, "", leaves);
  return leaves;
}

}  // namespace tune::internal
