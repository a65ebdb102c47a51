#include "upload/manifest.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>
#include <iterator>
#include <string_view>
#include <utility>

#include "json/json.h"

namespace tune::internal {
namespace {

constexpr int64_t kTrialsInAPage = 256;

Path ManifestPath(const Path& snapshot) { return snapshot / "uploads.json"; }

}  // namespace

bool Manifest::IsIn(const Path& snapshot) {
  return !TryReadFile(ManifestPath(snapshot)).value_or("").empty();
}

ItemKeys Manifest::Read(const Path& snapshot) {
  const Json stored = Parse(ReadFile(ManifestPath(snapshot)));
  ItemKeys keys;
  for (const auto& [name, key] : stored.items()) {
    if (const auto item = UploadItem::Named(name))
      keys.emplace(*item, StoreKey(key.get<std::string>()));
  }
  return keys;
}

void Manifest::Write(const Path& snapshot) {
  for (const int64_t page : std::exchange(outdated_pages_, {})) {
    std::string text;
    const auto end = keys_.lower_bound({(page + 1) * kTrialsInAPage});
    // Only valid names get receipts, and neither they nor keys need escapes.
    for (auto at = keys_.lower_bound({page * kTrialsInAPage}); at != end;
         ++at) {
      fmt::format_to(std::back_inserter(text), ",\n \"{}\": \"{}\"",
                     at->first.Name(), at->second.text());
    }
    text.shrink_to_fit();
    pages_[page] = std::move(text);
  }
  const Path path = ManifestPath(snapshot);
  const Fd file = OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC);
  WriteAll(file.get(), "{", path);
  size_t first_comma = 1;
  for (const auto& [page, text] : pages_) {
    if (text.empty()) continue;
    WriteAll(file.get(),
             std::string_view{text}.substr(std::exchange(first_comma, 0)),
             path);
  }
  WriteAll(file.get(), "\n}\n", path);
}

const StoreKey* Manifest::Find(const UploadItem& item) const {
  const auto found = keys_.find(item);
  return found == keys_.end() ? nullptr : &found->second;
}

bool Manifest::Names(const StoreKey& key) const {
  // An item's key begins with the number of its trial.
  const std::string& text = key.text();
  TrialId trial = 0;
  std::from_chars(text.data() + text.find('/') + 1, text.data() + text.size(),
                  trial);
  for (auto at = keys_.lower_bound({trial});
       at != keys_.end() && at->first.trial == trial; ++at) {
    if (at->second.text() == text) return true;
  }
  return false;
}

ItemKeys Manifest::OfTrial(TrialId trial) const {
  return {keys_.lower_bound({trial}), keys_.lower_bound({trial + 1})};
}

void Manifest::SetTrial(TrialId trial, ItemKeys keys) {
  keys_.erase(keys_.lower_bound({trial}), keys_.lower_bound({trial + 1}));
  keys_.merge(keys);
  outdated_pages_.insert(trial / kTrialsInAPage);
}

}  // namespace tune::internal
