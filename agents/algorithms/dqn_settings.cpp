#include "agents/algorithms/dqn_settings.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone {

using ReturnKind = ReturnDistribution::Kind;

// Table 1 of Hessel et al. 2018, in steps rather than frames, but for the length of the warm-up.
DqnSettings DqnSettings::rainbow() {
  DqnSettings settings{
      .double_q = true,
      .epsilon = {0, 0},
      .target_update_interval = 8000,
      .optimizer = {.learning_rate = 6.25e-5, .max_grad_norm = 10, .adam_eps = 1.5e-4},
      .dueling = true,
      .noisy = WeightNoise::factorized,
      .distribution = {ReturnKind::categorical}};
  settings.replay.learning_starts = 1000;
  settings.replay.n_steps = 3;
  settings.replay.prioritized_replay = true;
  settings.replay.priorities.alpha = 0.5;
  return settings;
}

// As sb3-contrib has them.
DqnSettings DqnSettings::qrdqn() {
  return {.epsilon = {1, 0.01, 0.005},
          .optimizer = {.learning_rate = 5e-5, .adam_eps = 0.01 / 32},
          .distribution = {ReturnKind::quantile}};
}

void DqnSettings::declare(Settings& settings) {
  settings.add(
      "double_q", double_q,
      "Double Q-learning: the online network selects the action that the target evaluates");
  replay.declare(settings);
  epsilon.declare(settings);
  settings
      .add("target_update_interval", target_update_interval,
           "Environment steps between updates of the target network")
      .at_least(1);
  settings.add("tau", tau, "Polyak coefficient of the target network's update; 1 is a hard update")
      .above(0)
      .at_most(1);
  const auto under = [this](ReturnKind kind) {
    return [this, kind] { return distribution.kind == kind; };
  };
  settings
      .add_choice("loss", loss.kind, {"huber", "squared"},
                  "Loss on the temporal-difference (TD) error")
      .only_if(under(ReturnKind::mean), "distribution=none");
  settings.add_choice("distribution", distribution.kind, return_kind_names,
                      "Learn the return's distribution, as C51 or as QR-DQN does");
  settings.add("n_atoms", distribution.n_atoms, "Number of atoms of the categorical distribution")
      .between(2, 10'000)
      .only_if(under(ReturnKind::categorical), "distribution=categorical");
  settings.add("v_min", distribution.v_min, "Value of the lowest atom")
      .between(-1e30, 1e30)
      .only_if(under(ReturnKind::categorical), "distribution=categorical");
  settings.add("v_max", distribution.v_max, "Value of the highest atom")
      .between(-1e30, 1e30)
      .only_if(under(ReturnKind::categorical), "distribution=categorical");
  settings.add("n_quantiles", distribution.n_quantiles, "Number of quantiles of the return")
      .between(1, 1000)
      .only_if(under(ReturnKind::quantile), "distribution=quantile");
  settings.add("kappa", loss.kappa, "Threshold of the quantile Huber loss")
      .at_least(0)
      .only_if(under(ReturnKind::quantile), "distribution=quantile");
  settings.add("dueling", dueling,
               "Duelling network: a value and advantages, each with its own last hidden layer");
  settings.add_choice("noisy", noisy, weight_noise_names,
                      "Noisy networks: explore with learned noise on the dense layers' weights");
  settings
      .add("noisy_std", noisy_std,
           "Initial scale of the weight noise; auto is 0.5 if factorized, else 0.017")
      .at_least(0)
      .unset_as("auto")
      .only_if([this] { return noisy != WeightNoise::none; }, "noisy");
  settings
      .add("n_heads", bootstrap.n_heads, "Bootstrapped heads, of which each episode follows one")
      .between(1, most_heads);
  const auto bootstraps = [this] { return bootstrap.n_heads > 1; };
  settings
      .add("mask_probability", bootstrap.mask_probability,
           "Probability that a bootstrapped head learns from a transition")
      .above(0)
      .at_most(1)
      .only_if(bootstraps, "several n_heads");
  settings
      .add("prior_scale", bootstrap.prior_scale,
           "Scale of the randomised prior network that is added to each head")
      .between(0, 1e6)
      .only_if(bootstraps, "several n_heads");
  architecture.declare(settings, false);
  // The distribution is still the agent's default here, so this is the agent qrdqn.
  if (distribution.kind == ReturnKind::quantile) {
    optimizer.declare(settings, [this] { return 0.01 / replay.batch_size; });
  } else {
    optimizer.declare(settings);
  }
}

void DqnSettings::validate() const {
  if (distribution.v_min >= distribution.v_max) {
    throw InputError("v_min must be below v_max");
  }
  if (bootstrap.prior_scale > 0 && replay.recurrent != Recurrence::none) {
    throw InputError(
        "prior_scale does not combine with recurrent, as the prior would need a state too");
  }
  if (epsilon.initial == 0 && epsilon.final == 0 && noisy == WeightNoise::none &&
      bootstrap.n_heads == 1) {
    warn("with noisy=none, one head and no exploration_initial_eps, nothing explores");
  }
}

ReturnDistribution DqnSettings::return_distribution() const {
  if (distribution.kind == ReturnKind::categorical) {
    return {distribution.kind, distribution.n_atoms, distribution.v_min, distribution.v_max};
  }
  return {distribution.kind,
          distribution.kind == ReturnKind::quantile ? distribution.n_quantiles : 1};
}

NetworkSpec DqnSettings::network(const ObservationEncoder& encoder, int actions) const {
  validate();
  const int atoms = return_distribution().atoms;
  if (constexpr std::int64_t widest_head = 1 << 24; std::int64_t{actions} * atoms > widest_head) {
    throw InputError(
        concat(actions, " actions are too many for a distribution of ", atoms, " values"));
  }
  NetworkSpec spec = replay.with_recurrence(
      architecture.actor("q", encoder, std::vector(bootstrap.n_heads, actions * atoms)));
  spec.branched = dueling || bootstrap.n_heads > 1;
  spec.dueling_atoms = dueling ? atoms : 0;
  spec.noise = noisy;
  return spec;
}

}  // namespace hone
