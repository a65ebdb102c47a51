// The formats that are imported, one in each file. Is...File recognises a whole
// file and Import... translates it; ...Parameter gives our form for one of its
// parameters. All throw InputError for what they cannot keep.
#ifndef TUNE_IMPORT_FORMATS_H_
#define TUNE_IMPORT_FORMATS_H_

#include <string>

#include "import/import.h"

namespace tune::internal {

bool IsWandbFile(const Json& file);
void ImportWandb(const Field& file, const ImportInput& input, Imported& out);
Json WandbParameter(const Field& parameter, bool in_grid, Imported& out);

bool IsNniFile(const Json& file);
void ImportNni(const Field& file, const ImportInput& input, Imported& out);
Json NniParameter(const Field& parameter, Imported& out);

bool IsKatibFile(const Json& file);
void ImportKatib(const Field& file, const ImportInput& input, Imported& out);
Json KatibParameter(const Field& parameter, const std::string& algorithm,
                    Imported& out);

bool IsHydraFile(const Json& file);
void ImportHydra(const Field& file, const ImportInput& input, Imported& out);
// Of `params`, such as "interval(0,1)".
Json HydraParameter(const Field& parameter, bool for_optuna);
// Of `search_space`, such as {"type": "int", "low": 1, "high": 8}.
Json OptunaParameter(const Field& parameter, Imported& out);

}  // namespace tune::internal

#endif  // TUNE_IMPORT_FORMATS_H_
