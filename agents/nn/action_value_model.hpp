#pragma once

#include "agents/buffers/replay_collector.hpp"
#include "agents/losses/squashed_action.hpp"
#include "agents/nn/architecture.hpp"
#include "agents/nn/critics.hpp"
#include "agents/nn/policy_spec.hpp"
#include "agents/nn/sde.hpp"

namespace hone {

struct ActionValueSettings {
  ReplaySettings replay;
  Architecture architecture;
  // Bound on the heads' first weights, where it is not PyTorch's.
  std::optional<double> head_init;
  CriticSettings critics;
  OptimizerSettings optimizer;
  // SAC declares these two.
  SdeSettings sde;
  double log_std_init = -3;

  void declare(Settings& settings);
};

// What DDPG, TD3 and SAC have in common: replay, an actor whose actions are squashed, and the
// critics that it learns through.
struct ActionValueModel {
  // `rule` is `squashed` or `squashed_gaussian`.
  ActionValueModel(const ActionValueSettings& settings, ActionRule action_rule,
                   const EnvFactory& env, std::uint64_t seed, const Compute& compute);

  // The actor's actions for the environments as they stand.
  void act(std::span<float> actions);
  // Moves the learning rates along their schedule.
  void set_progress(Progress& progress);
  // One gradient step of the actor, after `actor.forward` and `squashed.forward`.
  void improve_actor(const Tensor& action_gradient, double log_probability_gradient, double loss,
                     Metrics& metrics);

  PolicySpec description() const;
  std::unique_ptr<Policy> policy() const;
  void init_from(const TensorFile& saved);
  void archive(const Archive& archive);

  ActionRule rule;
  double gamma;
  Space action_space;
  ReplayCollector collector;
  Engine engine;
  Trainable actor;
  Critics critics;
  // One for each use, so that none overwrites another's result.
  SquashedAction squashed;
  SquashedAction squashed_next;
  SquashedAction squashed_acting;
  std::optional<SdeNoise> sde_noise;
  // For the noise within updates.
  Rng rng;
};

}  // namespace hone
