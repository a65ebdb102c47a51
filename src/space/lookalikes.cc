#include "space/lookalikes.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "import/ranges.h"
#include "space/space.h"

namespace tune::internal {
namespace {

constexpr const char* kForeign = "is another tool's way to write a range";

std::string WithAdvice(const Json& form, const std::string& problem,
                       const std::optional<Json>& ours) {
  constexpr size_t kLongest = 1000;
  const std::string advice =
      ours && Dump(*ours).size() <= kLongest
          ? Dump(*ours)
          : "a distribution of ours (`tunectl import` translates whole files)";
  return fmt::format(
      R"({} {}{}; write {}, or {{"const": ...}} to keep it as it is)",
      Quote(form), problem,
      ours && ours->contains("qrandint") ? " (qrandint gives whole numbers)"
                                         : "",
      advice);
}

// With `guess` as the advice, unless the form is a known one.
[[noreturn]] void RefuseAsConstant(const Field& field,
                                   const std::string& problem,
                                   const std::optional<Json>& guess) {
  const auto known = RecogniseRange(field.json());
  field.Fail(WithAdvice(field.json(), problem, known ? known->ours : guess));
}

bool IsPlainlyForeign(const Json& form) {
  const auto has_ends = [&](const char* low, const char* high) {
    return form.contains(low) && form.contains(high) &&
           !form[low].is_object() && !form[high].is_object();
  };
  return form.contains("_type") || has_ends("min", "max") ||
         has_ends("low", "high") ||
         (form.contains("values") && form["values"].is_array());
}

bool HoldsForm(const Json& value) {
  return KeyOfForm(value) ||
         (value.is_structured() &&
          std::any_of(value.begin(), value.end(), HoldsForm));
}

// As C++ makes of {"uniform", {0, 1}}, which lacks a pair of braces.
bool IsUnbracedForm(const Json& form) {
  return form.is_array() && form.size() > 1 && form[0].is_string() &&
         std::ranges::count(FormNames(), form[0].get<std::string>()) > 0 &&
         (!form[1].is_string() || form[0] == "expr");
}

// `is_items` if the field is the list that a form takes.
void AddLookalikes(const Field& field, Strings& warnings,
                   bool is_items = false) {
  const Json& form = field.json();
  if (const auto key = KeyOfForm(form)) {
    if (Lower(*key) != "const" && form[*key].is_array())
      AddLookalikes(field.Get(*key), warnings, true);
  } else if (!is_items && IsUnbracedForm(form)) {
    const Json arguments =
        form.size() == 2 ? form[1]
                         : Json(Json::array_t(form.begin() + 1, form.end()));
    warnings.push_back(
        field.key() + ": " +
        WithAdvice(form,
                   "is a constant list (in C++, a pair of braces may be "
                   "missing, which the helpers of tune/space.h rule out)",
                   Json{{form[0].get<std::string>(), arguments}}));
  } else if (const auto range = RecogniseRange(form);
             range && !HoldsForm(form)) {
    warnings.push_back(
        field.key() + ": " +
        WithAdvice(form, std::string(kForeign) + ", but a constant here",
                   range->ours));
  } else if (form.is_array()) {
    for (const Field& item : field.Items()) AddLookalikes(item, warnings);
  } else if (form.is_object()) {
    for (const auto& [name, member] : field.Members())
      AddLookalikes(member, warnings);
  }
}

}  // namespace

void RefuseLookalike(const Field& object) {
  const Json& form = object.json();
  // Katib's ends mean nothing without the type beside them.
  if (IsPlainlyForeign(form) || (form.contains("feasibleSpace") &&
                                 IsPlainlyForeign(form["feasibleSpace"])))
    RefuseAsConstant(object, kForeign, std::nullopt);
  for (const auto& [key, value] : object.Members()) {
    const std::string name = Lower(key);
    if (!value.json().is_array() || name == "const") continue;
    if (form.size() == 1) {
      const auto meant =
          name == "grid" ? "grid_search" : Nearest(key, FormNames());
      // Short names are near to too many ordinary words.
      if (meant && *meant != "const" && *meant != "expr") {
        RefuseAsConstant(object, "nearly names a distribution",
                         Json{{*meant, value.json()}});
      }
    } else if (std::ranges::count(FormNames(), name) > 0) {
      const Strings options = OptionsOfForm(name);
      RefuseAsConstant(
          object,
          fmt::format("has other keys beside {}, which takes {}", name,
                      options.empty() ? "none" : "only " + Join(options)),
          std::nullopt);
    }
  }
}

Strings WarnAboutLookalikes(const Field& config) {
  Strings warnings;
  for (const auto& [name, member] : config.Members()) {
    // As when a line of YAML is indented too little.
    if (member.json().is_array() && std::ranges::count(FormNames(), name) > 0) {
      warnings.push_back(fmt::format(
          "{}: this is a constant named {}; put it under the name of its "
          R"(parameter, or write {{"const": ...}} to keep it as it is)",
          member.key(), Quote(name)));
    }
    AddLookalikes(member, warnings);
  }
  return warnings;
}

}  // namespace tune::internal
