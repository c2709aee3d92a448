#include "core/games/moves.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace hone {

bool MoveLister::is_legal(const Game& game, int move) {
  return !is_over(game) && std::ranges::count(legal(game), move) > 0;
}

void MoveLister::write_mask(const Game& game, std::span<std::uint8_t> mask) {
  std::ranges::fill(mask, 0);
  for (const int move : legal(game)) {
    mask[move] = 1;
  }
}

void MoveLister::open_at_random(Game& game, int plies, Rng& rng, std::vector<int>& played) {
  if (!trial_) {
    trial_ = game.clone();
  }
  for (int ply = 0; ply < plies; ++ply) {
    const int move = random(game, rng);
    trial_->assign(game);
    trial_->play(move);
    if (is_over(*trial_)) {
      return;
    }
    game.assign(*trial_);
    played.push_back(move);
  }
}

std::optional<int> leading_move(const GameSpec& spec, std::string_view text) {
  std::optional<int> found;
  for (int move = 0; move < spec.moves(); ++move) {
    const std::string& name = spec.move_names[move];
    if (lower_case(text.substr(0, name.size())) == lower_case(name) &&
        (!found || name.size() > spec.move_names[*found].size())) {
      found = move;
    }
  }
  return found;
}

}  // namespace hone
