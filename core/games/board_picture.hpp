#pragma once

// A board as a picture and as text. In the picture a cell is a square of side 1, and the board's
// lower left corner is the origin.

#include <hone/core/game.hpp>
#include <hone/core/scene.hpp>

namespace hone {

// Sets a view of proportions 3:2. `last` is the cell to mark as just played, or `Board::none`.
void draw_board(Scene& scene, const Board& board, int last);
void add_stone(Scene& scene, Board::Look look, int seat, Point center, double size,
               double opacity = 1);

Point center_of(const Board& board, int cell);
// The move that a click at `point` means, legal or not, or `Board::none`.
int move_at(const Board& board, Point point);
// The cell that the last of `moves` filled, or `Board::none`.
int last_cell(const Game& start, std::span<const int> moves);

// Lines of text, with X for the first player's stones and O for the second's. The last is in
// square brackets, and the others of a winning line in round ones.
std::string board_text(const Board& board, int last);

}  // namespace hone
