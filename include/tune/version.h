// The version of these headers.
#ifndef TUNE_VERSION_H_
#define TUNE_VERSION_H_

// NOLINTBEGIN(modernize-macro-to-enum): they are for #if.
#define TUNE_VERSION_MAJOR 0
#define TUNE_VERSION_MINOR 2
#define TUNE_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

#define TUNE_VERSION_AT_LEAST(major, minor, patch)            \
  (TUNE_VERSION_MAJOR * 1000000 + TUNE_VERSION_MINOR * 1000 + \
       TUNE_VERSION_PATCH >=                                  \
   (major)*1000000 + (minor)*1000 + (patch))

#endif  // TUNE_VERSION_H_
