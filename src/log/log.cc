#include "log/log.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/strings/str_replace.h"

namespace tune::internal {
namespace {

// In the order of LogLevel.
constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info,
                                spdlog::level::warn, spdlog::level::err};

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  return kLevels.at(static_cast<size_t>(level));
}

// Hands each formatted line to a function.
class FunctionSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit FunctionSink(LogSink take) : take_(std::move(take)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    const auto level = static_cast<LogLevel>(
        std::ranges::find(kLevels, message.level) - kLevels.begin());
    try {
      take_(level, {line.data(), line.size() - 1});
    } catch (...) {
      // spdlog would pass on what is no std::exception.
    }
  }
  void flush_() override {}

  LogSink take_;
};

spdlog::sink_ptr RotatingFile(const Log::Setting& setting) {
  constexpr size_t kOlderFiles = 3;
  spdlog::file_event_handlers handlers;
  // Trials must not inherit it.
  handlers.after_open = [](const spdlog::filename_t& /*name*/,
                           std::FILE* file) {
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  return std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
      setting.file.string(), setting.file_bytes, kOlderFiles, false, handlers);
}

}  // namespace

Log::Log(Setting setting, Screen& screen)
    : secrets_(std::move(setting.secrets)),
      logger_(std::make_shared<spdlog::logger>(setting.name)) {
  // Hiding a value such as "1" would garble every line, and keep no secret.
  constexpr size_t kShortestSecret = 6;
  std::erase_if(secrets_, [](const std::string& secret) {
    return secret.size() < kShortestSecret;
  });
  // One secret may be part of another.
  std::ranges::sort(secrets_, std::greater(), &std::string::size);

  const auto least = setting.options.verbosity > 1 ? spdlog::level::debug
                                                   : spdlog::level::info;
  const auto add = [&](const spdlog::sink_ptr& sink,
                       spdlog::level::level_enum level, const char* pattern) {
    sink->set_level(level);
    sink->set_pattern(pattern);
    logger_->sinks().push_back(sink);
  };
  try {
    add(RotatingFile(setting), least, "%Y-%m-%d %H:%M:%S.%e%z %-7l %v");
  } catch (const spdlog::spdlog_ex& error) {
    screen.Say(setting.name + ": it keeps no log: " + error.what());
  }
  if (setting.options.verbosity > 0) {
    add(std::make_shared<FunctionSink>(
            [&screen](LogLevel /*level*/, std::string_view line) {
              screen.Say(std::string(line));
            }),
        least, "%H:%M:%S.%e %-7l %n: %v");
  }
  if (setting.options.sink)
    add(std::make_shared<FunctionSink>(setting.options.sink),
        spdlog::level::debug, "%n: %v");
  logger_->set_level(setting.options.sink ? spdlog::level::debug : least);
  logger_->set_error_handler([](const std::string& /*error*/) {});
}

bool Log::Takes(LogLevel level) const {
  return logger_->should_log(ToSpdlog(level));
}

void Log::Write(LogLevel level, std::string_view message) {
  Buffer(level, message);
  Flush();
}

void Log::Buffer(LogLevel level, std::string_view message) {
  if (!Takes(level)) return;
  std::string text(message);
  for (const std::string& secret : secrets_)
    absl::StrReplaceAll({{secret, "(hidden)"}}, &text);
  logger_->log(ToSpdlog(level), "{}", Printable(text));
}

void Log::Flush() { logger_->flush(); }

}  // namespace tune::internal
