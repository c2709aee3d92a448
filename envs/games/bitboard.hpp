#pragma once

// What games on bitboards share. Each has a function `cell_of` from a bit's index to its cell.

#include <algorithm>
#include <bit>
#include <hone/core/game.hpp>
#include <initializer_list>

namespace hone {

using Bits = std::uint64_t;

constexpr Bits bit(int index) {
  return Bits{1} << static_cast<unsigned>(index);
}

template <class Body>
void for_each_bit(Bits bits, Body body) {
  for (; bits != 0; bits &= bits - 1) {
    body(std::countr_zero(bits));
  }
}

// An image with a channel for each plane, 255 where its bit is set.
template <class CellOf>
void encode_planes(std::initializer_list<Bits> planes, CellOf cell_of, std::span<float> obs) {
  std::ranges::fill(obs, 0.0F);
  const std::size_t cells = obs.size() / planes.size();
  for (const Bits plane : planes) {
    for_each_bit(plane, [&](int index) { obs[cell_of(index)] = 255; });
    obs = obs.subspan(cells);
  }
}

// Fills `board.stones`, where `own` are those of `seat`.
template <class CellOf>
void place_stones(Board& board, int seat, Bits own, Bits other, CellOf cell_of) {
  board.stones.assign(static_cast<std::size_t>(board.columns) * board.rows, Board::none);
  for_each_bit(own, [&](int index) { board.stones[cell_of(index)] = seat; });
  for_each_bit(other, [&](int index) { board.stones[cell_of(index)] = 1 - seat; });
}

// For a square board whose moves are its cells, named "a1" and on from the top left, and then
// `other_moves`. It has all seven turns and reflections.
GameSpec square_spec(int planes, int side, std::array<std::string, 2> seat_names,
                     const std::vector<std::string>& other_moves = {});

// Where each element of an image goes, given where each cell goes.
std::vector<int> in_each_plane(int planes, const std::vector<int>& cells);

}  // namespace hone
