#include "envs/games/bitboard.hpp"

#include "core/base/text.hpp"

namespace hone {

GameSpec square_spec(int planes, int side, std::array<std::string, 2> seat_names,
                     const std::vector<std::string>& other_moves) {
  GameSpec spec{Space::bytes({planes, side, side}), {}, std::move(seat_names)};
  for (int cell = 0; cell < side * side; ++cell) {
    spec.move_names.push_back(concat(static_cast<char>('a' + cell % side), cell / side + 1));
  }
  spec.move_names.insert(spec.move_names.end(), other_moves.begin(), other_moves.end());

  // The bits of `kind` flip the rows, flip the columns, and swap the two.
  for (unsigned kind = 1; kind < 8; ++kind) {
    std::vector<int> moves;
    for (int cell = 0; cell < side * side; ++cell) {
      const int row = (kind & 1U) != 0 ? side - 1 - cell / side : cell / side;
      const int column = (kind & 2U) != 0 ? side - 1 - cell % side : cell % side;
      moves.push_back((kind & 4U) != 0 ? column * side + row : row * side + column);
    }
    std::vector<int> observation = in_each_plane(planes, moves);
    for (int move = side * side; move < spec.moves(); ++move) {
      moves.push_back(move);
    }
    spec.symmetries.push_back({std::move(observation), std::move(moves)});
  }
  return spec;
}

std::vector<int> in_each_plane(int planes, const std::vector<int>& cells) {
  std::vector<int> elements;
  elements.reserve(planes * cells.size());
  for (int plane = 0; plane < planes; ++plane) {
    for (const int cell : cells) {
      elements.push_back(plane * static_cast<int>(cells.size()) + cell);
    }
  }
  return elements;
}

}  // namespace hone
