#include "core/playthrough.hpp"

#include <hone/core/error.hpp>

#include "core/finite.hpp"
#include "core/text.hpp"

namespace hone {

Playthrough::Playthrough(const EnvFactory& factory)
    : action_space_(factory.spec().action),
      max_steps_(factory.spec().max_episode_steps),
      obs_(factory.spec().observation.size()),
      mask_(factory.spec().masked ? factory.spec().action.options() : 0),
      action_(factory.spec().action.size()) {
  env_ = factory.make();  // after `spec`, whose own instance is gone by now
}

void Playthrough::start(std::uint64_t seed, int state_size) {
  env_->reset(seed, obs_);
  if (!mask_.empty()) {
    env_->legal_actions(mask_);
  }
  state_.assign(state_size, 0);
  episode_ = {};
  ended_ = false;
}

StepResult Playthrough::step(Policy& policy, Rng* rng) {
  policy.act(situation(), action_, rng);
  return step(action_);
}

StepResult Playthrough::step_at_random(Rng& rng) {
  action_space_.sample(rng, action_, mask_);
  return step(action_);
}

StepResult Playthrough::step(std::span<const float> action) {
  if (action.data() != action_.data()) {
    std::ranges::copy(action, action_.begin());
  }
  StepResult result = env_->step(Action(action_), obs_);
  episode_.total_reward += result.reward;
  const bool out_of_time = ++episode_.length == max_steps_;
  if (!std::isfinite(result.reward) || !all_finite(obs_)) {
    throw NumericError(
        concat("the environment gave an observation or a reward that is NaN or "
               "infinite, at step ",
               episode_.length, " of an episode"));
  }
  result.truncated = !result.terminated && (result.truncated || out_of_time);
  ended_ = result.terminated || result.truncated;
  if (!mask_.empty() && !ended_) {
    env_->legal_actions(mask_);
  }
  return result;
}

void require_fit(const Policy& policy, const EnvSpec& spec) {
  const Space& seen = policy.observation_space();
  // The bounds of observations may move with an environment's options, and a policy never reads
  // them.
  const bool same_observations = seen.kind() == spec.observation.kind() &&
                                 seen.shape() == spec.observation.shape() &&
                                 seen.counts() == spec.observation.counts();
  if (!same_observations || policy.action_space() != spec.action) {
    const bool only_bounds =
        same_observations && policy.action_space().describe() == spec.action.describe();
    throw InputError(concat("the policy maps ", seen.describe(), " to ",
                            policy.action_space().describe(), ", but the environment has ",
                            spec.observation.describe(), " and ", spec.action.describe(),
                            only_bounds ? " with other bounds" : ""));
  }
}

}  // namespace hone
