#pragma once

#include <hone/core/archive.hpp>
#include <hone/core/settings.hpp>
#include <hone/core/vec_env.hpp>
#include <span>
#include <vector>

namespace hone {

// The chance of a random action, which falls linearly and then stays.
struct EpsilonSchedule {
  double initial = 1;
  double final = 0.05;
  double fraction = 0.1;

  void declare(Settings& settings);
  // `spent` is the share of the budget that is spent.
  double at(double spent) const;
};

struct ActionNoiseSettings {
  enum class Kind : std::uint8_t { none, normal, ornstein_uhlenbeck };
  Kind kind = Kind::none;
  double deviation = 0.1;
  double theta = 0.15;
  double dt = 0.01;

  void declare(Settings& settings);
};

// Noise on actions between -1 and 1.
class ActionNoise {
 public:
  ActionNoise(const ActionNoiseSettings& settings, int envs, int width);

  // Takes a row per environment, and keeps the result between -1 and 1.
  void perturb(std::span<float> actions, Rng& rng);
  // Correlated noise starts from 0 in each episode.
  void forget_ended(const VecStep& step);

  void archive(const Archive& archive) { archive.array<double>("state", state_); }

 private:
  ActionNoiseSettings settings_;
  int width_;
  std::vector<double> state_;
};

}  // namespace hone
