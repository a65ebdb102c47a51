// IMPALA (Espeholt et al., 2018) on CartPole. Rank 0 learns, while the others
// play with a policy that is a few updates old; V-trace corrects for that.
#include <tune/collective.h>

#include <deque>
#include <fstream>
#include <numeric>

#include "network.h"

namespace impala {
namespace {

namespace collective = tune::collective;

constexpr int kUnrollLength = 20;
constexpr float kDiscount = 0.99;
constexpr float kValueScale = 10;  // Returns run up to 100.

struct Transition {
  CartPole::State before, after;
  int action;
  float probability;   // Of that action, when it was taken.
  int episode_return;  // 0 unless the episode ends here.
  bool failed;
};

// kUnrollLength steps of one environment after those of another.
std::vector<Transition> NewBatch(const tune::Config& config) {
  return std::vector<Transition>(config.at("envs_per_worker").get<size_t>() *
                                 kUnrollLength);
}

float ChanceOfRight(const Network& policy, const CartPole::State& state) {
  return 1 / (1 + std::exp(-policy(state)));
}

[[noreturn]] void Play(const tune::Config& config, tune::Context& context) {
  std::seed_seq seed{int64_t{context.seed()}, int64_t{context.rank()},
                     context.iteration()};
  std::mt19937 random(seed);
  Network policy(random);
  std::vector<Transition> batch = NewBatch(config);
  std::vector<CartPole> environments;
  while (environments.size() < config.at("envs_per_worker"))
    environments.emplace_back(random);

  while (true) {
    collective::Receive(context, policy.weights(), 0);
    for (size_t i = 0; i < batch.size(); ++i) {
      CartPole& world = environments[i / kUnrollLength];
      Transition& step = batch[i] = {.before = world.state()};
      const float right = ChanceOfRight(policy, step.before);
      step.action = std::bernoulli_distribution(right)(random) ? 1 : 0;
      step.probability = step.action == 1 ? right : 1 - right;
      world.Step(step.action);
      step.after = world.state();
      step.failed = world.has_failed();
      if (!world.has_ended()) continue;
      step.episode_return = world.steps();
      world = CartPole(random);
    }
    collective::Send(context, batch, 0);
  }
}

struct Agent {
  // One update by V-trace, with both importance weights clipped at 1.
  void Learn(const std::vector<Transition>& batch, const tune::Config& config) {
    const float entropy_bonus = config.at("entropy_bonus");
    float correction = 0;  // The next state's target, less its value.
    for (size_t i = batch.size(); i-- > 0;) {
      const Transition& step = batch[i];
      if (step.episode_return > 0 || (i + 1) % kUnrollLength == 0)
        correction = 0;
      const float right = ChanceOfRight(policy, step.before);
      const float weight = std::min(
          1.0F, (step.action == 1 ? right : 1 - right) / step.probability);
      const float next =
          step.failed ? 0 : kValueScale * value(step.after) + correction;
      // With equal clips, this is the policy's advantage too.
      correction =
          weight * (1 + kDiscount * next - kValueScale * value(step.before));
      const float entropy_slope = -policy(step.before) * right * (1 - right);
      policy.Accumulate(step.before, correction * (step.action - right) +
                                         entropy_bonus * entropy_slope);
      value.Accumulate(step.before, correction);
    }
    policy.Update(config.at("policy_lr"));
    value.Update(config.at("value_lr"));
  }

  Network policy, value;
};

[[noreturn]] void Learn(const tune::Config& config, tune::Context& context) {
  std::mt19937 random(context.seed());
  Agent agent{Network(random), Network(random)};
  auto* const bytes = reinterpret_cast<char*>(&agent);
  if (context.checkpoint() && !std::ifstream(*context.checkpoint() / "agent")
                                   .read(bytes, sizeof(agent)))
    throw std::runtime_error("cannot read the agent");
  const auto save = [&](const std::filesystem::path& dir) {
    if (!std::ofstream(dir / "agent").write(bytes, sizeof(agent)).flush())
      throw std::runtime_error("cannot write the agent");
  };

  const int workers = context.world_size() - 1;
  for (int worker = 1; worker <= workers; ++worker)
    collective::Send(context, agent.policy.weights(), worker);
  std::vector<Transition> batch = NewBatch(config);
  std::deque<int> returns(100);  // Of the latest episodes.
  for (int64_t update = 1;; ++update) {
    const int worker = 1 + update % workers;
    collective::Receive(context, batch, worker);
    collective::Send(context, agent.policy.weights(), worker);
    agent.Learn(batch, config);
    for (const Transition& step : batch) {
      if (step.episode_return == 0) continue;
      returns.pop_front();
      returns.push_back(step.episode_return);
    }
    if (update % 50 != 0) continue;
    const double sum = std::reduce(returns.begin(), returns.end());
    context.Report({{"mean_return", sum / returns.size()}}, save);
  }
}

void Impala(const tune::Config& config, tune::Context& context) {
  if (context.rank() == 0) Learn(config, context);
  Play(config, context);
}
TUNE_REGISTER_FUNCTION(Impala);

// A bundle for the learner, and one for each rollout worker.
nlohmann::json ImpalaBundles(const tune::Config& config) {
  const int workers = config.at("rollout_workers");
  if (workers < 1) throw std::invalid_argument("it needs a rollout worker");
  nlohmann::json bundles = {{{"cpu", 1}}};
  for (int i = 0; i < workers; ++i) bundles.push_back({{"cpu", 0.25}});
  return {{"bundles", bundles}};
}
TUNE_REGISTER_RESOURCES(Impala, ImpalaBundles);

}  // namespace
}  // namespace impala
