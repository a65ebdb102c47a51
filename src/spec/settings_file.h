#ifndef TUNE_SPEC_SETTINGS_FILE_H_
#define TUNE_SPEC_SETTINGS_FILE_H_

#include <string>

#include "base/error.h"
#include "base/text.h"
#include "json/json.h"
#include "os/file.h"
#include "spec/yaml.h"

namespace tune::internal {

// An experiment file as people type it: YAML, or JSON with comments and
// trailing commas; with a byte-order mark or in UTF-16. With Dialect::kPython,
// another tuner's file. All failures are InputErrors that name the place.
class SettingsFile {
 public:
  static SettingsFile Read(const Path& path, Dialect dialect = Dialect::kOurs);
  // `path` tells YAML from JSON, and serves messages and the default name.
  SettingsFile(Path path, const std::string& bytes,
               Dialect dialect = Dialect::kOurs);

  const Json& json() const { return json_; }

  // KEY=VALUE, where "/" goes into an object or a list, and a VALUE that is not
  // JSON is a string.
  void Set(const std::string& assignment);
  // Sets each member of `object`, which is JSON text. Returns it parsed.
  Json SetEach(const std::string& object);

  // The paths within `config` as they are written, one after the other, for
  // Experiment::parameter_order.
  Strings ParameterOrder() const;

  // `error`, led by the file and line of its key.
  InputError Locate(const InputError& error) const;

 private:
  // `line` is 0 for the file as a whole.
  [[noreturn]] void Fail(int line, const std::string& problem) const;
  void RefuseNul(const std::string& text) const;
  void ReadJson(const std::string& text, Dialect dialect);
  void ReadYaml(const std::string& text, Dialect dialect);
  // Ranks the keys of JSON `text`, each after `prefix`, behind all others.
  void RankKeysIn(const std::string& text, const std::string& prefix);

  Path path_;
  Json json_;
  KeyPlaces places_;  // The line is 0 for a key from Set.
  size_t next_rank_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_SPEC_SETTINGS_FILE_H_
