// The values that an attempt's ranks share. One of them travels with its
// checkpoints.
#include "worker/attempt.h"

namespace tune::internal {
namespace {

constexpr const char* kPreprocessorKey = "preprocessor";
constexpr const char* kPreprocessorFile = "tunectl_preprocessor.json";

}  // namespace

void Attempt::OnShared(const std::string& key, const std::string& json) {
  values_[key] = json;
  const auto [first, end] = awaited_values_.equal_range(key);
  for (auto waiter = first; waiter != end && process_ != nullptr; ++waiter)
    OnGet(waiter->second, {key});
  awaited_values_.erase(key);
}

void Attempt::OnPut(int64_t connection, const PutRequest& put) {
  OnShared(put.key, put.json);
  Reply(connection, R"({"type":"done"})");
  if (!start_.has_rank_info()) return;
  wire::Message message = NewMessage();
  message.mutable_shared()->set_name(put.key);
  message.mutable_shared()->set_text(put.json);
  context_.send(std::move(message), true);
}

void Attempt::OnGet(int64_t connection, const GetRequest& get) {
  const auto found = values_.find(get.key);
  if (found == values_.end() && get.waits) {
    awaited_values_.emplace(get.key, connection);
  } else {
    Reply(connection, R"({"type":"value","value":)" +
                          (found == values_.end() ? "null" : found->second) +
                          "}");
  }
}

void Attempt::RestoreValues() {
  if (!workspace_->checkpoint) return;
  if (auto json = TryReadFile(*workspace_->checkpoint / kPreprocessorFile))
    values_[kPreprocessorKey] = std::move(*json);
}

std::function<void(const Path&)> Attempt::ValueSaver() const {
  const auto found = values_.find(kPreprocessorKey);
  if (found == values_.end() || key_.rank() != 0)
    return [](const Path& /*folder*/) {};
  return [json = found->second](const Path& folder) {
    ReplaceFile(folder / kPreprocessorFile, json);
  };
}

}  // namespace tune::internal
