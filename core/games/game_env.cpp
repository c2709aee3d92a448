#include "core/games/game_env.hpp"

#include <algorithm>
#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/games/board_picture.hpp"

namespace hone {

GameEnv::GameEnv(Pairing pairing)
    : pairing_(std::move(pairing)),
      spec_(pairing_.start->spec()),
      lister_(spec_),
      game_(pairing_.start->clone()) {}

EnvSpec GameEnv::spec() const {
  return {.observation = spec_.observation,
          .action = Space::discrete(spec_.moves()),
          .masked = true,
          .frames_per_second = 2,
          .action_names = spec_.move_names};
}

void GameEnv::reset(std::uint64_t seed, std::span<float> obs) {
  seed_ = seed;
  replies_.clear();
  const auto state_start = std::ranges::find(restored_, -1.0F);
  script_.assign(restored_.begin(), state_start);
  opponent_state_.assign(state_start + (state_start == restored_.end() ? 0 : 1), restored_.end());
  restored_.clear();

  // After an opening the opponent may win at once, which leaves the agent nothing to do.
  Rng rng(seed);
  constexpr int most_attempts = 1000;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    seat_ = rng.below(2);
    game_->assign(*pairing_.start);
    moves_.clear();
    lister_.open_at_random(*game_, rng.below(pairing_.opening_moves + 1), rng, moves_);
    let_opponent_move();
    if (!is_over(*game_)) {
      game_->encode(obs);
      return;
    }
    if (script_.empty()) {
      opponent_state_.clear();
    }
  }
  throw InputError("the game always ends before the agent's first move");
}

StepResult GameEnv::step(Action action, std::span<float> obs) {
  const int move = action.index();
  if (!lister_.is_legal(*game_, move)) {
    throw InputError(concat("the action ", move, " is not a legal move"));
  }
  play(move);
  let_opponent_move();
  game_->encode(obs);
  return {static_cast<double>(payoff(game_->result(), seat_)), is_over(*game_)};
}

void GameEnv::play(int move) {
  game_->play(move);
  moves_.push_back(move);
}

void GameEnv::let_opponent_move() {
  while (!is_over(*game_) && game_->to_move() != seat_) {
    const int move = pick_reply();
    replies_.push_back(static_cast<float>(move));
    play(move);
  }
}

// Each reply has a stream of its own, so that following a script skips no draw.
int GameEnv::pick_reply() {
  if (replies_.size() < script_.size()) {
    for (const int move : lister_.legal(*game_)) {
      if (static_cast<float>(move) == script_[replies_.size()]) {
        return move;
      }
    }
  }
  Rng rng(derive_seed(seed_, {.purpose = Purpose::acting, .index = replies_.size()}));
  if (rng.uniform() < pairing_.random_move_chance) {
    return lister_.random(*game_, rng);
  }
  return pairing_.opponents->choose(seed_, {*game_, rng, opponent_state_});
}

void GameEnv::legal_actions(std::span<std::uint8_t> mask) const {
  lister_.write_mask(*game_, mask);
}

void GameEnv::draw(Scene& scene) const {
  draw_board(scene, game_->board(), last_cell(*pairing_.start, moves_));
}

// The replies, -1, and the memory.
std::vector<float> GameEnv::extra_state() const {
  std::vector<float> state = replies_;
  state.push_back(-1);
  state.insert(state.end(), opponent_state_.begin(), opponent_state_.end());
  return state;
}

void GameEnv::restore_extra_state(std::span<const float> state) {
  restored_.assign(state.begin(), state.end());
}

}  // namespace hone
