#pragma once

#include "core/games/game_factory.hpp"
#include "envs/api/registry.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {

// A built-in game with its options.
struct Arena {
  explicit Arena(std::string_view id, std::string_view settings = "")
      : env(find_env(id).factory()) {
    configure(*env, settings);
  }

  const GameFactory& factory() const { return *as_game(*env); }
  GameSpec spec() const { return factory().start()->spec(); }

  // The position after moves such as "a1b2".
  std::unique_ptr<Game> after(std::string_view moves) const {
    std::unique_ptr<Game> game = factory().start();
    while (!moves.empty()) {
      const int move = leading_move(spec(), moves).value();
      game->play(move);
      moves.remove_prefix(spec().move_names[move].size());
    }
    return game;
  }

  std::unique_ptr<EnvFactory> env;
};

inline std::vector<int> legal_in(const Game& game) {
  std::vector<int> moves(100);
  moves.resize(game.legal_moves(moves));
  return moves;
}

inline std::unique_ptr<Game> played(const Game& game, int move) {
  std::unique_ptr<Game> next = game.clone();
  next->play(move);
  return next;
}

}  // namespace hone::test
