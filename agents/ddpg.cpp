#include "agents/ddpg.hpp"

#include <hone/core/error.hpp>

namespace hone {

DdpgSettings DdpgSettings::td3() {
  DdpgSettings settings{.policy_delay = 2, .target_policy_noise = 0.2};
  settings.model.critics.n_critics = 2;
  return settings;
}

void DdpgSettings::declare(Settings& settings) {
  noise.declare(settings);
  settings.add("policy_delay", policy_delay, "Critic updates for each actor and target update")
      .at_least(1);
  settings.add("target_policy_noise", target_policy_noise, "σ of the noise on a target's action")
      .at_least(0);
  settings.add("target_noise_clip", target_noise_clip, "Bound on that noise")
      .at_least(0)
      .only_if([this] { return target_policy_noise > 0; }, "target_policy_noise");
  model.declare(settings);
}

Ddpg::Ddpg(const DdpgSettings& settings, const EnvFactory& env, std::uint64_t seed,
           const Compute& compute)
    : settings_(settings),
      model_(settings.model, ActionRule::squashed, env, seed, compute),
      exploration_(settings.noise, settings.model.replay.n_envs, model_.action_space.size()) {}

void Ddpg::advance(Progress& progress) {
  ReplayCollector& collector = model_.collector;
  const auto choose = [&](std::span<float> actions) {
    model_.act(actions);
    exploration_.perturb(actions, collector.rng());
  };
  for (int step = 0; step < settings_.model.replay.train_freq; ++step) {
    exploration_.forget_ended(collector.step(progress, choose));
  }
  model_.set_progress(progress);
  for (std::int64_t due = collector.end_round(progress); due > 0; --due) {
    learn(collector.sample(progress.fraction(), model_.engine.device), normal_noise(model_.rng),
          progress);
    collector.prioritize(model_.critics.errors());
  }
}

void Ddpg::learn(const Batch& batch, const NormalNoise& noise, Progress& progress) {
  SquashedAction& next = model_.squashed_next;
  Tensor next_actions =
      next.forward(model_.actor.target[0]->infer({batch.next_obs}), noise).actions;
  if (settings_.target_policy_noise > 0) {
    next_actions = next.smooth(settings_.target_policy_noise, settings_.target_noise_clip, noise);
  }
  model_.critics.learn(batch, {next_actions}, 1, progress.metrics);
  if (++progress.updates % settings_.policy_delay != 0) {
    return;
  }

  // The actor climbs the first critic alone, as in TD3's paper.
  const Heads& heads = model_.actor.online[0]->forward({batch.obs});
  const auto& [value, gradient] =
      model_.critics.appraise(batch.obs, model_.squashed.forward(heads, noise).actions, 1);
  model_.improve_actor(gradient, 0, -value, progress.metrics);
  model_.critics.update_targets();
  model_.actor.update_targets(settings_.model.critics.tau);
}

void Ddpg::archive(const Archive& archive) {
  model_.archive(archive);
  exploration_.archive(archive.part("exploration"));
  exploration_.forget_ended(model_.collector.current());
}

}  // namespace hone
