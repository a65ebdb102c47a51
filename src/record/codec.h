// Entries as the `facts` table holds them. Every name here is part of the
// stored format: add keys with defaults, and never change one.
#ifndef TUNE_RECORD_CODEC_H_
#define TUNE_RECORD_CODEC_H_

#include <string>
#include <string_view>

#include "json/json.h"
#include "model/entry.h"

namespace tune::internal {

// The `kind` and `body` of a row of `facts`.
struct StoredFact {
  const char* kind;
  Json body;
};

// Such as "attempt_started".
const char* KindOf(const Entry& entry);

const char* EndCauseName(EndCause cause);
std::optional<EndCause> EndCauseNamed(std::string_view name);

// For any entry but a Result, which has a table of its own.
StoredFact EncodeFact(const Entry& entry);
// Throws if the kind is unknown or the body does not fit it.
Entry DecodeFact(std::string_view kind, const Json& body);

}  // namespace tune::internal

#endif  // TUNE_RECORD_CODEC_H_
