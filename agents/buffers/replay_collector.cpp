#include "agents/buffers/replay_collector.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/losses/choices.hpp"
#include "agents/losses/squash.hpp"
#include "core/finite.hpp"
#include "core/os.hpp"
#include "core/rows.hpp"

namespace hone {

void ReplaySettings::declare(Settings& settings) {
  settings.add("n_envs", n_envs, "Environments that step together").between(1, 65'536);
  settings.add("buffer_size", buffer_size, "Transitions that the replay buffer holds").at_least(1);
  settings.add("learning_starts", learning_starts, "Random steps before learning").at_least(0);
  settings.add("batch_size", batch_size, "Transitions in a minibatch").between(1, 1e6);
  settings.add("train_freq", train_freq, "Steps of each environment in a round").at_least(1);
  settings
      .add("gradient_steps", gradient_steps, "Minibatches after each round; -1 for one per step")
      .at_least(-1);
  settings.add("gamma", gamma, "Discount").between(0, 1);
  settings.add("n_steps", n_steps, "Rewards in a target before it takes the network's word")
      .between(1, 1000);
  const auto prioritizes = [this] { return prioritized_replay; };
  settings.add("prioritized_replay", prioritized_replay,
               "Draw transitions with large errors more often");
  settings
      .add("prioritized_replay_alpha", priorities.alpha,
           "The power of its error that a transition's chance follows")
      .between(0, 1)
      .only_if(prioritizes, "prioritized_replay=true");
  settings
      .add("prioritized_replay_beta0", prioritized_replay_beta0,
           "How far weights correct for that at first; it rises to 1")
      .between(0, 1)
      .only_if(prioritizes, "prioritized_replay=true");
  settings.add("prioritized_replay_eps", priorities.epsilon, "Added to each error")
      .between(1e-20, 1e6)
      .only_if(prioritizes, "prioritized_replay=true");
  encoder.declare(settings);
}

ReplayShape ReplaySettings::shape() const {
  return {buffer_size, n_envs, n_steps, gamma,
          prioritized_replay ? std::optional(priorities) : std::nullopt};
}

ReplayCollector::ReplayCollector(const ReplaySettings& settings, const EnvFactory& env,
                                 std::uint64_t seed, const Compute& compute)
    : settings_(settings),
      team_(&team_of(compute)),
      action_space_(env.spec().action),
      encoder_(env.spec().observation, settings.encoder),
      buffer_(settings.shape(), env.spec(), encoder_),
      envs_(env.make_batch({.size = settings.n_envs,
                            .seed = seed,
                            .rank = team_->rank(),
                            .threads = os::thread_count(compute.threads)})),
      acting_rng_(team_->own_seed(seed, {Purpose::acting})),
      sampling_rng_(team_->own_seed(seed, {Purpose::learning})),
      obs_(host_matrix(settings.n_envs, encoder_.width())),
      actions_(static_cast<std::size_t>(settings.n_envs) * action_space_.size()) {
  encoder_.observe(envs_->current().obs);
  encoder_.moments().pool(*team_);
  buffer_.start_from(envs_->current());
}

const Tensor& ReplayCollector::obs() {
  buffer_.read_current(encoder_, elements(obs_));
  return obs_;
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
  const VecStep& result = envs_->step(executed_);
  team_->count(result, progress);
  encoder_.observe(result.obs);
  buffer_.add(actions_, result);
  return result;
}

std::int64_t ReplayCollector::end_round(const Progress& progress) {
  encoder_.moments().pool(*team_);
  if (progress.steps <= settings_.learning_starts) {
    return 0;
  }
  return settings_.gradient_steps >= 0 ? settings_.gradient_steps
                                       : std::int64_t{settings_.train_freq} * settings_.n_envs;
}

const Batch& ReplayCollector::sample(double spent, at::Device device) {
  const Batch& batch = buffer_.sample(settings_.batch_size, encoder_, sampling_rng_,
                                      std::lerp(settings_.prioritized_replay_beta0, 1.0, spent));
  if (device.is_cpu()) {
    return batch;
  }
  Batch& moved = on_device_ = batch;
  upload({&moved.obs, &moved.actions, &moved.rewards, &moved.next_obs, &moved.discounts,
          &moved.next_masks},
         device);
  return moved;
}

void ReplayCollector::archive(const Archive& archive) {
  envs_->archive(archive.part("envs"));
  encoder_.archive(archive.part("encoder"));
  buffer_.archive(archive.part("buffer"));
  archive.stream("acting_rng", acting_rng_);
  archive.stream("sampling_rng", sampling_rng_);
  if (archive.is_loading()) {
    buffer_.start_from(envs_->current());
  }
}

Space require_bounded_box(const Space& action) {
  if (action.kind() != Space::Kind::box) {
    throw InputError("this agent needs continuous actions, not " + action.describe());
  }
  if (!all_finite(action.low()) || !all_finite(action.high())) {
    throw InputError("this agent needs finite bounds on every action");
  }
  return action;
}

Space require_discrete(const Space& space, const std::string& role) {
  if (space.kind() != Space::Kind::discrete) {
    throw InputError("this agent needs discrete " + role + ", not " + space.describe());
  }
  return space;
}

}  // namespace hone
