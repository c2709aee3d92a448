#include <algorithm>
#include <hone/core/game.hpp>
#include <hone/core/policy.hpp>
#include <hone/core/tensor_file.hpp>

#include "core/games/moves.hpp"

namespace hone {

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
