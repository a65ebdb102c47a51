// Declarations of the keys of an experiment file.
//
// The folder that acts on a key declares it once, in a function that returns a
// SettingList. Reading, what is stored, what a rerun may change, and the JSON
// schema all follow from that. For example:
//
//   struct RetryOptions {
//     int64_t tries = 3;  // The default.
//   };
//
//   SettingList RetrySettings() {
//     return {{"tries", takes::Integer(1), "How often to try.",
//              Into<&RetryOptions::tries>()}};
//   }
//
//   RetryOptions options;
//   AllowSettings(field, RetrySettings());
//   ReadSettings(field, RetrySettings(), options);
#ifndef TUNE_BASE_SETTING_H_
#define TUNE_BASE_SETTING_H_

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "base/field.h"
#include "base/text.h"
#include "json/json.h"

namespace tune::internal {

struct Setting;
using SettingList = std::vector<Setting>;

// One `type` of scheduler, logger or the like, with the keys that it takes
// besides `type`.
struct Variant {
  const char* name;
  SettingList (*settings)() = nullptr;  // Null if it takes none.
};
using Variants = std::vector<Variant>;

// The values that a key takes. The functions in `takes` make one.
struct SettingType {
  enum class Kind {
    kFlag,
    kInteger,
    kNumber,
    kBytes,
    kName,
    kWord,
    kObject,
    kChoice,
    kCustom
  };
  static constexpr double kNoBound = std::numeric_limits<double>::infinity();

  // A list of such values. With `fewest`, the owner refuses a shorter one, in
  // words that fit the key.
  constexpr SettingType List(int fewest = 0) const {
    SettingType list = *this;
    list.is_list = true;
    list.fewest_items = fewest;
    return list;
  }
  // This, or what the JSON schema `other` describes, which the owner reads.
  constexpr SettingType Or(const char* other) const {
    SettingType either = *this;
    either.alternative = other;
    return either;
  }

  // The value, checked and in its plain form: 0.001 for "1e-3", and a word as
  // it is declared. Objects, choices and custom values pass as they are.
  Json Read(const Field& field) const;
  Strings Words() const;
  // The keys that are declared inside `value`, which is an object of this type.
  // For a choice that names no built-in variant, those of all variants.
  SettingList KeysIn(const Json& value) const;

  Kind kind = Kind::kCustom;
  double low = -kNoBound;
  double high = kNoBound;
  bool excludes_low = false;
  bool is_list = false;
  int fewest_items = 0;
  bool allows_bare_name = false;  // "asha" for {"type": "asha"}.
  const char* words = "";
  SettingList (*settings)() = nullptr;
  Variants (*variants)() = nullptr;
  const char* schema = nullptr;
  const char* alternative = nullptr;
};

namespace takes {

using Kind = SettingType::Kind;

constexpr SettingType Flag() { return {Kind::kFlag}; }
constexpr SettingType Integer(double low, double high = SettingType::kNoBound) {
  return {Kind::kInteger, low, high};
}
constexpr SettingType Number(double low = -SettingType::kNoBound,
                             double high = SettingType::kNoBound) {
  return {Kind::kNumber, low, high};
}
constexpr SettingType NumberAbove(double low,
                                  double high = SettingType::kNoBound) {
  return {
      .kind = Kind::kNumber, .low = low, .high = high, .excludes_low = true};
}
// A number of bytes, or a size such as "4Gi".
constexpr SettingType Bytes() { return {Kind::kBytes}; }
// A string that is not empty.
constexpr SettingType Name() { return {Kind::kName}; }
// One of `words`, such as "min|max", in any letter case.
constexpr SettingType OneOf(const char* words) {
  return {.kind = Kind::kWord, .words = words};
}
constexpr SettingType Object(SettingList (*settings)()) {
  return {.kind = Kind::kObject, .settings = settings};
}
// An object whose `type` decides its other keys.
constexpr SettingType Choice(Variants (*variants)()) {
  return {.kind = Kind::kChoice, .variants = variants};
}
// A Choice, or the name of its type alone.
constexpr SettingType NameOrChoice(Variants (*variants)()) {
  return {
      .kind = Kind::kChoice, .allows_bare_name = true, .variants = variants};
}
// Any other form, given as a JSON schema. The owner checks the value.
constexpr SettingType Custom(const char* schema) { return {.schema = schema}; }

}  // namespace takes

// The member of a struct that receives a key's value. `Into` makes one.
struct SettingTarget {
  const std::type_info* owner = nullptr;  // The struct's type.
  void (*assign)(const Json& value, void* owner) = nullptr;
  Json (*initial)() = nullptr;  // The member's value in a new struct.
};

// Whether a key may change between the runs of one experiment.
enum class OnRerun {
  kAsParent,  // As the object that holds it. At the top level, kMayChange.
  kMayChange,
  kMayRise,
  kFixed,
  kFixedForGrids,  // Fixed if `config` holds a grid.
};

// What the experiment's record keeps of a key.
enum class InRecord {
  kKept,
  kLeftOut,  // It is secret, or would tie the folder to this machine.
  kMasked,   // It is a secret list, or an object of secrets, whose names stay.
};

// One key.
struct Setting {
  const char* name;
  SettingType type;
  const char* help;  // Whole sentences, which editors show.
  // Where the value goes; the member's initial value is the key's default.
  // Without a target, the owner reads the key and `help` gives the default.
  SettingTarget target = {};
  bool required = false;
  OnRerun on_rerun = OnRerun::kAsParent;
  InRecord in_record = InRecord::kKept;
  // At the top level: --amend lifts what `on_rerun` forbids.
  bool amendable = false;
};

// A key whose name ends in "_s" counts seconds, and so takes durations too.
inline bool CountsSeconds(std::string_view key) { return key.ends_with("_s"); }

// The value of a key that `object` has, as SettingType::Read gives it. A number
// may be a duration if the key counts seconds, or the object's `time_attr`
// does.
Json ReadSetting(const Field& object, const Setting& setting);

SettingList JoinSettings(std::initializer_list<SettingList> lists);
// Null if none has this name.
const Setting* FindSetting(const SettingList& settings, std::string_view name);

// Throws InputError unless `object` is an object of declared keys.
void AllowSettings(const Field& object, const SettingList& settings);

// The position of the variant that the object's `type` names. Throws InputError
// if there is none, or if the object has a key that this variant does not take.
size_t ReadVariant(const Field& object, const Variants& variants);

namespace setting_detail {

template <typename Member>
struct MemberTraits;
template <typename Struct, typename T>
struct MemberTraits<T Struct::*> {
  using Owner = Struct;
};

template <typename T>
void Assign(const Json& value, T& member) {
  value.get_to(member);
}
template <typename T>
void Assign(const Json& value, std::optional<T>& member) {
  member = value.get<T>();
}

template <typename T>
Json ValueOf(const T& member) {
  return member;
}
template <typename T>
Json ValueOf(const std::optional<T>& member) {
  return member ? Json(*member) : Json();
}

void Read(const Field& object, const SettingList& settings,
          const std::type_info& type, void* owner);

}  // namespace setting_detail

template <auto kMember>
constexpr SettingTarget Into() {
  using Owner = typename setting_detail::MemberTraits<decltype(kMember)>::Owner;
  return {&typeid(Owner),
          [](const Json& value, void* owner) {
            setting_detail::Assign(value, static_cast<Owner*>(owner)->*kMember);
          },
          [] { return setting_detail::ValueOf(Owner().*kMember); }};
}

// Reads each key that has a target, all of which must be members of `Owner`. A
// member whose key is absent keeps its value. Other keys are passed over, as
// several owners may share an object. Throws InputError.
template <typename Owner>
void ReadSettings(const Field& object, const SettingList& settings,
                  Owner& owner) {
  setting_detail::Read(object, settings, typeid(Owner), &owner);
}

// The variants in a catalog: an array of structs with a `name` and `settings`,
// and whatever else it takes to make one.
template <typename Catalog>
Variants VariantsOf(const Catalog& catalog) {
  Variants variants;
  variants.reserve(catalog.size());
  for (const auto& entry : catalog)
    variants.push_back({entry.name, entry.settings});
  return variants;
}

Strings NamesOf(const Variants& variants);
// Its keys, without `type`.
SettingList SettingsOf(const Variant& variant);

}  // namespace tune::internal

#endif  // TUNE_BASE_SETTING_H_
