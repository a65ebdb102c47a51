#include "files/additions.h"

#include <algorithm>
#include <utility>

#include "os/durable.h"

namespace tune::internal {

Path AdditionPath(const Path& experiment, const std::string& id) {
  return experiment / "added" / (id + ".json");
}

void QueueAddition(const Path& experiment, const Addition& addition) {
  const Path path = AdditionPath(experiment, addition.id);
  const Path draft = path.string() + std::string(kDraftSuffix);
  MakeDirsDurably(path.parent_path());
  WriteFile(draft, Dump(addition.values) + '\n');
  Sync(draft);
  std::filesystem::rename(draft, path);
  Sync(path.parent_path());
}

Strings ListAdditions(const Path& experiment) {
  Strings ids;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(
           AdditionPath(experiment, "").parent_path(), error)) {
    if (entry.path().extension() == ".json") ids.push_back(entry.path().stem());
  }
  std::ranges::sort(ids);
  return ids;
}

Addition ReadAddition(const Path& experiment, const std::string& id) {
  const Path path = AdditionPath(experiment, id);
  const std::string text = ReadFile(path);
  Json values = NestsTooDeep(text) ? Json() : Json::parse(text, nullptr, false);
  if (!values.is_object()) throw Error(path.string() + " holds no JSON object");
  return {id, std::move(values)};
}

}  // namespace tune::internal
