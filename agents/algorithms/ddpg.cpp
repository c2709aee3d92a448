#include "agents/algorithms/ddpg.hpp"

namespace hone {

// One gradient step, with the functions of losses/off_policy.cpp:
//   a' = μ_target(s')
//   y = r + γ min_i Q_target,i(s', a')
//   critic loss = Σ_i (Q_i(s, a) - y)²
//   actor loss = -Q_1(s, μ(s))
// DDPG has one critic. TD3 has two, adds clipped noise to a', and moves the actor and the target
// networks only every policy_delay steps.
Tensor Ddpg::update(const Batch& batch, bool with_targets) {
  Tensor next_actions = tanh_->forward(actor.target[0]->infer(batch.next()), {}).actions;
  if (settings_.target_policy_noise > 0) {
    next_actions = smooth_(next_actions, batch.next_noise);
  }
  const Tensor y = critics.normalize(td_target_(critics.target_values(batch.next(), next_actions),
                                                {.batch = batch, .units = critics.units()}));

  const Inputs s = critics.features_of(batch.now());
  const auto& critic_loss = critic_loss_(critics.forward(s, batch.actions),
                                         {.targets = y, .batch = batch, .units = critics.units()});
  log_critic_terms(critic_loss);
  critics.step(critic_loss.gradient, metrics);

  if (with_targets) {
    const Tensor& actions = tanh_->forward(actor.online[0]->forward(batch.now()), {}).actions;
    const auto& actor_loss =
        actor_loss_({.q = critics.forward(s, actions, 1)}, {.units = critics.units()});
    step_actor(tanh_->backward({.actions = critics.action_gradient(actor_loss.gradient.q)}),
               actor_loss.value);
    critics.update_targets();
    actor.update_targets(settings_.shared.critics.tau);
  }
  return critic_loss.errors;
}

bool Ddpg::moves_targets(std::int64_t earlier) const {
  return (earlier + 1) % settings_.policy_delay == 0;
}

void Ddpg::advance(Progress& progress) {
  const auto choose = [this](std::span<float> actions) {
    act(actions);
    exploration_.perturb(actions, collector.rng());
  };
  for (int step = 0; step < settings_.shared.replay.train_freq; ++step) {
    exploration_.forget_ended(collector.step(progress, choose));
  }
  learn(progress, settings_.target_policy_noise > 0 ? Noise::next_action : Noise::none);
}

Ddpg::Ddpg(const DdpgSettings& settings, const EnvFactory& env, std::uint64_t seed,
           const Compute& compute)
    : OffPolicyAgent(settings.shared, ActionRule::squashed, env, seed, compute),
      settings_(settings),
      exploration_(settings.noise, settings.shared.replay.n_envs, env.spec().action.size()),
      tanh_(make_squash(engine)),
      smooth_(make_smoothing(settings.losses(), engine)),
      td_target_(make_td_target(settings.losses(), engine)),
      critic_loss_(make_critic_loss(settings.losses(), engine)),
      actor_loss_(make_actor_loss(settings.losses(), engine)) {}

void Ddpg::archive(const Archive& archive) {
  OffPolicyAgent::archive(archive);
  exploration_.archive(archive.part("exploration"));
  exploration_.forget_ended(collector.current());
}

DdpgSettings DdpgSettings::td3() {
  DdpgSettings settings{.policy_delay = 2, .target_policy_noise = 0.2};
  settings.shared.critics.n_critics = 2;
  return settings;
}

void DdpgSettings::declare(Settings& settings) {
  noise.declare(settings);
  settings.add("policy_delay", policy_delay, "Critic updates for each actor and target update")
      .at_least(1);
  settings
      .add("target_policy_noise", target_policy_noise,
           "Standard deviation of the noise for target policy smoothing")
      .at_least(0);
  settings.add("target_noise_clip", target_noise_clip, "Bound on the target policy's noise")
      .at_least(0)
      .only_if([this] { return target_policy_noise > 0; }, "target_policy_noise");
  shared.declare(settings);
}

OffPolicySettings DdpgSettings::losses() const {
  return {.min_weight = shared.critics.min_weight,
          .target_noise = target_policy_noise,
          .target_noise_clip = target_noise_clip};
}

}  // namespace hone
