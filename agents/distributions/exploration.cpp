#include "agents/distributions/exploration.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "core/base/rows.hpp"
#include "core/os/parallel.hpp"

namespace hone {

void EpsilonSchedule::declare(Settings& settings) {
  settings
      .add("exploration_initial_eps", initial,
           "Initial epsilon, the probability of a random action")
      .between(0, 1);
  settings.add("exploration_final_eps", final, "Final epsilon, the probability of a random action")
      .between(0, 1);
  settings.add("exploration_fraction", fraction, "Fraction of the budget over which epsilon decays")
      .between(0, 1);
}

double EpsilonSchedule::at(double spent) const {
  return spent >= fraction ? final : std::lerp(initial, final, spent / fraction);
}

void ActionNoiseSettings::declare(Settings& settings) {
  settings.add_choice("action_noise", kind, {"none", "normal", "ou"},
                      "Exploration noise on actions: Gaussian, or Ornstein-Uhlenbeck");
  settings
      .add("noise_std", deviation,
           "Standard deviation of the action noise, on actions scaled to [-1, 1]")
      .between(0, 100)
      .only_if([this] { return kind != Kind::none; }, "action_noise");
  const auto correlates = [this] { return kind == Kind::ornstein_uhlenbeck; };
  settings.add("ou_theta", theta, "Mean reversion rate of Ornstein-Uhlenbeck noise")
      .between(0, 1)
      .only_if(correlates, "action_noise=ou");
  settings.add("ou_dt", dt, "Time step of Ornstein-Uhlenbeck noise")
      .above(0)
      .at_most(1)
      .only_if(correlates, "action_noise=ou");
}

ActionNoise::ActionNoise(const ActionNoiseSettings& settings, int envs, int width)
    : settings_(settings), width_(width), state_(static_cast<std::size_t>(envs) * width) {}

void ActionNoise::perturb(std::span<float> actions, Rng& rng) {
  using enum ActionNoiseSettings::Kind;
  if (settings_.kind == none) {
    return;
  }
  const bool correlated = settings_.kind == ornstein_uhlenbeck;
  const double kept = correlated ? 1 - settings_.theta * settings_.dt : 0;
  const double kick = settings_.deviation * (correlated ? std::sqrt(settings_.dt) : 1);
  Blocks(std::ssize(actions), 1024).draw(25, rng, [&](auto first, auto last, Rng& stream) {
    for (auto i = first; i < last; ++i) {
      state_[i] = kept * state_[i] + kick * stream.normal();
      actions[i] = static_cast<float>(std::clamp(actions[i] + state_[i], -1.0, 1.0));
    }
  });
}

void ActionNoise::forget_ended(const VecStep& step) {
  for (int env = 0; env < std::ssize(step.rewards); ++env) {
    if (step.ended(env)) {
      std::ranges::fill(row_of(state_, env, width_), 0.0);
    }
  }
}

}  // namespace hone
