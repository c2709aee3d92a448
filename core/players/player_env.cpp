#include "core/players/player_env.hpp"

#include <cstring>

#include "core/env/eval_plan.hpp"

namespace hone {

PlayerEnv::PlayerEnv(const MultiFactory& factory, std::unique_ptr<MultiAgentEnv> env)
    : factory_(factory),
      roster_(factory.roster()),
      player_(factory.shown_player()),
      joint_(roster_, std::move(env)),
      autopilot_(roster_, 1),
      obs_(roster_.blank_obs.size() + roster_.size()),
      actions_(roster_.blank_actions) {}

std::unique_ptr<Policy> PlayerEnv::seat(const Policy* policy, bool samples) {
  lineup_ = factory_.playing_lineup(policy, samples);
  const std::shared_ptr<const Policy>& own = lineup_->roles[roster_.places[player_].role].policy;
  return own && !factory_.seating().is_person ? own->clone() : nullptr;
}

void PlayerEnv::reset(std::uint64_t seed, std::span<float> obs) {
  rng_ = Rng(derive_seed(seed, {Purpose::acting}));
  joint_.reset(seed, obs_);
  show(obs);
  for (int waited = 0; factory_.seating().is_one_life && !is_present(); ++waited) {
    const StepResult result = step(Action(own_action()), obs);
    if (result.terminated || result.truncated || waited == EvalMonitor::longest_unlimited) {
      throw InputError(roster_.places[player_].name +
                       " took no part in an episode; choose another with --player");
    }
  }
}

std::span<const float> PlayerEnv::own_action() {
  if (!lineup_) {
    lineup_ = factory_.playing_lineup(nullptr, false);
  }
  if (!std::exchange(has_chosen_, true)) {
    const Autopilot::Instance instance{&joint_, obs_, actions_, roster_.side_of(player_)};
    autopilot_.act(*lineup_, {&instance, 1}, rng_);
  }
  return roster_.action_of(player_, std::span(actions_));
}

StepResult PlayerEnv::step(Action action, std::span<float> obs) {
  own_action();
  if (is_present()) {  // `action` may be `own_action()` itself
    std::memmove(roster_.action_of(player_, std::span(actions_)).data(), action.values().data(),
                 action.values().size_bytes());
  }
  StepResult result = joint_.step(Action(actions_), obs_);
  const JointEnv::Outcome& own = joint_.outcome(player_);
  result.reward = own.result.reward;
  show(obs);
  return factory_.seating().is_one_life && own.acted ? own.result : result;
}

void PlayerEnv::show(std::span<float> obs) {
  std::ranges::copy(roster_.obs_of(player_, std::span(obs_)), obs.begin());
  has_chosen_ = false;
}

void PlayerEnv::legal_actions(std::span<std::uint8_t> mask) const {
  std::ranges::copy(joint_.mask_of(player_), mask.begin());
}

void PlayerEnv::follow_pointer(double x, double y, std::span<float> action) const {
  if (is_present()) {
    joint_.game().follow_pointer(player_, x, y, action);
  }
}

}  // namespace hone
