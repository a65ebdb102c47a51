#include "tune/trainable.h"

#include <stdexcept>

#include "trial/session.h"

namespace tune {

void Context::Report(const Metrics& metrics, const SaveFunction& save) {
  session_.Report(metrics,
                  save ? Metrics{{"can_save", true}} : Metrics::object(), save);
}

void Context::Report(const Metrics& metrics,
                     const std::filesystem::path& checkpoint) {
  session_.Report(
      metrics, {{"checkpoint", std::filesystem::absolute(checkpoint).string()}},
      nullptr);
}

TrialId Context::trial_id() const { return session_.trial().at("id"); }
uint32_t Context::seed() const { return session_.trial().at("seed"); }
int Context::repeat() const { return session_.trial().value("repeat", 0); }

std::filesystem::path Context::trial_dir() const {
  return session_.trial().at("dir").get<std::string>();
}

const nlohmann::json& Context::resources() const {
  return session_.trial().at("resources");
}
const nlohmann::json& Context::bundles() const {
  return session_.trial().at("bundles");
}

nlohmann::json Context::AvailableResources() const {
  return session_.AvailableResources();
}

std::filesystem::path Context::File(const std::string& name) const {
  const nlohmann::json& files = session_.trial().at("files");
  if (files.contains(name)) return files[name].get<std::string>();
  std::string names;
  for (const auto& [other, path] : files.items())
    names += (names.empty() ? "" : ", ") + other;
  throw std::out_of_range("`files` has no entry \"" + name + "\"; it has " +
                          (names.empty() ? "none" : names));
}

std::span<const std::byte> Context::Blob(const std::string& name) const {
  return session_.Map(File(name));
}

int Context::rank() const { return session_.trial().at("rank"); }
int Context::local_rank() const { return session_.trial().at("local_rank"); }
int Context::world_size() const { return session_.trial().at("world_size"); }

void Trainable::SaveCheckpoint(const std::filesystem::path& /*dir*/) {
  throw std::logic_error("this Trainable does not override SaveCheckpoint");
}

void Trainable::LoadCheckpoint(const std::filesystem::path& /*dir*/) {
  throw std::logic_error(
      "this Trainable has a checkpoint, but does not override LoadCheckpoint");
}

}  // namespace tune
