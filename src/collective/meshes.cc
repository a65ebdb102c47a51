#include "collective/meshes.h"

#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace tune::internal {
namespace {

using Milliseconds = std::chrono::milliseconds;

// Where Gloo's ranks leave their addresses: the attempt's shared values.
class AddressStore : public gloo::rendezvous::Store {
 public:
  AddressStore(Session& session, std::string prefix, Milliseconds timeout)
      : session_(session),
        prefix_(std::move(prefix)),
        deadline_(std::chrono::steady_clock::now() + timeout) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    session_.Put(prefix_ + key, data);
  }

  // Polls, as a Get that waits has no deadline.
  std::vector<char> get(const std::string& key) override {
    for (Milliseconds pause(1);;
         pause = std::min(2 * pause, Milliseconds(32))) {
      if (const Json value = session_.Get(prefix_ + key, false);
          !value.is_null())
        return value;
      if (std::chrono::steady_clock::now() > deadline_)
        throw gloo::IoException("Timed out waiting for a rank's first call");
      std::this_thread::sleep_for(pause);
    }
  }

  using Store::wait;
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  Session& session_;
  const std::string prefix_;
  const std::chrono::steady_clock::time_point deadline_;
};

// Gloo's writes to a peer that has gone raise SIGPIPE. Unlike SIG_IGN, a
// handler does not pass to the programs that a trial starts.
void SurviveBrokenPipes() {
  struct sigaction action = {};
  if (sigaction(SIGPIPE, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
    std::signal(SIGPIPE, [](int /*number*/) {});
}

}  // namespace

Meshes& Meshes::Of(Context& context) {
  Session& session = Session::Of(context);
  if (session.connections() == nullptr) {
    // A trial without a group has none, and is a world of one.
    if (const std::string backend = session.trial().at("backend");
        !backend.empty() && backend != "gloo") {
      throw std::runtime_error(
          R"(tune::collective needs group.backend "gloo", but it is )" +
          Dump(backend));
    }
    session.connections() = std::make_shared<Meshes>(session);
  }
  return *static_cast<Meshes*>(session.connections().get());
}

const Mesh& Meshes::World() {
  const Json& trial = session_.trial();
  if (world_ == nullptr)
    world_ = Connect("world", trial.at("rank"), trial.at("world_size"));
  return world_;
}

const Mesh& Meshes::With(int peer) {
  Mesh& mesh = pairs_[peer];
  if (mesh == nullptr) {
    const int rank = session_.trial().at("rank");
    const auto [low, high] = std::minmax(rank, peer);
    mesh = Connect(std::to_string(low) + "+" + std::to_string(high),
                   rank == low ? 0 : 1, 2);
  }
  return mesh;
}

Mesh Meshes::Connect(const std::string& name, int position, int size) {
  const Json& trial = session_.trial();
  if (device_ == nullptr) {
    SurviveBrokenPipes();
    gloo::transport::tcp::attr place;
    place.hostname = trial.at("address");
    device_ = gloo::transport::tcp::CreateDevice(place);
  }
  // Gloo counts nanoseconds in 64 bits.
  constexpr double kLongestSeconds = 1e8;
  const auto timeout =
      std::chrono::ceil<Milliseconds>(std::chrono::duration<double>(
          std::min(trial.at("timeout_s").get<double>(), kLongestSeconds)));
  AddressStore store(session_, "gloo/" + name + "/", timeout);
  const auto mesh = std::make_shared<gloo::rendezvous::Context>(position, size);
  mesh->setTimeout(timeout);
  mesh->connectFullMesh(store, device_);
  return mesh;
}

}  // namespace tune::internal
