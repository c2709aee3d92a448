#pragma once

#include "agents/buffers/replay_collector.hpp"
#include "agents/exploration.hpp"
#include "agents/losses/q_loss.hpp"
#include "agents/nn/architecture.hpp"
#include "agents/nn/optimizer_settings.hpp"

namespace hone {

struct DistributionSettings {
  ReturnModel::Kind kind = ReturnModel::Kind::mean;
  int n_atoms = 51;
  double v_min = -10;
  double v_max = 10;
  int n_quantiles = 200;
};

struct BootstrapSettings {
  int n_heads = 1;
  double mask_probability = 0.5;
  double prior_scale = 0;
};

// Each part of the DQN family is a setting, and its members differ only in their defaults.
struct DqnSettings {
  bool double_q = false;
  ReplaySettings replay{.batch_size = 32, .train_freq = 4};
  EpsilonSchedule epsilon;
  std::int64_t target_update_interval = 10'000;
  double tau = 1;
  QLossSettings loss;
  Architecture architecture{.activation = Activation::relu};
  OptimizerSettings optimizer{.learning_rate = 1e-4, .max_grad_norm = 10};
  bool dueling = false;
  WeightNoise noisy = WeightNoise::none;
  std::optional<double> noisy_std;
  DistributionSettings distribution;
  BootstrapSettings bootstrap;

  static DqnSettings rainbow();
  static DqnSettings qrdqn();

  void declare(Settings& settings);
  // Throws InputError if a setting was changed that the others leave without effect.
  void validate() const;

  ReturnModel return_model() const;
  NetworkSpec network(const ObservationEncoder& encoder, int actions) const;
};

}  // namespace hone
