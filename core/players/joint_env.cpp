#include "core/players/joint_env.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/env/local_vec_env.hpp"

namespace hone {

JointEnv::JointEnv(const Roster& roster, std::unique_ptr<MultiAgentEnv> env, bool with_state)
    : roster_(roster),
      env_(std::move(env)),
      with_state_(with_state && roster.spec.state.size() > 0),
      players_(roster.size()),
      masks_(roster.mask_size, 1),
      running_(roster.size()),
      outcomes_(roster.size()) {}

void JointEnv::reset(std::uint64_t seed, std::span<float> obs) {
  seed_ = seed;
  steps_ = 0;
  std::ranges::fill(players_, PlayerState());
  std::ranges::fill(running_, Episode());
  prepare(obs);
  env_->reset(seed, players_);
  if (std::ranges::none_of(players_, &PlayerState::present)) {
    throw InputError("the environment started an episode with no player present");
  }
  complete(obs, false);
}

void JointEnv::begin_step(Action action) {
  hand_out(action);
  env_->begin_step(players_);
}

StepResult JointEnv::step(Action action, std::span<float> obs) {
  hand_out(action);
  prepare(obs);
  for (int player = 0; player < roster_.size(); ++player) {
    outcomes_[player].acted = players_[player].present;
  }
  env_->step(players_);
  const bool out_of_time = ++steps_ == roster_.spec.max_episode_steps;
  double reward = 0;
  bool is_cut = false;
  for (int player = 0; player < roster_.size(); ++player) {
    settle(player, out_of_time);
    reward += outcomes_[player].result.reward;
    is_cut = is_cut || outcomes_[player].result.truncated;
  }
  if (std::ranges::any_of(outcomes_, &Outcome::left)) {
    leaving_info_.clear();
    env_->write_step_info(leaving_info_);
  }
  complete(obs, true);
  const bool is_over = std::ranges::none_of(players_, &PlayerState::present);
  return {reward, is_over && !is_cut, is_over && is_cut};
}

void JointEnv::legal_actions(std::span<std::uint8_t> mask) const {
  std::ranges::copy(masks_, mask.begin());
}

void JointEnv::hand_out(Action action) {
  for (int player = 0; player < roster_.size(); ++player) {
    PlayerState& state = players_[player];
    state.chosen =
        state.present ? roster_.action_of(player, action.values()) : std::span<const float>();
  }
}

void JointEnv::prepare(std::span<float> obs) {
  for (int player = 0; player < roster_.size(); ++player) {
    PlayerState& state = players_[player];
    state.obs = roster_.obs_of(player, obs);
    state.mask = roster_.mask_of(player, std::span(masks_));
    state.result = {};
    state.learning_reward.reset();
    state.name = roster_.places[player].name;
  }
}

// A player that is only marked as absent has terminated, and so has one that is cut where no action
// is legal.
void JointEnv::settle(int player, bool out_of_time) {
  PlayerState& state = players_[player];
  Outcome& outcome = outcomes_[player];
  if (!outcome.acted) {
    outcome = {};
    state.present = state.present && !out_of_time;
    return;
  }
  StepResult result = state.result;
  result.terminated = result.terminated || (!state.present && !result.truncated);
  result = result.limited(out_of_time);
  if (result.truncated && !has_legal_action(player)) {
    std::swap(result.terminated, result.truncated);
  }
  Episode& running = running_[player];
  running = {running.total_reward + result.reward, running.length + 1};
  outcome = {true, result, state.learning_reward.value_or(result.reward), running};
  if (!std::isfinite(static_cast<float>(outcome.learning_reward)) ||
      !std::isfinite(result.reward)) {
    throw NumericError(concat("the environment gave ", state.name,
                              " a reward that is NaN or infinite, at step ", steps_,
                              " of its episode"));
  }
  if (outcome.left()) {
    state.present = false;
    running = {};
  }
}

bool JointEnv::has_legal_action(int player) const {
  std::span<const std::uint8_t> rest = players_[player].mask;
  for (auto count = roster_.role_of(player).action.counts().begin(); !rest.empty(); ++count) {
    if (std::ranges::max(rest.first(*count)) == 0) {
      return false;
    }
    rest = rest.subspan(*count);
  }
  return true;
}

void JointEnv::complete(std::span<float> obs, bool after_step) {
  const std::span<float> presence = obs.subspan(roster_.blank_obs.size(), players_.size());
  for (int player = 0; player < roster_.size(); ++player) {
    const PlayerState& state = players_[player];
    // A central critic values a truncated player as if it went on.
    presence[player] = state.present || (after_step && outcomes_[player].result.truncated) ? 1 : 0;
    if (state.present) {
      if (!has_legal_action(player)) {
        throw InputError(concat("the environment left ", state.name, " no legal action, at step ",
                                steps_, " of its episode"));
      }
      continue;
    }
    if (!after_step || !outcomes_[player].acted) {
      std::ranges::copy(roster_.obs_of(player, std::span(roster_.blank_obs)), state.obs.begin());
    }
    if (!after_step || !outcomes_[player].result.truncated) {
      std::ranges::fill(state.mask, 1);
    }
  }
  if (with_state_) {
    env_->write_state(obs.last(roster_.spec.state.size()));
  }
}

std::unique_ptr<Env> JointFactory::make() const {
  return std::make_unique<JointEnv>(roster_, maker_.make(), with_state_);
}

std::unique_ptr<Env> JointFactory::make_for_drawing() const {
  return std::make_unique<JointEnv>(roster_, maker_.make_for_drawing(), with_state_);
}

std::unique_ptr<VecEnv> JointFactory::make_batch(const VecEnvOptions& options) const {
  std::vector<JointEnv*> members;
  return make_batch(options, members);
}

std::unique_ptr<VecEnv> JointFactory::make_batch(const VecEnvOptions& options,
                                                 std::vector<JointEnv*>& members) const {
  require_instances(spec(), options);
  std::vector<std::unique_ptr<MultiAgentEnv>> made = maker_.make_batch(options);
  return make_local_vec_env(spec(), options, [&](int row) {
    auto env = std::make_unique<JointEnv>(roster_, std::move(made.at(row)), with_state_);
    members.push_back(env.get());
    return env;
  });
}

}  // namespace hone
