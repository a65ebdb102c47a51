#include "worker/embedded.h"

#include "os/machine.h"

namespace tune::internal {

EmbeddedWorker::EmbeddedWorker(
    HeadServer& server, const NodeOffer& offer,
    std::map<int64_t, int> keeper_locks,
    std::function<void(const std::string&)> on_failure)
    : runtime_(offer.gpus),
      transport_(std::move(keeper_locks)),
      thread_([this, &server, offer, on_failure = std::move(on_failure)] {
        try {
          Serve(server, offer);
        } catch (const std::exception& error) {
          on_failure(error.what());
        }
      }) {}

EmbeddedWorker::~EmbeddedWorker() {
  shutting_down_ = true;
  loop_.Post([this] { worker_->ShutDown(); });
  thread_.join();
}

void EmbeddedWorker::Serve(HeadServer& server, const NodeOffer& offer) {
  while (!shutting_down_) {
    wire::Hello hello = offer.NewHello(Hostname(), "embedded");
    hello.set_embedded(true);
    Worker worker(loop_, runtime_, transport_, &server, hello, {});
    worker_ = &worker;
    worker.Run();
  }
}

}  // namespace tune::internal
