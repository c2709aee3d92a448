#pragma once

#include "viz/board/board_stage.hpp"
#include "viz/stage/panel.hpp"

namespace hone {

// The board, with a person's legal moves or a player's preferences on it. `hovered` is the move
// under the pointer.
Scene board_picture(const BoardStage& stage, int hovered = Board::none);
// The same beside a panel for the two sides and what they think, in the view of `draw_stage`.
Scene draw_board_stage(const BoardStage& stage, int hovered = Board::none);

// The legal move that a click at a point of that view means, or `Board::none`. Where the only move
// has no cell, as a pass, any point means it.
int move_under(const BoardStage& stage, Point point);

}  // namespace hone
