#pragma once

#include <array>
#include <cstdint>
#include <hone/core/env_factory.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hone {

/// A turn or a reflection of the board under which the rules stay the same.
struct Symmetry {
  /// Where each element of an observation goes.
  std::vector<int> observation;
  /// What each move becomes.
  std::vector<int> moves;
};

/// What a game tells the rest of Hone about itself.
struct GameSpec {
  Space observation;
  /// Moves are numbered from 0, and these are their names as people type them, without spaces.
  std::vector<std::string> move_names;
  std::array<std::string, 2> seat_names{"First", "Second"};
  /// Without the identity.
  std::vector<Symmetry> symmetries;

  int moves() const { return static_cast<int>(move_names.size()); }
};

/// A position as people see it: a grid whose cells count from the top left, row by row.
struct Board {
  enum class Look : std::uint8_t {
    marks,  ///< crosses and rings
    frame,  ///< discs that drop down columns
    felt,   ///< dark and light discs
  };
  static constexpr int none = -1;

  Look look = Look::felt;
  int columns = 0;
  int rows = 0;
  /// For each cell, the seat whose stone is on it, or `none`.
  std::vector<int> stones;
  /// For each move, the cell that it would fill now, or `none`, as for a pass.
  std::vector<int> targets;
  /// The cells of the line that has won the game, if one has.
  std::vector<int> winning_line{};
};

enum class GameResult : std::uint8_t { undecided, first_wins, second_wins, draw };

/// A position in a game for two, with no chance and nothing hidden. Search copies it for every
/// simulation, so it should be small. Derive from `GameOf`.
class Game {
 public:
  virtual ~Game() = default;

  virtual GameSpec spec() const = 0;

  /// The seat whose turn it is: 0 for the first player and 1 for the second.
  virtual int to_move() const = 0;
  virtual GameResult result() const = 0;
  /// Writes the legal moves into `moves`, which has room for all, and returns their number. While
  /// the game is undecided there is at least one, so a pass is a move.
  virtual int legal_moves(std::span<int> moves) const = 0;
  /// `move` is legal.
  virtual void play(int move) = 0;

  /// Writes the position as the player to move sees it.
  virtual void encode(std::span<float> obs) const = 0;
  /// For windows and the terminal.
  virtual Board board() const = 0;

  virtual std::unique_ptr<Game> clone() const = 0;
  /// Becomes `other`, which is a position of the same game.
  virtual void assign(const Game& other) = 0;
};

/// Copies a game through its copy constructor: `class Nim final : public GameOf<Nim>`.
template <class T>
class GameOf : public Game {
 public:
  std::unique_ptr<Game> clone() const final {
    return std::make_unique<T>(static_cast<const T&>(*this));
  }
  void assign(const Game& other) final { static_cast<T&>(*this) = static_cast<const T&>(other); }

 private:
  GameOf() = default;
  friend T;
};

/// The game that begins at `start` as an environment, with all that the built-in games have but a
/// solver. Throws InputError if its spec or its board contradicts itself.
std::unique_ptr<EnvFactory> make_game_factory(const Game& start);

}  // namespace hone
