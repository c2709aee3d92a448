#include "agents/collect/replay_collector.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/distributions/box.hpp"
#include "agents/distributions/categorical.hpp"
#include "agents/tensor/transfer.hpp"
#include "core/base/finite.hpp"
#include "core/base/rows.hpp"
#include "core/os/os.hpp"

namespace hone {

void ReplaySettings::declare(Settings& settings) {
  settings.add("n_envs", n_envs, "Number of parallel environments").between(1, 65'536);
  settings.add("buffer_size", buffer_size, "Transitions that the replay buffer holds").at_least(1);
  settings.add("learning_starts", learning_starts, "Random steps before learning").at_least(0);
  settings.add("batch_size", batch_size, "Transitions in a minibatch").between(1, 1e6);
  settings
      .add("train_freq", train_freq, "Steps of each environment between rounds of gradient steps")
      .at_least(1);
  settings
      .add("gradient_steps", gradient_steps,
           "Gradient steps after each round; -1 for one per environment step")
      .at_least(-1);
  settings.add("gamma", gamma, "Discount factor").between(0, 1);
  settings.add("n_steps", n_steps, "Length of the n-step return").between(1, 1000);
  const auto prioritizes = [this] { return prioritized_replay; };
  settings.add("prioritized_replay", prioritized_replay,
               "Prioritised experience replay: sample transitions with large TD errors more often");
  settings
      .add("prioritized_replay_alpha", priorities.alpha, "Priority exponent α; 0 samples uniformly")
      .between(0, 1)
      .only_if(prioritizes, "prioritized_replay=true");
  settings
      .add("prioritized_replay_beta0", prioritized_replay_beta0,
           "Initial importance-sampling exponent β, which rises to 1")
      .between(0, 1)
      .only_if(prioritizes, "prioritized_replay=true");
  settings
      .add("prioritized_replay_eps", priorities.epsilon,
           "Added to each TD error, so that no priority is zero")
      .between(1e-20, 1e6)
      .only_if(prioritizes, "prioritized_replay=true");
  const auto relabels = [this] { return her; };
  settings.add("her", her, "Hindsight experience replay, for a task with goals");
  settings
      .add("n_sampled_goal", goals.n_sampled_goal,
           "Relabelled transitions in a minibatch for each that keeps its goal")
      .between(0, 1e6)
      .only_if(relabels, "her=true");
  settings
      .add_choice("goal_selection_strategy", goals.strategy, {"future", "final", "episode"},
                  "The steps of a transition's episode that its new goal is drawn from")
      .only_if(relabels, "her=true");
  const auto is_recurrent = [this] { return recurrent != Recurrence::none; };
  declare_recurrence(settings, recurrent, recurrent_size);
  settings
      .add("sequence_length", sequence_length,
           "Consecutive transitions in each sequence of a minibatch")
      .between(1, 10'000)
      .only_if(is_recurrent, "recurrent");
  settings
      .add("burn_in", burn_in,
           "Steps before each sequence that only bring the recurrent state up to date")
      .between(0, 10'000)
      .only_if(is_recurrent, "recurrent");
  encoder.declare(settings);
  scaler.declare(settings);
}

ReplayShape ReplaySettings::shape() const {
  ReplayShape shape{buffer_size, n_envs, n_steps, gamma,
                    prioritized_replay ? std::optional(priorities) : std::nullopt};
  shape.hindsight = her ? std::optional(goals) : std::nullopt;
  if (recurrent == Recurrence::none) {
    return shape;
  }
  if (sequence_length > batch_size) {
    throw InputError("recurrent needs a sequence_length that fits in batch_size");
  }
  shape.sequences = {sequence_length, burn_in, with_recurrence({}).state_size()};
  return shape;
}

NetworkSpec ReplaySettings::with_recurrence(NetworkSpec network) const {
  network.selects_rows = recurrent != Recurrence::none;
  network.recurrence = recurrent;
  network.recurrent_size = network.selects_rows ? recurrent_size : 0;
  return network;
}

std::int64_t ReplaySettings::rows_in_batch() const {
  return recurrent == Recurrence::none
             ? batch_size
             : std::int64_t{batch_size} * (burn_in + sequence_length + n_steps) / sequence_length;
}

ReplayCollector::ReplayCollector(const ReplaySettings& settings, const EnvFactory& env,
                                 std::uint64_t seed, const Compute& compute)
    : settings_(settings),
      team_(&team_of(compute)),
      action_space_(env.spec().action),
      encoder_(env.spec().observation, settings.encoder),
      scaler_(settings.scaler, settings.n_envs, settings.gamma),
      buffer_(settings.shape(), env.spec(), encoder_),
      envs_(env.make_batch({.size = settings.n_envs,
                            .seed = seed,
                            .rank = team_->rank(),
                            .threads = os::thread_count(compute.threads)})),
      acting_rng_(team_->own_seed(seed, {Purpose::acting})),
      sampling_rng_(team_->own_seed(seed, {Purpose::learning})),
      obs_(encoder_.input_matrix(settings.n_envs)),
      actions_(static_cast<std::size_t>(settings.n_envs) * action_space_.size()) {
  if (const std::optional<SequenceShape> sequences = settings.shape().sequences) {
    state_ = host_matrix(settings.n_envs, sequences->state_size);
  }
  encoder_.observe(envs_->current());
  encoder_.moments().pool(*team_);
  buffer_.use_goals_of(*envs_);
  buffer_.start_from(envs_->current());
}

const Tensor& ReplayCollector::obs() {
  buffer_.read_current(encoder_, obs_);
  return obs_;
}

void ReplayCollector::forget_ended() const {
  for (int env = 0; state_.defined() && env < settings_.n_envs; ++env) {
    if (envs_->current().ended(env)) {
      std::ranges::fill(row_of(elements(state_), env, state_.size(1)), 0.0F);
    }
  }
}

void ReplayCollector::choose_uniformly() {
  if (!action_space_.is_choice()) {
    std::ranges::generate(actions_,
                          [this] { return static_cast<float>(acting_rng_.uniform(-1, 1)); });
    return;
  }
  const std::size_t options = action_space_.options();
  for (int env = 0; env < settings_.n_envs; ++env) {
    action_space_.sample(acting_rng_, row_of(actions_, env, action_space_.size()),
                         part_of(masks(), env * options, options));
  }
}

const VecStep& ReplayCollector::execute(Progress& progress) {
  if (!all_finite(actions_)) {
    throw NumericError("the policy's action is NaN or infinite");
  }
  executed_ = actions_;
  if (!action_space_.is_choice()) {
    stretch_to(action_space_, executed_);
  }
  envs_->set_progress(progress.fraction());
  const VecStep& result = envs_->step(executed_);
  team_->count(result, progress);
  encoder_.observe(result);
  buffer_.add(actions_, result);
  scaler_.observe(result);
  forget_ended();
  return result;
}

std::int64_t ReplayCollector::end_round(const Progress& progress) {
  encoder_.moments().pool(*team_);
  if (settings_.scaler.norm_reward) {
    scaler_.moments().pool(*team_);
    buffer_.scale_rewards(1 / scaler_.unit(), settings_.scaler.clip_reward);
  }
  const bool lacks_transitions =
      !envs_->current().absent.empty() && team_->any(buffer_.size() == 0);
  if (progress.steps <= settings_.learning_starts || lacks_transitions) {
    return 0;
  }
  return settings_.gradient_steps >= 0 ? settings_.gradient_steps
                                       : std::int64_t{settings_.train_freq} * settings_.n_envs;
}

Batch& ReplayCollector::sample(double spent) {
  return buffer_.sample(settings_.batch_size, encoder_, sampling_rng_,
                        std::lerp(settings_.prioritized_replay_beta0, 1.0, spent));
}

void ReplayCollector::prioritize(const Tensor& errors) {
  if (errors.defined()) {
    on_every_run([this, errors] { buffer_.prioritize(elements(to_host(errors))); });
  }
}

void ReplayCollector::archive(const Archive& archive) {
  envs_->archive(archive.part("envs"));
  encoder_.archive(archive.part("encoder"));
  buffer_.archive(archive.part("buffer"));
  archive.stream("acting_rng", acting_rng_);
  archive.stream("sampling_rng", sampling_rng_);
  if (settings_.scaler.norm_reward) {
    scaler_.archive(archive.part("scaler"));
  }
  if (state_.defined()) {
    archive_tensor(archive, "recurrent_state", state_);
  }
  if (archive.is_loading()) {
    forget_ended();
    scaler_.forget_ended(envs_->current());
    buffer_.start_from(envs_->current());
  }
}

}  // namespace hone
