#pragma once

#include <iosfwd>

#include "viz/board/board_stage.hpp"

namespace hone {

// Lets a person play by typing, until they quit or the input ends.
void play_in_terminal(BoardStage& stage, std::istream& in, std::ostream& out);

}  // namespace hone
