#include "spec/inputs.h"

#include <algorithm>
#include <numeric>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "spec/pinned_program.h"

namespace tune::internal {
namespace {

constexpr int64_t kLargestSmallInput = 64 << 20;

// An input may be a folder that the experiment's own is in.
Tree ListInput(const wire::Input& input, const Path& experiment) {
  const Path root = std::filesystem::weakly_canonical(input.path());
  return ListTree(root, [&](const std::string& name) {
    const Path child = root / name;
    return std::mismatch(child.begin(), child.end(), experiment.begin(),
                         experiment.end())
               .first != child.end();
  });
}

std::string NameOfInput(const wire::Input& input) {
  return input.relative().empty() ? "the program" : input.relative();
}

// By the path as it is: a link to a program whose file was replaced still
// opens, but no longer resolves.
Tree ListProgram(const wire::Experiment& deployment) {
  return ListTree(deployment.program().path());
}

bool IsSmall(const Tree& tree) {
  int64_t bytes = 0;
  for (const TreeEntry& entry : tree.entries) bytes += entry.size;
  return bytes <= kLargestSmallInput;
}

std::string Fingerprint(const Tree& tree) {
  TreeHasher hasher;
  if (IsSmall(tree)) {
    StreamTree(tree, {&hasher});
    return hasher.sum().digest;
  }
  for (const TreeEntry& entry : tree.entries) {
    hasher.OnEntry(entry);
    const Path path = entry.path.empty() ? tree.root : tree.root / entry.path;
    if (!entry.is_folder)
      hasher.OnData(
          std::to_string(last_write_time(path).time_since_epoch().count()));
  }
  return hasher.sum().digest;
}

}  // namespace

void AddScripts(wire::Experiment& deployment) {
  if (deployment.kind() != wire::Experiment::COMMAND) return;
  for (const std::string& argument : deployment.command()) {
    const Path path =
        (Path(deployment.base_dir()) / argument).lexically_normal();
    std::error_code error;
    const auto listed = [&](const wire::Input& file) {
      return file.path() == path;
    };
    if (!is_regular_file(path, error) ||
        file_size(path, error) > kLargestSmallInput ||
        std::any_of(deployment.files().begin(), deployment.files().end(),
                    listed)) {
      continue;
    }
    wire::Input& script = *deployment.add_files();
    script.set_path(path);
    script.set_relative(argument);
  }
}

void AddBlob(const std::string& name, std::span<const std::byte> bytes,
             wire::Experiment& deployment) {
  wire::Input& file = *deployment.add_files();
  file.set_name(name);
  file.set_path(FreshPath(WorkDir(deployment.dir())));
  AppendToFile(file.path(),
               {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

InputWatch PinInputs(CheckedExperiment& checked, const Path& dir) {
  wire::Experiment& deployment = checked.deployment;
  InputWatch watch;
  for (const wire::Input& file : deployment.files()) {
    // A blob has no path that a user wrote, and cannot change.
    if (file.relative().empty()) continue;
    Tree tree = ListInput(file, deployment.dir());
    tree.root = file.path();  // A link may be turned to another file.
    watch.Add(file.relative(), tree, false);
  }
  if (!deployment.has_program()) return watch;
  const std::string original = deployment.program().path();
  const auto pinned = PinProgram(deployment, dir);
  watch.Add(NameOfInput(deployment.program()), {original, {TreeEntry()}},
            pinned.has_value());
  if (!pinned) return watch;
  deployment.mutable_program()->set_path(*pinned);
  if (checked.request_probe)
    std::ranges::replace(checked.request_probe->arguments, original,
                         pinned->string());
  return watch;
}

Json Fingerprints(const wire::Experiment& deployment) {
  Json prints = Json::object();
  if (deployment.has_program())
    prints[NameOfInput(deployment.program())] =
        Fingerprint(ListProgram(deployment));
  for (const wire::Input& file : deployment.files())
    prints[NameOfInput(file)] = Fingerprint(ListInput(file, deployment.dir()));
  return prints;
}

std::map<std::string, Tree> SnapshotInputs(wire::Experiment& deployment) {
  std::map<std::string, Tree> stock;
  const auto add = [&](wire::Input& input, Tree tree, bool must_copy) {
    TreeHasher hasher;
    if (must_copy || IsSmall(tree)) {
      const Path copy = FreshPath(WorkDir(deployment.dir()));
      TreeWriter writer(copy);
      StreamTree(tree, {&hasher, &writer});
      tree.root = copy;
    } else {
      StreamTree(tree, {&hasher});
    }
    input.set_digest(hasher.sum().digest);
    stock.emplace(input.digest(), std::move(tree));
  };
  // A script at an absolute path, like an interpreter, is each node's own.
  auto& files = *deployment.mutable_files();
  files.erase(std::remove_if(files.begin(), files.end(),
                             [](const wire::Input& file) {
                               return file.name().empty() &&
                                      Path(file.relative()).is_absolute();
                             }),
              files.end());
  if (deployment.has_program())
    add(*deployment.mutable_program(), ListProgram(deployment), true);
  for (wire::Input& file : files)
    add(file, ListInput(file, deployment.dir()), false);
  return stock;
}

}  // namespace tune::internal
