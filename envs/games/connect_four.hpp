#pragma once

#include "envs/games/bitboard.hpp"

namespace hone {

// A Connect Four position in John Tromp's layout: each column takes seven bits from the bottom up,
// the last of them always empty, so that no line runs on into the next column.
struct Grid {
  static constexpr int columns = 7;
  static constexpr int rows = 6;
  static constexpr int cells = columns * rows;
  static constexpr Bits bottom = (bit(columns * (rows + 1)) - 1) / (bit(rows + 1) - 1);
  static constexpr Bits all = bottom * (bit(rows) - 1);
  // Upwards, along one diagonal, across, and along the other.
  static constexpr std::array<unsigned, 4> directions{1, rows, rows + 1, rows + 2};

  static constexpr Bits column(int index) {
    return (bit(rows) - 1) << static_cast<unsigned>(index * (rows + 1));
  }

  static constexpr bool has_four(Bits stones) {
    Bits found = 0;
    for (const unsigned step : directions) {
      const Bits pairs = stones & stones >> step;
      found |= pairs & pairs >> 2 * step;
    }
    return found != 0;
  }

  // Those of `stones` that lie in a line of four or more.
  static constexpr Bits fours(Bits stones) {
    Bits found = 0;
    for (const unsigned step : directions) {
      const Bits pairs = stones & stones >> step;
      const Bits firsts = pairs & pairs >> 2 * step;
      found |= firsts | firsts << step | firsts << 2 * step | firsts << 3 * step;
    }
    return found;
  }

  // The empty cells that would give `stones` four in a line.
  Bits threats(Bits stones) const {
    Bits found = stones << 1U & stones << 2U & stones << 3U;
    for (const unsigned step : std::span(directions).subspan<1>()) {
      const Bits before = stones << step;
      const Bits after = stones >> step;
      found |= before & stones << 2 * step & (stones << 3 * step | after);
      found |= after & stones >> 2 * step & (stones >> 3 * step | before);
    }
    return found & empty();
  }

  Bits other() const { return own ^ filled; }
  Bits empty() const { return all ^ filled; }
  // The lowest empty cell of each column.
  Bits playable() const { return (filled + bottom) & all; }
  // No two positions have the same one. It is below 2^49.
  Bits key() const { return own + filled; }
  Grid after(Bits cell) const { return {other(), filled | cell, plies + 1}; }

  Bits own = 0;  // of the player to move
  Bits filled = 0;
  int plies = 0;
};

class ConnectFour final : public GameOf<ConnectFour> {
 public:
  GameSpec spec() const override;
  int to_move() const override { return grid_.plies % 2; }
  GameResult result() const override { return result_; }
  int legal_moves(std::span<int> moves) const override;
  void play(int move) override;
  void encode(std::span<float> obs) const override;
  Board board() const override;

  const Grid& grid() const { return grid_; }

 private:
  Grid grid_;
  GameResult result_ = GameResult::undecided;
};

}  // namespace hone
