#include "agents/nn/reward_scaler.hpp"

namespace hone {

void RewardScalerSettings::declare(Settings& settings) {
  settings.add("norm_reward", norm_reward, "Divide rewards by the spread of the running return");
  settings.add("clip_reward", clip_reward, "Bound on a reward that is scaled so")
      .above(0)
      .only_if([this] { return norm_reward; }, "norm_reward=true");
}

RewardScaler::RewardScaler(const RewardScalerSettings& settings, int envs, double gamma)
    : settings_(settings), gamma_(gamma), returns_(envs) {}

void RewardScaler::scale(const VecStep& step, std::span<float> rewards) {
  if (!settings_.norm_reward) {
    std::ranges::copy(step.rewards, rewards.begin());
    return;
  }
  const int envs = static_cast<int>(returns_.size());
  for (int env = 0; env < envs; ++env) {
    returns_[env] = static_cast<float>(gamma_ * returns_[env] + step.rewards[env]);
  }
  moments_.add(returns_);
  const double bound = settings_.clip_reward;
  for (int env = 0; env < envs; ++env) {
    const double scaled = step.rewards[env] * moments_.scale(0);
    rewards[env] = static_cast<float>(std::clamp(scaled, -bound, bound));
  }
  forget_ended(step);
}

void RewardScaler::forget_ended(const VecStep& step) {
  for (int env = 0; env < std::ssize(returns_); ++env) {
    returns_[env] = step.ended(env) ? 0 : returns_[env];
  }
}

void RewardScaler::archive(const Archive& archive) {
  archive.array<float>("returns", returns_);
  moments_.archive(archive);
}

}  // namespace hone
