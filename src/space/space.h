#ifndef TUNE_SPACE_SPACE_H_
#define TUNE_SPACE_SPACE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/field.h"
#include "space/distribution.h"
#include "space/formula.h"
#include "space/weights.h"

namespace tune::internal {

using SampleFunctions =
    std::map<std::string, std::function<Json(const Json&, uint64_t)>>;

// A search space: the tree that an experiment's `config` describes.
struct Space {
  enum class Kind {
    kConstant,
    kObject,  // `children` under `keys`.
    kList,    // `children` in order.
    kNumber,
    kChoice,   // One of `children`, drawn.
    kOrdinal,  // As kChoice, but neighbours are alike.
    kGrid,     // Each of `children` in turn.
    kFunction,
    kFormula,
  };

  // Throws InputError.
  static Space Read(const Field& field, const SampleFunctions& functions);

  // Adds a list of formulas to `constraints`. Throws InputError.
  void ReadConstraints(const Field& list);

  Kind kind = Kind::kConstant;
  // For kFunction, its name. For a grid over a range, that range in words.
  Json constant;
  std::optional<Distribution> number;
  std::optional<Weights> weights;  // Of a choice whose odds are not even.
  SampleFunctions::mapped_type function;
  std::optional<Formula> formula;
  Strings keys;
  std::vector<Space> children;
  std::vector<Formula> constraints;  // At the root only.

  bool picks_one() const {
    return kind == Kind::kChoice || kind == Kind::kOrdinal ||
           kind == Kind::kGrid;
  }

  // Whether this is an object or a list, and `value` one like it.
  bool has_shape_of(const Json& value) const {
    if (kind == Kind::kObject) return value.is_object();
    return kind == Kind::kList && value.is_array() &&
           value.size() == children.size();
  }
};

// The keys that say how a parameter varies, such as "uniform" and "choice".
const Strings& FormNames();
// The keys that may stand beside one of those.
Strings OptionsOfForm(const std::string& name);
// If `form` stands for one parameter, and not for an object of them: its key
// among FormNames() as it is written, or "$function".
std::optional<std::string> KeyOfForm(const Json& form);

// Values that are given in place of being drawn. Either may be null, or leave
// keys out.
struct Preset {
  const Json* point = nullptr;     // Overrides a grid.
  const Json* proposal = nullptr;  // Yields to a grid.
};

// The number of cells in the grid that `point` leaves open: 1 without a grid.
// Saturates at INT64_MAX.
int64_t GridSize(const Space& space, const Json* point = nullptr);

// Tells `visit` each grid that a cell passes through, and the option it takes.
void VisitCell(const Space& space, int64_t cell,
               const std::function<void(const Space&, size_t)>& visit);

// The cells that `config` may have come from, in order, of the grid that
// `point` leaves open. There are several only if a grid's options overlap.
std::vector<int64_t> CellsOf(const Space& space, const Json& config,
                             const Json* point = nullptr);

// The config for one cell of the grid, in which the first key varies fastest.
// Each parameter has its own random stream, so none shifts another's draw.
Json Sample(const Space& space, uint64_t seed, int64_t cell = 0,
            Preset preset = {});

// Gives the value of a number, or the index of an option; nothing to draw it.
using Picker = std::function<std::optional<double>(const Space&)>;

// As Sample, with the values that `picker` gives, for grids too. Those of
// `point` come first.
Json Assemble(const Space& space, uint64_t seed, const Picker& picker,
              int64_t cell = 0, const Json* point = nullptr);

// A whole config, with its formulas computed afresh.
Json Derive(const Space& space, const Json& config);

// Whether `config` meets the constraints. One that names an inactive key is
// met.
bool Admits(const Space& space, const Json& config);

// Whether anything but grids varies.
bool HasRandomPart(const Space& space);

// Refuses a point that names a key which the space lacks.
void CheckPoint(const Space& space, const Field& point);

// A sentence for each value of a checked point that the space would never give.
Strings DescribeValuesOutside(const Space& space, const Json& point);

// Whether some config of the space has a value at `path`.
bool MayHave(const Space& space, std::string_view path);

// A parameter as `check` lists it.
struct ParameterInfo {
  std::string path;
  std::string range;  // For people, with the condition that makes it active.
  bool varies = false;
};
std::vector<ParameterInfo> DescribeParameters(const Space& space);

}  // namespace tune::internal

#endif  // TUNE_SPACE_SPACE_H_
