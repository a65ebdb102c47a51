#include "trial/session.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <typeinfo>
#include <utility>

namespace tune::internal {
namespace {

// The plugin or the program that this code is linked into.
std::filesystem::path OwnBinary() {
  static const char kAnchor = 0;
  Dl_info info;
  void* found = nullptr;
  dladdr1(&kAnchor, &info, &found, RTLD_DL_LINKMAP);
  const auto* object = static_cast<const link_map*>(found);
  return object == nullptr || *object->l_name == 0 ? "/proc/self/exe"
                                                   : object->l_name;
}

}  // namespace

Session::Session()
    : Session([connection = std::make_shared<TrialConnection>()](
                  const Json& message) { return connection->Ask(message); },
              nullptr) {}

int Session::Run() {
  for (trial_ = ask_({{"type", "hello"}, {"protocol", kTrialProtocol}});
       trial_.at("type") == "trial";) {
    Begin();
    Metrics value;
    try {
      value = Train();
    } catch (const Unwind&) {
      value = nullptr;
    } catch (...) {
      ReportFailure();
      return 1;
    }
    if (trial_.at("reuse") == false) object_.reset();
    connections_.reset();
    std::cout.flush();
    std::fflush(nullptr);
    Json finish = {{"type", "finish"}, {"value", value}, {"reuse", true}};
    if (!trial_.at("trainable").get<std::string>().empty() &&
        IgnoresCheckpoint())
      finish["ignores_checkpoint"] = true;
    Json next = ask_(finish);
    // The object's destructor may still use its context.
    if (next.at("type") != "trial") break;
    trial_ = std::move(next);
  }
  return 0;
}

void Session::Begin() {
  context_.iteration_ = trial_.at("iteration");
  context_.checkpoint_.reset();
  context_.asked_for_start_ = false;
  if (const Json& checkpoint = trial_.at("checkpoint");
      checkpoint.is_string()) {
    context_.checkpoint_ = checkpoint.get<std::string>();
  }
  for (const auto& [name, value] : trial_.at("environment").items()) {
    const char* present = std::getenv(name.c_str());
    if (value.is_null()) {
      unsetenv(name.c_str());
    } else if (present == nullptr || value != present) {
      setenv(name.c_str(), value.get<std::string>().c_str(), 1);
    }
  }
}

Metrics Session::Train() {
  if (const std::string hook = trial_.at("on_start");
      !std::exchange(is_warm_, true) && !hook.empty()) {
    if (FindRegistered(hook).train == nullptr)
      throw std::invalid_argument(hook + " must be a function to be a hook");
    FindRegistered(hook).train(Config::object(), context_);
  }
  const std::string name = trial_.at("trainable");
  // A Trainer starts its workers with nothing to run.
  if (name.empty()) return nullptr;
  const Registration& trainable =
      only_trainable_ != nullptr ? *only_trainable_ : FindRegistered(name);
  if (!trainable.make) return trainable.train(trial_.at("config"), context_);
  StepObject(trainable);
  return nullptr;
}

void Session::StepObject(const Registration& trainable) {
  if (std::exchange(object_kind_, &trainable) != &trainable) object_.reset();
  const Config& config = trial_.at("config");
  if (object_ == nullptr || !object_->ResetConfig(config)) {
    // The old object frees its memory before the new one asks for any.
    object_.reset();
    object_ = trainable.make();
    object_->context_ = &context_;
    object_->Setup(config);
  }
  if (context_.checkpoint()) object_->LoadCheckpoint(*context_.checkpoint());
  const auto save = [&](const std::filesystem::path& dir) {
    object_->SaveCheckpoint(dir);
  };
  while (TryReport(object_->Step(), {{"can_save", trainable.can_save}}, save)) {
  }
}

void Session::Report(const Metrics& metrics, Json offer,
                     const Context::SaveFunction& save) {
  if (!TryReport(metrics, std::move(offer), save)) throw Unwind();
}

bool Session::TryReport(const Metrics& metrics, Json offer,
                        const Context::SaveFunction& save) {
  if (!metrics.is_object() && !metrics.is_null()) {
    throw std::invalid_argument(
        R"(metrics must be an object, such as {{"loss", 0.5}}; got )" +
        Dump(metrics).substr(0, 200));
  }
  offer["type"] = "report";
  offer["metrics"] = metrics.is_null() ? Json::object() : metrics;
  if (IgnoresCheckpoint()) offer["ignores_checkpoint"] = true;
  Json answer = ask_(offer);
  if (answer.at("type") == "save") {
    try {
      save(answer.at("dir").get<std::string>());
    } catch (...) {
      // The attempt fails even if the caller catches this.
      ReportFailure();
      throw;
    }
    answer = ask_({{"type", "saved"}});
  }
  if (answer.at("type") != "continue") return false;
  context_.iteration_ = answer.at("iteration");
  return true;
}

bool Session::IgnoresCheckpoint() try {
  // Only the first report or value counts, as it is trained from nothing.
  if (std::exchange(context_.asked_for_start_, true) || !context_.checkpoint_)
    return false;
  const std::span<const std::byte> bytes = Map(OwnBinary());
  const std::string_view program(reinterpret_cast<const char*>(bytes.data()),
                                 bytes.size());
  for (const auto& [name, value] : trial_.at("environment").items()) {
    if ((name.ends_with("_CHECKPOINT") || name.ends_with("_ITERATION")) &&
        program.find(name) != std::string_view::npos) {
      return false;
    }
  }
  // The experiment's `env` may pass the checkpoint on under another name.
  int naming_it = 0;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).find(context_.checkpoint_->native()) !=
        std::string_view::npos)
      ++naming_it;
  }
  return naming_it <= 1;
} catch (const std::system_error&) {
  // A program that cannot be read gets the benefit of the doubt.
  return false;
}

std::span<const std::byte> Session::Map(const std::filesystem::path& file) {
  if (const auto known = mapped_.find(file); known != mapped_.end())
    return known->second;
  const size_t size = std::filesystem::file_size(file);
  if (size == 0) return {};
  const int fd = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  const void* bytes =
      fd < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
  const int code = errno;
  if (fd >= 0) close(fd);
  if (bytes == MAP_FAILED)
    throw std::system_error(code, std::generic_category(),
                            "cannot map " + file.string());
  return mapped_[file] = {static_cast<const std::byte*>(bytes), size};
}

void Session::Put(const std::string& key, const Json& value) {
  if (ask_({{"type", "put"}, {"key", key}, {"value", value}}).at("type") !=
      "done")
    throw Unwind();
}

Json Session::Get(const std::string& key, bool wait) {
  Json answer = ask_({{"type", "get"}, {"key", key}, {"wait", wait}});
  if (answer.at("type") != "value") throw Unwind();
  return std::move(answer["value"]);
}

Json Session::AvailableResources() {
  Json answer = ask_({{"type", "available_resources"}});
  if (answer.at("type") != "value") throw Unwind();
  return std::move(answer["value"]);
}

void Session::ReportFailure() {
  std::string message = "it threw something that is no std::exception";
  std::string type;
  try {
    throw;
  } catch (const std::exception& error) {
    constexpr size_t kLongest = 65536;
    message = std::string(error.what()).substr(0, kLongest);
    type = typeid(error).name();
  } catch (...) {
  }
  ask_({{"type", "error"}, {"message", message}, {"exception", type}});
}

}  // namespace tune::internal
