#pragma once

// A board game: four in a row, on five cells by five.

#include <algorithm>
#include <hone/core/game.hpp>

class Gomoku final : public hone::GameOf<Gomoku> {
 public:
  Gomoku() { stones_.fill(hone::Board::none); }

  hone::GameSpec spec() const override {
    hone::GameSpec spec;
    spec.observation = hone::Space::uniform_box(0, 1, {2, side, side});
    hone::Symmetry mirror;
    for (int cell = 0; cell < cells; ++cell) {
      spec.move_names.push_back(
          {static_cast<char>('a' + cell % side), static_cast<char>('1' + cell / side)});
      mirror.moves.push_back(cell / side * side + side - 1 - cell % side);
    }
    for (int value = 0; value < 2 * cells; ++value) {
      mirror.observation.push_back(value / cells * cells + mirror.moves[value % cells]);
    }
    spec.symmetries = {mirror};
    return spec;
  }

  int to_move() const override { return played_ % 2; }
  hone::GameResult result() const override { return result_; }

  int legal_moves(std::span<int> moves) const override {
    int count = 0;
    for (int cell = 0; cell < cells; ++cell) {
      if (stones_[cell] == hone::Board::none) {
        moves[count++] = cell;
      }
    }
    return count;
  }

  void play(int move) override {
    stones_[move] = to_move();
    if (is_in_line(move)) {
      result_ = to_move() == 0 ? hone::GameResult::first_wins : hone::GameResult::second_wins;
    } else if (played_ + 1 == cells) {
      result_ = hone::GameResult::draw;
    }
    ++played_;
  }

  // One plane for the stones of the player to move, and one for the other's.
  void encode(std::span<float> obs) const override {
    for (int cell = 0; cell < cells; ++cell) {
      obs[cell] = stones_[cell] == to_move() ? 1 : 0;
      obs[cells + cell] = stones_[cell] == 1 - to_move() ? 1 : 0;
    }
  }

  hone::Board board() const override {
    hone::Board board{hone::Board::Look::felt, side, side, {stones_.begin(), stones_.end()}, {}};
    for (int cell = 0; cell < cells; ++cell) {
      board.targets.push_back(cell);
      if (stones_[cell] != hone::Board::none && is_in_line(cell)) {
        board.winning_line.push_back(cell);
      }
    }
    return board;
  }

 private:
  static constexpr int side = 5;
  static constexpr int cells = side * side;

  // The stones like the one on `cell` that follow it in a direction.
  int run(int cell, int right, int down) const {
    const int column = cell % side + right;
    const int row = cell / side + down;
    const bool on_board = std::min(column, row) >= 0 && std::max(column, row) < side;
    const int next = row * side + column;
    return on_board && stones_[next] == stones_[cell] ? 1 + run(next, right, down) : 0;
  }

  bool is_in_line(int cell) const {
    const auto line = [&](int right, int down) {
      return run(cell, right, down) + 1 + run(cell, -right, -down);
    };
    return std::max({line(1, 0), line(0, 1), line(1, 1), line(1, -1)}) >= 4;
  }

  std::array<int, cells> stones_{};
  int played_ = 0;
  hone::GameResult result_ = hone::GameResult::undecided;
};
