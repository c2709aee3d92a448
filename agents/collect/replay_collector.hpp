#pragma once

#include <hone/core/agent.hpp>

#include "agents/buffers/replay_buffer.hpp"
#include "agents/preprocess/reward_scaler.hpp"

namespace hone {

struct ReplaySettings {
  int n_envs = 1;
  std::int64_t buffer_size = 1'000'000;
  std::int64_t learning_starts = 100;
  int batch_size = 256;
  int train_freq = 1;
  int gradient_steps = 1;
  double gamma = 0.99;
  EncoderSettings encoder;
  int n_steps = 1;
  bool prioritized_replay = false;
  Prioritization priorities;
  double prioritized_replay_beta0 = 0.4;
  bool her = false;
  GoalSelection goals;
  RewardScalerSettings scaler;
  // SAC declares it. Until `learning_starts` the policy acts, in place of uniform actions.
  bool use_sde_at_warmup = false;
  Recurrence recurrent = Recurrence::none;
  int recurrent_size = 256;
  int sequence_length = 8;
  int burn_in = 8;

  void declare(Settings& settings);
  ReplayShape shape() const;
  // With the recurrent layer that the settings ask for, if any.
  NetworkSpec with_recurrence(NetworkSpec network) const;
  // The observations that a pass over a minibatch reads, roughly.
  std::int64_t rows_in_batch() const;
};

// The environments of an off-policy agent, with the replay buffer that they fill. Actions in a box
// are between -1 and 1 on this side, and are stretched to the box on their way out.
class ReplayCollector {
 public:
  ReplayCollector(const ReplaySettings& settings, const EnvFactory& env, std::uint64_t seed,
                  const Compute& compute);

  // Takes one step in each environment. `choose(actions)` fills in a row for each; until
  // `learning_starts` it is not asked, and the actions are uniform.
  template <class Choose>
  const VecStep& step(Progress& progress, const Choose& choose) {
    if (progress.steps < settings_.learning_starts && !settings_.use_sde_at_warmup) {
      choose_uniformly();
    } else {
      choose(std::span(actions_));
    }
    return execute(progress);
  }

  // For a policy that is good from the start: it also takes the steps before `learning_starts`.
  void skip_uniform_actions() { settings_.use_sde_at_warmup = true; }

  // For `choose`: the encoded observations, and their masks.
  const Tensor& obs();
  std::span<const std::uint8_t> masks() const { return envs_->current().masks; }
  // The acting network's recurrent state, for `choose` to advance. Undefined without one.
  const Tensor& state() const { return state_; }
  const VecStep& current() const { return envs_->current(); }
  // The stream for exploring.
  Rng& rng() { return acting_rng_; }

  // Follows a round's `train_freq` steps, and returns the number of gradient steps that are due.
  std::int64_t end_round(const Progress& progress);
  // `spent` is the share of the budget that is spent. The result is valid until the next call.
  Batch& sample(double spent = 0);
  // Takes the size of each row's error in the last batch, which it waits for on a device. Without
  // prioritised replay they are undefined, and it does nothing.
  void prioritize(const Tensor& errors);

  // What a reward of 1 in a minibatch is in the environment's units.
  double reward_unit() const { return scaler_.unit(); }
  void assume_reward_unit(double unit) { scaler_.assume(unit); }
  const ObservationEncoder& encoder() const { return encoder_; }
  ObservationEncoder& encoder() { return encoder_; }

  void archive(const Archive& archive);

 private:
  void choose_uniformly();
  const VecStep& execute(Progress& progress);
  void forget_ended() const;

  ReplaySettings settings_;
  Team* team_;
  Space action_space_;
  ObservationEncoder encoder_;
  RewardScaler scaler_;
  ReplayBuffer buffer_;
  std::unique_ptr<VecEnv> envs_;
  Rng acting_rng_;
  Rng sampling_rng_;
  Tensor obs_;
  Tensor state_;
  std::vector<float> actions_;
  std::vector<float> executed_;
};

}  // namespace hone
