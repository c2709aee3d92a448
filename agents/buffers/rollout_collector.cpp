#include "agents/buffers/rollout_collector.hpp"

#include "agents/losses/squash.hpp"
#include "core/rows.hpp"

namespace hone {

void RolloutSettings::declare(Settings& settings) {
  settings.add("n_envs", n_envs, "Environments that step together").between(1, 65'536);
  settings.add("n_steps", n_steps, "Steps of each environment in a rollout").at_least(1);
  settings.add("gamma", gamma, "Discount").between(0, 1);
  settings.add("gae_lambda", gae_lambda, "Trades bias (0) for variance (1) in advantages")
      .between(0, 1);
  encoder.declare(settings);
  scaler.declare(settings);
}

RolloutCollector::RolloutCollector(const RolloutSettings& settings, const EnvFactory& env,
                                   VecEnvOptions batch)
    : settings_(settings),
      action_space_(env.spec().action),
      encoder_(env.spec().observation, settings.encoder),
      shape_{encoder_.width(), action_space_.size(),
             env.spec().masked ? action_space_.options() : 0},
      rollout_(settings.n_steps, settings.n_envs, shape_),
      scaler_(settings.scaler, settings.n_envs, settings.gamma),
      rng_(derive_seed(batch.seed, {.purpose = Purpose::acting,
                                    .index = static_cast<std::uint64_t>(batch.first_index)})),
      obs_(host_matrix(settings.n_envs, shape_.obs)),
      final_obs_(shape_.obs),
      actions_(static_cast<std::size_t>(settings.n_envs) * shape_.actions) {
  batch.size = settings.n_envs;
  envs_ = env.make_batch(batch);
  encoder_.observe(envs_->current().obs);
}

const Rollout& RolloutCollector::collect(ActorCritic& model, Progress& progress) {
  for (int step = 0; step < rollout_.steps; ++step) {
    act(model, step);
    const VecStep& result = envs_->step(actions_);
    progress.count(result);
    record(model, step, result);
  }
  // The critic has not changed meanwhile, so it can see the whole rollout at once, which is faster.
  model.estimate_values(elements(rollout_.obs), elements(rollout_.values));
  encoder_.encode(envs_->current().obs, elements(obs_));
  model.estimate_values(elements(obs_), rollout_.last_values);
  rollout_.estimate_advantages(settings_.gamma, settings_.gae_lambda);
  return rollout_;
}

void RolloutCollector::act(ActorCritic& model, int step) {
  const VecStep& now = envs_->current();
  const std::span<float> obs = elements(obs_);
  encoder_.encode(now.obs, obs);
  model.sample(obs_, now.masks, rng_, actions_,
               row_of(elements(rollout_.log_probabilities), step, rollout_.envs));
  std::ranges::copy(obs, row_of(elements(rollout_.obs), step, obs.size()).begin());
  std::ranges::copy(actions_, row_of(elements(rollout_.actions), step, actions_.size()).begin());
  if (shape_.mask > 0) {
    const auto masks = elements<std::uint8_t>(rollout_.masks);
    std::ranges::copy(now.masks, row_of(masks, step, now.masks.size()).begin());
  }
  // The rollout keeps the sample itself, which is what its log-probability belongs to.
  clip_to(action_space_, actions_);
}

void RolloutCollector::record(ActorCritic& model, int step, const VecStep& result) {
  encoder_.observe(result.obs);
  scaler_.scale(result, row_of(rollout_.rewards, step, rollout_.envs));
  for (int env = 0; env < rollout_.envs; ++env) {
    const int row = step * rollout_.envs + env;
    rollout_.ended[row] = result.ended(env) ? 1 : 0;
    rollout_.final_values[row] = 0;
    if (result.truncated[env] != 0) {
      encoder_.encode(row_of(result.final_obs, env, encoder_.space().size()), final_obs_);
      model.estimate_values(final_obs_, row_of(rollout_.final_values, row, 1));
    }
  }
}

void RolloutCollector::adopt(const TensorFile& saved, ActorCritic& model) {
  const PolicySpec spec = adopt_policy(saved, model.description(), encoder_, {&model.parameters()});
  if (spec.value_scale == 1) {
    return;
  }
  if (settings_.scaler.norm_reward) {
    constexpr double trust = 1e4;  // steps' worth
    scaler_.moments().assume(spec.value_scale, trust);
  } else {
    const LayerSpec head = spec.critics[0].layers().back();
    model.parameters().modify(head.weight()).mul_(spec.value_scale);
    model.parameters().modify(head.bias()).mul_(spec.value_scale);
  }
}

void RolloutCollector::archive(const Archive& archive) {
  envs_->archive(archive.part("envs"));
  encoder_.archive(archive.part("encoder"));
  scaler_.archive(archive.part("scaler"));
  archive.array("rng", rng_.state());
}

}  // namespace hone
