#include "core/env/action_requirements.hpp"

#include <algorithm>
#include <cmath>
#include <hone/core/error.hpp>

#include "core/env/action_bounds.hpp"

namespace hone {
namespace {

[[noreturn]] void refuse_actions(const std::string& needed, const Space& action) {
  std::string others = action.kind() == Space::Kind::box ? ", as do sac and td3" : "";
  others = action.kind() == Space::Kind::discrete ? ", as does dqn" : others;
  throw InputError("this agent needs " + needed + " actions, not " + action.describe() +
                   "; ppo takes those" + others);
}

}  // namespace

Space require_bounded_box(const Space& action) {
  if (action.kind() != Space::Kind::box) {
    refuse_actions("continuous", action);
  }
  const auto is_real = [](float bound) { return std::abs(bound) < endless_bound; };
  if (!std::ranges::all_of(action.low(), is_real) || !std::ranges::all_of(action.high(), is_real)) {
    throw InputError(
        "this agent needs finite bounds on every action, and one of 1e37 or more counts as "
        "infinite");
  }
  return action;
}

Space require_discrete(const Space& action) {
  if (action.kind() != Space::Kind::discrete) {
    refuse_actions("discrete", action);
  }
  return action;
}

}  // namespace hone
