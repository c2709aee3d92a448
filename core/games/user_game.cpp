#include <algorithm>
#include <hone/core/error.hpp>

#include "core/games/game_factory.hpp"

namespace hone {
namespace {

class UserGameFactory final : public GameFactory {
 public:
  explicit UserGameFactory(const Game& start) : GameFactory({}), start_(start.clone()) {}

  std::unique_ptr<Game> start() const override { return start_->clone(); }

 private:
  std::unique_ptr<Game> start_;
};

bool is_reordering(std::vector<int> places, int count) {
  std::ranges::sort(places);
  return std::ssize(places) == count && places.front() == 0 && places.back() == count - 1 &&
         std::ranges::adjacent_find(places) == places.end();
}

}  // namespace

std::unique_ptr<EnvFactory> make_game_factory(const Game& start) {
  const auto require = [](bool holds, const char* need) {
    if (!holds) {
      throw InputError(std::string("a game needs ") + need);
    }
  };
  const GameSpec spec = start.spec();
  require(spec.observation.size() > 0 && spec.moves() > 0, "an observation space and move names");
  for (const Symmetry& symmetry : spec.symmetries) {
    require(is_reordering(symmetry.observation, spec.observation.size()) &&
                is_reordering(symmetry.moves, spec.moves()),
            "symmetries that give each observed value and each move a place of its own");
  }
  const Board board = start.board();
  const int cells = board.columns * board.rows;
  const auto is_cell = [cells](int cell) { return cell >= Board::none && cell < cells; };
  require(cells > 0 && std::ssize(board.stones) == cells &&
              std::ssize(board.targets) == spec.moves() &&
              std::ranges::all_of(board.targets, is_cell),
          "a board with an entry in `stones` for each cell, and a cell in `targets` for each move");
  require(start.result() == GameResult::undecided, "a first position that is undecided");
  return std::make_unique<UserGameFactory>(start);
}

}  // namespace hone
