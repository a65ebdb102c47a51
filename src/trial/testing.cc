#include "tune/testing.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "trial/session.h"

namespace tune::internal {
namespace {

namespace fs = std::filesystem;

// A temporary folder, which goes with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "tune-testing-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(),
                              "cannot make " + name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path NewFolder() {
    fs::path folder = path_ / std::to_string(count_++);
    fs::create_directory(folder);
    return folder;
  }

 private:
  fs::path path_;
  int count_ = 0;
};

// Plays the worker's side of the trial protocol, for one run of one trial.
class InProcessWorker {
 public:
  enum class Saves { kNever, kKeepLast, kKeepAll };

  struct SavedStep {
    fs::path dir;
    int64_t reports = 0;  // Of this run, up to the checkpoint.
    int64_t iteration = 0;
    bool is_last = false;  // The trial was stopped there.
  };

  // Runs the code. The checkpoints last as long as this does.
  InProcessWorker(const CodeUnderTest& code, testing::Options options,
                  Saves saves)
      : options_(std::move(options)),
        saves_(saves),
        iteration_(options_.iteration) {
    if (options_.steps < 1)
      throw std::invalid_argument("`steps` must be 1 or more");
    if (!options_.config.is_object())
      throw std::invalid_argument("`config` must be an object; got " +
                                  Dump(options_.config));
    if (options_.checkpoint && !fs::is_directory(*options_.checkpoint))
      throw std::invalid_argument(
          "the checkpoint " + options_.checkpoint->string() + " is no folder");
    if (options_.checkpoint) {
      if (std::ifstream file{*options_.checkpoint / kPreprocessorFile})
        shared_[kPreprocessor] = Json::parse(file);
    }
    const Registration trainable{code.make, code.train, code.can_save};
    Session([this](const Json& message) { return Respond(message); },
            &trainable)
        .Run();
    if (error_) std::rethrow_exception(error_);
  }

  const testing::Output& output() const { return output_; }
  const std::vector<SavedStep>& saved() const { return saved_; }

 private:
  static constexpr const char* kPreprocessor = "preprocessor";

  Json Respond(const Json& message) {
    const std::string type = message.at("type");
    if (type == "hello") return DescribeTrial();
    if (type == "report") return OnReport(message);
    if (type == "saved") return OnSaved();
    if (type == "available_resources")
      return {{"type", "value"}, {"value", options_.available_resources}};
    if (type == "get")
      return {{"type", "value"},
              {"value", shared_[message.at("key").get<std::string>()]}};
    if (type == "put") {
      shared_[message.at("key").get<std::string>()] = message.at("value");
      return {{"type", "done"}};
    }
    // The session tells of an error while it handles the exception.
    if (type == "error" && !error_) error_ = std::current_exception();
    if (type == "finish") output_.value = message.at("value");
    return {{"type", "exit"}};
  }

  Json DescribeTrial() {
    Json files = Json::object();
    for (const auto& [name, path] : options_.files)
      files[name] = fs::absolute(path).string();
    return {
        {"type", "trial"},
        {"id", 0},
        {"config", options_.config},
        {"seed", options_.seed},
        {"dir", scratch_.NewFolder().string()},
        {"iteration", iteration_},
        {"checkpoint", options_.checkpoint
                           ? Json(fs::absolute(*options_.checkpoint).string())
                           : Json()},
        {"resources", options_.resources},
        {"bundles", Json::array({options_.resources})},
        {"files", files},
        {"rank", 0},
        {"local_rank", 0},
        {"world_size", 1},
        {"address", "127.0.0.1"},
        {"backend", ""},
        {"timeout_s", 0},
        {"trainable", "under test"},
        {"on_start", ""},
        {"reuse", false},
        {"environment", Json::object()}};
  }

  Json OnReport(const Json& message) {
    if (is_stopped_) return EndStep();
    const Metrics& metrics =
        output_.reports.emplace_back(message.at("metrics"));
    iteration_ = metrics.value("training_iteration", iteration_ + 1);
    is_stopped_ = std::ssize(output_.reports) >= options_.steps ||
                  AsNumber(metrics.value("done", Json())).value_or(0) != 0;
    const bool hands_over = message.contains("checkpoint");
    if (saves_ == Saves::kNever ||
        (!hands_over && !message.value("can_save", false)))
      return EndStep();
    if (saves_ == Saves::kKeepLast && !saved_.empty())
      fs::remove_all(saved_.back().dir);
    saved_.push_back({scratch_.NewFolder(), std::ssize(output_.reports),
                      iteration_, is_stopped_});
    if (!hands_over)
      return {{"type", "save"}, {"dir", saved_.back().dir.string()}};
    fs::copy(message["checkpoint"].get<std::string>(), saved_.back().dir,
             fs::copy_options::recursive);
    return OnSaved();
  }

  Json OnSaved() {
    if (const Json& fitted = shared_[kPreprocessor]; !fitted.is_null())
      std::ofstream(saved_.back().dir / kPreprocessorFile) << Dump(fitted);
    return EndStep();
  }

  Json EndStep() const {
    return {{"type", is_stopped_ ? "stop" : "continue"},
            {"iteration", iteration_}};
  }

  const testing::Options options_;
  const Saves saves_;
  int64_t iteration_;
  bool is_stopped_ = false;
  ScratchFolder scratch_;
  std::map<std::string, Json> shared_;
  std::vector<SavedStep> saved_;
  testing::Output output_;
  std::exception_ptr error_;
};

// How `other`, which began after `skipped` reports, differs from `unbroken`.
std::string FirstDifference(const testing::Output& unbroken,
                            const testing::Output& other, size_t skipped,
                            const std::vector<std::string>& ignore) {
  // As text, in which NaN equals itself.
  const auto shown = [&](Metrics metrics) {
    for (const std::string& key : ignore) {
      if (metrics.is_object()) metrics.erase(key);
    }
    return Dump(metrics);
  };
  const auto report = [&](const testing::Output& output, size_t index) {
    return index < output.reports.size() ? shown(output.reports[index])
                                         : "missing";
  };
  const size_t count =
      std::max(unbroken.reports.size(), skipped + other.reports.size());
  for (size_t i = skipped; i < count; ++i) {
    if (report(other, i - skipped) == report(unbroken, i)) continue;
    return "report " + std::to_string(i + 1) + " is " +
           report(other, i - skipped) + ", but in the unbroken run " +
           report(unbroken, i);
  }
  if (shown(other.value) == shown(unbroken.value)) return "";
  return "it returns " + shown(other.value) + ", but the unbroken run " +
         shown(unbroken.value);
}

}  // namespace

testing::Output RunUnderTest(const CodeUnderTest& code,
                             const testing::Options& options) {
  using Saves = InProcessWorker::Saves;
  if (!options.save_to)
    return InProcessWorker(code, options, Saves::kNever).output();
  if (fs::exists(*options.save_to) && !fs::is_empty(*options.save_to))
    throw std::invalid_argument("`save_to`, " + options.save_to->string() +
                                ", is not empty");
  const InProcessWorker run(code, options, Saves::kKeepLast);
  if (run.saved().empty())
    throw std::invalid_argument(
        "`save_to` is set, but the code never offers a checkpoint");
  fs::create_directories(*options.save_to);
  fs::copy(run.saved().back().dir, *options.save_to,
           fs::copy_options::recursive);
  return run.output();
}

std::string CheckResumeOf(const CodeUnderTest& code,
                          const testing::Options& options) {
  using Saves = InProcessWorker::Saves;
  const testing::Output unbroken = RunUnderTest(code, options);
  const auto compare = [&](const InProcessWorker& run, size_t skipped) {
    return FirstDifference(unbroken, run.output(), skipped, options.ignore);
  };
  if (const std::string fault =
          compare(InProcessWorker(code, options, Saves::kNever), 0);
      !fault.empty()) {
    return "two unbroken runs differ, so draw all randomness from "
           "context.seed(), or list the metric in `ignore`: " +
           fault;
  }
  const InProcessWorker saving(code, options, Saves::kKeepAll);
  if (const std::string fault = compare(saving, 0); !fault.empty())
    return "saving changes the training: " + fault;
  if (saving.saved().empty() || saving.saved().front().is_last)
    return "it offers no checkpoint before its last step";
  for (const InProcessWorker::SavedStep& step : saving.saved()) {
    if (step.is_last) break;
    testing::Options rest = options;
    rest.checkpoint = step.dir;
    rest.iteration = step.iteration;
    rest.steps -= step.reports;
    if (const std::string fault =
            compare(InProcessWorker(code, rest, Saves::kNever), step.reports);
        !fault.empty()) {
      return "from the checkpoint of report " + std::to_string(step.reports) +
             ", " + fault;
    }
  }
  return "";
}

}  // namespace tune::internal
