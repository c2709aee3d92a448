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
                                   VecEnvOptions batch, const SampleShape& extras, Team& team)
    : settings_(settings),
      team_(&team),
      action_space_(env.spec().action),
      encoder_(env.spec().observation, settings.encoder),
      shape_{
          encoder_.width(), action_space_.size(),   env.spec().masked ? action_space_.options() : 0,
          extras.state,     extras.sequence_length, extras.intrinsic},
      rollout_(settings.n_steps, settings.n_envs, shape_,
               RolloutFrames::serves(encoder_)
                   ? std::optional(RolloutFrames(encoder_, settings.n_steps, settings.n_envs))
                   : std::nullopt),
      scaler_(settings.scaler, settings.n_envs, settings.gamma),
      rng_(team.own_seed(batch.seed, {.purpose = Purpose::acting,
                                      .index = static_cast<std::uint64_t>(batch.first_index)})),
      memories_(settings.n_envs, shape_.state),
      final_obs_(host_matrix(1, shape_.obs)),
      chunk_(host_matrix(0, shape_.obs)),
      actions_(static_cast<std::size_t>(settings.n_envs) * shape_.actions) {
  batch.size = settings.n_envs;
  batch.rank = team.rank();
  envs_ = env.make_batch(batch);
  encoder_.observe(envs_->current().obs);
  encoder_.moments().pool(*team_);
}

Rollout& RolloutCollector::collect(ActorCritic& model, Progress& progress) {
  model.start_rollout();
  rollout_.final_obs.clear();
  if (rollout_.frames) {
    rollout_.frames->roll();
  }
  for (int step = 0; step < rollout_.steps; ++step) {
    observe(step);
    if (shape_.state > 0) {
      remember(model, step);
    }
    act(model, step);
    const VecStep& result = envs_->step(actions_);
    team_->count(result, progress);
    record(model, step, result);
  }
  encoder_.moments().pool(*team_);
  if (settings_.scaler.norm_reward) {
    scaler_.moments().pool(*team_);
  }
  if (shape_.state == 0) {
    // The critic has not changed meanwhile, so it can see many steps at once, which is faster.
    rollout_.for_each_chunk([this, &model](std::span<const int> rows) {
      rollout_.read_obs(rows, chunk_);
      keep_values(rows[0], model.appraise(chunk_, {}));
    });
  }
  observe(rollout_.steps);
  keep_values(rollout_.size(), model.appraise(rollout_.last_obs, memories_.critic));
  rollout_.estimate_advantages(settings_.gamma, settings_.gae_lambda);
  return rollout_;
}

// Stores what the environments show at this step, and leaves it in `last_obs`.
void RolloutCollector::observe(int step) {
  const std::span<float> obs = elements(rollout_.last_obs);
  if (rollout_.frames) {
    rollout_.frames->put(step, envs_->current().obs, encoder_);
    for (int env = 0; env < rollout_.envs; ++env) {
      rollout_.frames->read(step * rollout_.envs + env, row_of(obs, env, shape_.obs));
    }
    return;
  }
  encoder_.encode(envs_->current().obs, obs);
  if (step < rollout_.steps) {
    std::ranges::copy(obs, row_of(elements(rollout_.obs), step, obs.size()).begin());
  }
}

// Keeps both memories where a sequence begins, and takes the critic's through the step.
void RolloutCollector::remember(ActorCritic& model, int step) {
  if (step % shape_.sequence_length == 0) {
    const int first = step / shape_.sequence_length * rollout_.envs;
    rollout_.memories.actor.narrow(0, first, rollout_.envs).copy_(memories_.actor);
    rollout_.memories.critic.narrow(0, first, rollout_.envs).copy_(memories_.critic);
  }
  const Heads& values = model.appraise(rollout_.last_obs, memories_.critic);
  keep_values(step * rollout_.envs, values);
  memories_.critic.copy_(values.back());
}

void RolloutCollector::keep_values(int first_row, const Heads& values) {
  const std::span<float> target = first_row == rollout_.size()
                                      ? rollout_.last_values
                                      : elements(rollout_.values).subspan(first_row);
  std::ranges::copy(elements(values[0]), target.begin());
  if (shape_.intrinsic) {
    std::ranges::copy(elements(values[1]), rollout_.intrinsic_values.begin() + first_row);
  }
}

void RolloutCollector::act(ActorCritic& model, int step) {
  const VecStep& now = envs_->current();
  model.sample(rollout_.last_obs, memories_.actor, now.masks, rng_,
               {actions_, row_of(elements(rollout_.log_probabilities), step, rollout_.envs)});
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
    if (rollout_.frames) {
      rollout_.frames->close(row, result.ended(env));
    }
    if (shape_.state > 0 && step + 1 < rollout_.steps) {
      rollout_.starts[row + rollout_.envs] = rollout_.ended[row];
    }
    if (result.ended(env)) {
      close_episode(model, row, result);
    }
  }
}

// Its last observation is seen with its own frames and memory, before those are forgotten.
void RolloutCollector::close_episode(ActorCritic& model, int row, const VecStep& result) {
  const int env = row % rollout_.envs;
  const std::span<float> stack = elements(final_obs_);
  if (result.truncated[env] != 0 || shape_.intrinsic) {
    if (rollout_.frames) {
      rollout_.frames->read(row, stack.first(stack.size() - encoder_.frame_width()));
    }
    encoder_.encode(row_of(result.final_obs, env, encoder_.space().size()),
                    stack.last(encoder_.frame_width()));
  }
  if (shape_.intrinsic) {
    rollout_.final_obs[row].assign(stack.begin(), stack.end());
  }
  if (result.truncated[env] != 0) {
    const Tensor memory = shape_.state > 0 ? memories_.critic.narrow(0, env, 1) : Tensor();
    rollout_.final_values[row] = elements(model.appraise(final_obs_, memory)[0])[0];
  }
  forget_episode(env);
}

void RolloutCollector::forget_episode(int env) const {
  if (shape_.state > 0) {
    memories_.actor[env].zero_();
    memories_.critic[env].zero_();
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
    model.parameters().modify("critic.head0.weight").mul_(spec.value_scale);
    model.parameters().modify("critic.head0.bias").mul_(spec.value_scale);
  }
}

void RolloutCollector::archive(const Archive& archive) {
  envs_->archive(archive.part("envs"));
  encoder_.archive(archive.part("encoder"));
  scaler_.archive(archive.part("scaler"));
  archive.stream("rng", rng_);
  if (rollout_.frames) {
    rollout_.frames->archive(archive);
  }
  if (shape_.state > 0) {
    archive_tensor(archive, "actor_memory", memories_.actor);
    archive_tensor(archive, "critic_memory", memories_.critic);
  }
  if (archive.is_loading()) {
    forget_restarted();
  }
}

void RolloutCollector::forget_restarted() {
  const VecStep& now = envs_->current();
  scaler_.forget_ended(now);
  for (int env = 0; env < rollout_.envs; ++env) {
    if (now.ended(env)) {
      forget_episode(env);
      if (rollout_.frames) {
        rollout_.frames->close(rollout_.size() - rollout_.envs + env, true);
      }
    }
  }
}

}  // namespace hone
