#include <functional>

#include "core/games/game_factory.hpp"
#include "envs/common/factories.hpp"
#include "envs/games/bitboard.hpp"

namespace hone {
namespace {

// A bit's index is its cell, and its move.
class TicTacToe final : public GameOf<TicTacToe> {
 public:
  GameSpec spec() const override { return square_spec(2, 3, {"X", "O"}); }

  int to_move() const override { return seat_; }
  GameResult result() const override { return result_; }

  int legal_moves(std::span<int> moves) const override {
    int count = 0;
    for_each_bit(empty(), [&](int cell) { moves[count++] = cell; });
    return count;
  }

  void play(int move) override {
    own_ |= bit(move);
    if (std::ranges::any_of(lines, [this](Bits line) { return (own_ & line) == line; })) {
      result_ = win_for(seat_);
    } else if (empty() == 0) {
      result_ = GameResult::draw;
    }
    std::swap(own_, other_);
    seat_ = 1 - seat_;
  }

  void encode(std::span<float> obs) const override {
    encode_planes({own_, other_}, std::identity(), obs);
  }

  Board board() const override {
    Board board{Board::Look::marks, 3, 3, {}, {0, 1, 2, 3, 4, 5, 6, 7, 8}};
    place_stones(board, seat_, own_, other_, std::identity());
    Bits won = 0;
    for (const Bits line : lines) {
      won |= (other_ & line) == line ? line : 0;
    }
    for_each_bit(won, [&](int cell) { board.winning_line.push_back(cell); });
    return board;
  }

 private:
  // In octal each digit is a row.
  static constexpr std::array<Bits, 8> lines{0007, 0070, 0700, 0111, 0222, 0444, 0421, 0124};

  Bits empty() const { return (bit(9) - 1) & ~(own_ | other_); }

  Bits own_ = 0;  // of the player to move
  Bits other_ = 0;
  int seat_ = 0;
  GameResult result_ = GameResult::undecided;
};

class TicTacToeFactory final : public GameFactory {
 public:
  // After one move every position is still a draw, and after two some are lost.
  TicTacToeFactory() : GameFactory({.eval_opponents = "random,perfect", .eval_opening_moves = 1}) {}

  std::unique_ptr<Game> start() const override { return std::make_unique<TicTacToe>(); }
  SolverMaker solver() const override {
    return [] { return exhaustive_solver(TicTacToe().spec()); };
  }

 private:
  bool is_solved_quickly() const override { return true; }
};

}  // namespace

EnvFactoryPtr tic_tac_toe() {
  return std::make_unique<TicTacToeFactory>();
}

}  // namespace hone
