#include "files/views.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "files/set_aside.h"

namespace tune::internal {
namespace {

// Each of these returns how many bytes at the start are tunectl's.

bool NamesResultFields(const std::string& line) {
  return std::ranges::all_of(
      std::initializer_list<const char*>{"trial_id", "sequence",
                                         "iterations_since_restore"},
      [&](const char* field) { return line.find(field) != std::string::npos; });
}

int64_t OurJsonLines(std::istream& in) {
  int64_t ours = 0;
  for (std::string line; std::getline(in, line) && !in.eof() &&
                         line.starts_with("{\"") && line.ends_with('}') &&
                         NamesResultFields(line);) {
    ours += std::ssize(line) + 1;
  }
  return ours;
}

int64_t OurCsvRows(std::istream& in) {
  int64_t ours = 0;
  std::optional<int> header_commas;
  std::string row;
  int commas = 0;
  bool quoted = false;
  for (std::string line; std::getline(in, line) && !in.eof();) {
    row.append(line).push_back('\n');
    for (const char letter : line) {
      quoted ^= letter == '"';
      if (letter == ',' && !quoted) ++commas;
    }
    if (quoted) continue;
    if (!header_commas && NamesResultFields(row)) header_commas = commas;
    if (header_commas != std::exchange(commas, 0)) break;
    ours += std::ssize(std::exchange(row, {}));
  }
  return ours;
}

int64_t OurFailures(std::istream& in) {
  std::string text;
  std::getline(in, text, '\0');
  const bool is_ours = text.starts_with("Failure 1, in attempt ") ||
                       text.starts_with("Failure 1\n");
  const size_t last_end = text.rfind("\n\n");
  return is_ours && last_end != std::string::npos
             ? static_cast<int64_t>(last_end) + 2
             : 0;
}

// Where the trial's data begins, if there is any.
std::optional<int64_t> StartOfTrialsData(const Path& view) {
  const Path name = view.filename();
  const auto measure = name == "result.json"    ? OurJsonLines
                       : name == "progress.csv" ? OurCsvRows
                       : name == "error.txt"    ? OurFailures
                                                : nullptr;
  if (measure == nullptr || !exists(symlink_status(view))) return std::nullopt;
  if (!is_regular_file(symlink_status(view))) return 0;
  std::ifstream in(view, std::ios::binary);
  if (!in) throw SystemError("read", view);
  const int64_t ours = measure(in);
  in.clear();
  in.seekg(ours);
  // A loss of power can leave zeros in place of the last rows.
  for (char letter = 0; in.get(letter);) {
    if (letter != '\0') return ours;
  }
  return std::nullopt;
}

}  // namespace

bool HasSize(const Path& file, int64_t size) {
  struct stat info {};
  if (lstat(file.c_str(), &info) != 0) return size == 0;
  return size > 0 && S_ISREG(info.st_mode) && info.st_size == size;
}

bool AppendAt(const Path& file, int64_t size, std::string_view bytes) {
  if (size != 0 && !HasSize(file, size)) return false;
  const int flags = size == 0 ? O_CREAT | O_EXCL : 0;
  const Fd fd(
      open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666));
  if (!fd && (errno == EEXIST || errno == ENOENT)) return false;
  if (!fd) throw SystemError("open", file);
  try {
    WriteAll(fd.get(), bytes, file);
  } catch (const SystemError&) {
    // Half a row would later pass for the trial's.
    std::error_code ignored;
    resize_file(file, size, ignored);
    throw;
  }
  return true;
}

bool HoldsTrialsData(const Path& view) {
  return StartOfTrialsData(view).has_value();
}

void RescueTrialsData(const Path& view) {
  const auto start = StartOfTrialsData(view);
  if (!start) return;
  if (*start == 0) return SetAside(view);
  const Path draft = view.string() + std::string(kDraftSuffix);
  const Fd fd = OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC);
  auto ours = static_cast<size_t>(*start);
  ReadPieces(view, [&](std::string_view piece) {
    const size_t skipped = std::min(ours, piece.size());
    ours -= skipped;
    WriteAll(fd.get(), piece.substr(skipped), draft);
    return true;
  });
  SetAside(draft, view.parent_path(), view.filename());
}

}  // namespace tune::internal
