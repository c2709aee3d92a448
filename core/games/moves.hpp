#pragma once

// Small things that can be done with any game.

#include <hone/core/game.hpp>
#include <optional>
#include <string_view>

namespace hone {

inline bool is_over(const Game& game) {
  return game.result() != GameResult::undecided;
}

// 1 for a win, -1 for a loss and otherwise 0.
inline int payoff(GameResult result, int seat) {
  if (result != GameResult::first_wins && result != GameResult::second_wins) {
    return 0;
  }
  return (result == GameResult::first_wins) == (seat == 0) ? 1 : -1;
}

inline GameResult win_for(int seat) {
  return seat == 0 ? GameResult::first_wins : GameResult::second_wins;
}

// Room for a game's legal moves. A list stays valid until the next call.
class MoveLister {
 public:
  explicit MoveLister(const GameSpec& spec) : moves_(spec.moves()) {}

  std::span<int> legal(const Game& game) { return {moves_.data(), count_of(game)}; }
  bool is_legal(const Game& game, int move);
  void write_mask(const Game& game, std::span<std::uint8_t> mask);
  int random(const Game& game, Rng& rng) {
    return moves_[rng.below(static_cast<int>(count_of(game)))];
  }

  // Plays up to `plies` random moves, none of which ends the game, and appends them to `played`.
  void open_at_random(Game& game, int plies, Rng& rng, std::vector<int>& played);

 private:
  std::size_t count_of(const Game& game) { return game.legal_moves(moves_); }

  std::vector<int> moves_;
  std::unique_ptr<Game> trial_;
};

// The move with the longest name that `text` starts with, in either letter case.
std::optional<int> leading_move(const GameSpec& spec, std::string_view text);

}  // namespace hone
