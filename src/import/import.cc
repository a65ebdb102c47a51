#include "import/import.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "import/formats.h"

namespace tune::internal {
namespace {

// A kind of file that is imported.
struct ForeignFormat {
  const char* name;
  bool (*recognises)(const Json&);
  void (*read)(const Field&, const ImportInput&, Imported&);
};

// W&B's is last, as the others may have a key named `parameters` too.
constexpr std::array kForeignFormats = {
    ForeignFormat{"a Katib Experiment", IsKatibFile, ImportKatib},
    ForeignFormat{"a Hydra sweeper config", IsHydraFile, ImportHydra},
    ForeignFormat{"an NNI search space or config", IsNniFile, ImportNni},
    ForeignFormat{"a W&B sweep", IsWandbFile, ImportWandb}};

const ForeignFormat* FindForeignFormat(const Json& file) {
  if (!file.is_object() || file.contains("trainable")) return nullptr;
  const auto* found = std::ranges::find_if(
      kForeignFormats,
      [&](const ForeignFormat& format) { return format.recognises(file); });
  return found == kForeignFormats.end() ? nullptr : found;
}

}  // namespace

std::optional<std::string> ForeignFormatOf(const Json& file) {
  if (const ForeignFormat* format = FindForeignFormat(file))
    return format->name;
  return std::nullopt;
}

Imported Import(const Json& file, const ImportInput& input) {
  const ForeignFormat* format = FindForeignFormat(file);
  if (format == nullptr && file.contains("trainable"))
    throw InputError("this is an experiment of tunectl's already");
  if (format == nullptr) {
    throw InputError(
        "expected a W&B sweep (with `parameters`), an NNI search space or "
        "config (`_type`, `searchSpace` or `searchSpaceFile`), a Katib "
        "Experiment (`kind`), or a Hydra config (`hydra.sweeper`)");
  }
  Imported imported{.source = format->name};
  format->read(Field(file), input, imported);
  if (!imported.settings.contains("resources")) {
    imported.changed.emplace_back(
        "Trials run side by side, each with one CPU and no GPU. For a GPU, add "
        "`resources: {cpu: 1, gpu: 1}`.");
  }
  return imported;
}

}  // namespace tune::internal
