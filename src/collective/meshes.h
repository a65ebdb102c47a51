#ifndef TUNE_COLLECTIVE_MESHES_H_
#define TUNE_COLLECTIVE_MESHES_H_

#include <gloo/context.h>

#include <map>
#include <memory>

#include "trial/session.h"

namespace tune::internal {

// Ranks that are each connected to each, and numbered from 0 in their order.
using Mesh = std::shared_ptr<gloo::Context>;

// One attempt's connections to its other ranks, which the Session owns. A mesh
// is made when it is first asked for, which waits for all its members.
class Meshes {
 public:
  // Throws if the trial's back end is another.
  static Meshes& Of(Context& context);
  explicit Meshes(Session& session) : session_(session) {}

  const Mesh& World();
  // Of this rank and one other, so that the rest need not take part.
  const Mesh& With(int peer);

 private:
  Mesh Connect(const std::string& name, int position, int size);

  Session& session_;
  std::shared_ptr<gloo::transport::Device> device_;
  Mesh world_;
  std::map<int, Mesh> pairs_;
};

}  // namespace tune::internal

#endif  // TUNE_COLLECTIVE_MESHES_H_
