#include "agents/exploration.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "core/rows.hpp"

namespace hone {

void EpsilonSchedule::declare(Settings& settings) {
  settings.add("exploration_initial_eps", initial, "First chance of a random action").between(0, 1);
  settings.add("exploration_final_eps", final, "Last chance of a random action").between(0, 1);
  settings.add("exploration_fraction", fraction, "Share of the budget over which it falls")
      .between(0, 1);
}

double EpsilonSchedule::at(double spent) const {
  return spent >= fraction ? final : std::lerp(initial, final, spent / fraction);
}

void ActionNoiseSettings::declare(Settings& settings) {
  settings.add_choice("action_noise", kind, {"none", "normal", "ou"},
                      "Exploration noise: independent, or Ornstein-Uhlenbeck");
  settings.add("noise_std", deviation, "Its σ, on actions scaled to [-1, 1]")
      .between(0, 100)
      .only_if([this] { return kind != Kind::none; }, "action_noise");
  const auto correlates = [this] { return kind == Kind::ornstein_uhlenbeck; };
  settings.add("ou_theta", theta, "How fast Ornstein-Uhlenbeck noise returns to 0")
      .between(0, 1)
      .only_if(correlates, "action_noise=ou");
  settings.add("ou_dt", dt, "Its time step")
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
  for (std::size_t i = 0; i < actions.size(); ++i) {
    state_[i] = kept * state_[i] + kick * rng.normal();
    actions[i] = static_cast<float>(std::clamp(actions[i] + state_[i], -1.0, 1.0));
  }
}

void ActionNoise::forget_ended(const VecStep& step) {
  for (int env = 0; env < std::ssize(step.rewards); ++env) {
    if (step.ended(env)) {
      std::ranges::fill(row_of(state_, env, width_), 0.0);
    }
  }
}

}  // namespace hone
