#include <algorithm>
#include <hone/core/game.hpp>
#include <hone/core/policy.hpp>
#include <hone/core/tensor_file.hpp>

#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/games/moves.hpp"

namespace hone {

std::size_t Policy::count_rows(const Situation& rows, std::span<const float> actions) const {
  const std::size_t observed = observation_space().size();
  const std::size_t count = rows.obs.size() / observed;
  if (rows.obs.size() % observed != 0) {
    throw InputError(concat("the policy takes rows of ", observed, " observed values, not ",
                            rows.obs.size(), " values"));
  }
  const auto require = [&](const char* what, std::size_t found, std::size_t width) {
    if (found != count * width) {
      throw InputError(concat("a batch of ", count, " observations needs ", count * width, " ",
                              what, ", not ", found));
    }
  };
  require("action elements", actions.size(), action_space().size());
  require("state elements", rows.state.size(), state_size());
  require("mask entries", rows.mask.size(), rows.mask.empty() ? 0 : action_space().options());
  if (rows.game != nullptr) {
    throw InputError("a batch has no single game position; call act for each one");
  }
  return count;
}

void Policy::act_batch(const Situation& rows, std::span<float> actions, Rng* rng) {
  const std::size_t count = count_rows(rows, actions);
  for (std::size_t row = 0; row < count; ++row) {
    const auto part = [&](auto all) { return row_of(all, row, all.size() / count); };
    act({part(rows.obs), part(rows.mask), part(rows.state)}, part(actions), rng);
  }
}

void save_policy(const Policy& policy, const std::filesystem::path& path) {
  TensorFile file;
  policy.save(file);
  file.write(path);
}

Actor::Actor(const Policy& policy)
    : policy_(policy.clone()), state_(policy.state_size()), action_(policy.action_space().size()) {}

void Actor::forget() {
  std::ranges::fill(state_, 0.0F);
}

Action Actor::act(std::span<const float> obs, std::span<const std::uint8_t> mask) {
  policy_->act({obs, mask, state_}, action_, nullptr);
  return Action(action_);
}

int Actor::move(const Game& position) {
  const GameSpec spec = position.spec();
  std::vector<float> obs(spec.observation.size());
  position.encode(obs);
  std::vector<std::uint8_t> mask(spec.moves());
  MoveLister(spec).write_mask(position, mask);
  policy_->act({obs, mask, state_, &position}, action_, nullptr);
  return Action(action_).index();
}

}  // namespace hone
