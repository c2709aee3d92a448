#pragma once

// AlphaZero (Silver et al. 2018): a network learns what a tree search, which it guides, finds in
// games against itself.

#include <hone/core/agent.hpp>

#include "agents/collect/game_collector.hpp"
#include "agents/losses/alphazero.hpp"
#include "agents/models/architecture.hpp"
#include "agents/optim/optimizer.hpp"
#include "agents/policy/policy_spec.hpp"
#include "agents/search/network_evaluator.hpp"
#include "agents/tensor/device_call.hpp"
#include "core/games/game_factory.hpp"

namespace hone {

struct AlphaZeroSettings {
  int n_envs = 192;
  int search_batch = 48;
  SelfPlaySettings self_play;
  int eval_simulations = 100;
  std::int64_t buffer_size = 100'000;
  std::int64_t learning_starts = 1000;
  int batch_size = 256;
  int gradient_steps = 3;
  bool symmetries = true;
  double vf_coef = 1;
  Architecture architecture{.net_arch = {128, 128}, .activation = Activation::relu};
  OptimizerSettings optimizer{.kind = OptimizerKind::adamw, .learning_rate = 1e-3};

  void declare(Settings& settings);
};

class AlphaZero final : public Agent {
 public:
  AlphaZero(const AlphaZeroSettings& settings, const EnvFactory& env, std::uint64_t seed,
            const Compute& compute);

  void advance(Progress& progress) override;
  std::unique_ptr<Policy> policy() const override;
  void archive(const Archive& archive) override;
  void init_from(const TensorFile& saved) override;
  Backend backend() const override { return parameters_.engine().backend; }

 private:
  AlphaZero(const AlphaZeroSettings& settings, const GameFactory& game, const Game& start,
            std::uint64_t seed, const Compute& compute);

  void play_in_one_batch();
  NetworkEvaluator& own_evaluator();
  void update(const SelfPlayTargets& targets);
  void keep_finished_games(Metrics& metrics);

  AlphaZeroSettings settings_;
  ObservationEncoder encoder_;
  PolicySpec spec_;
  Parameters parameters_;
  std::unique_ptr<Network> network_;
  Optimizer optimizer_;
  AlphaZeroLoss loss_;
  UpdateMetrics metrics_;
  GameBuffer buffer_;
  DeviceCall updating_;
  Rng rng_;
  // The weights as the round found them, which its games are played with.
  Parameters playing_;
  std::vector<GameCollector> collectors_;
  std::vector<std::unique_ptr<NetworkEvaluator>> evaluators_;  // one for each thread
  SearchRunner runner_;
};

}  // namespace hone
