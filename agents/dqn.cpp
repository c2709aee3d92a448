#include "agents/dqn.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/losses/choices.hpp"
#include "agents/nn/network_policy.hpp"
#include "core/rows.hpp"

namespace hone {

void DqnSettings::declare(Settings& settings) {
  settings.add("double_q", double_q, "The online network picks the action that the target values");
  replay.declare(settings);
  epsilon.declare(settings);
  settings
      .add("target_update_interval", target_update_interval,
           "Environment steps between target updates")
      .at_least(1);
  settings.add("tau", tau, "Share of the way that the target moves then; 1 is a copy")
      .above(0)
      .at_most(1);
  settings.add_choice("loss", loss, {"huber", "squared"}, "Loss on the temporal difference");
  architecture.declare(settings, false);
  optimizer.declare(settings);
}

Dqn::Dqn(const DqnSettings& settings, const EnvFactory& env, std::uint64_t seed,
         const Compute& compute)
    : settings_(settings),
      action_space_(require_discrete(env.spec().action, "actions")),
      collector_(settings.replay, env, seed, compute),
      q_({settings.architecture.actor("q", collector_.encoder().width(),
                                      {action_space_.options()})},
         settings.optimizer, start_engine(compute), "the Q-network"),
      temporal_difference_(q_.parameters.engine()) {
  settings.optimizer.validate(DqnSettings().optimizer);
  require_room(q_.specs, settings.replay.batch_size);
  Rng rng(derive_seed(seed, {Purpose::weights}));
  q_.initialize(rng);
}

void Dqn::advance(Progress& progress) {
  const int envs = settings_.replay.n_envs;
  const std::int64_t interval = std::max<std::int64_t>(settings_.target_update_interval / envs, 1);
  for (int step = 0; step < settings_.replay.train_freq; ++step) {
    const double epsilon = settings_.epsilon.at(progress.fraction());
    collector_.step(progress, [&](std::span<float> actions) { choose(epsilon, actions); });
    if (progress.steps / envs % interval == 0) {
      q_.update_targets(settings_.tau);
    }
  }
  progress.metrics.set("rollout/exploration_rate", settings_.epsilon.at(progress.fraction()));
  progress.metrics.set("train/learning_rate", q_.optimizer.set_progress(progress.fraction()));
  for (std::int64_t due = collector_.updates_due(progress); due > 0; --due) {
    learn(collector_.sample(), progress);
  }
}

// Epsilon-greedy among the legal actions. The network runs only if some environment needs it.
void Dqn::choose(double epsilon, std::span<float> actions) {
  Rng& rng = collector_.rng();
  const std::size_t options = action_space_.options();
  Tensor q;
  for (std::size_t env = 0; env < actions.size(); ++env) {
    const Mask legal = part_of(collector_.masks(), env * options, options);
    if (rng.uniform() < epsilon) {
      action_space_.sample(rng, actions.subspan(env, 1), legal);
      continue;
    }
    if (!q.defined()) {
      q = to_host(q_.online[0]->infer({collector_.obs()})[0]);
    }
    actions[env] = static_cast<float>(best_option(row_of(elements(q), env, options), legal));
  }
}

void Dqn::learn(const Batch& batch, Progress& progress) {
  Network& online = *q_.online[0];
  const Tensor& next_q = q_.target[0]->infer({batch.next_obs})[0];
  const Tensor& chooser = settings_.double_q ? online.infer({batch.next_obs})[0] : next_q;
  const Tensor& targets = temporal_difference_.targets(
      batch, temporal_difference_.greedy_values(batch, chooser, next_q));

  const TdLoss& loss = temporal_difference_.loss(online.forward({batch.obs})[0], batch.actions,
                                                 targets, settings_.loss);
  if (!std::isfinite(loss.value)) {
    throw NumericError("the Q-network's loss is NaN or infinite");
  }
  online.backward(loss.gradient);
  progress.metrics.add("train/grad_norm", q_.optimizer.step());
  progress.metrics.add("train/loss", loss.value);
  progress.metrics.add("train/q_mean", loss.prediction);
  ++progress.updates;
}

PolicySpec Dqn::description() const {
  return {.action = action_space_,
          .rule = ActionRule::greedy,
          .actor = q_.specs[0],
          .gamma = settings_.replay.gamma};
}

std::unique_ptr<Policy> Dqn::policy() const {
  return make_policy(description(), collector_.encoder(), {&q_.parameters});
}

void Dqn::archive(const Archive& archive) {
  collector_.archive(archive.part("collector"));
  q_.archive(archive.part("q"));
}

void Dqn::init_from(const TensorFile& saved) {
  adopt_policy(saved, description(), collector_.encoder(), {&q_.parameters, &q_.target_parameters});
}

}  // namespace hone
