#include "envs/games/connect_four.hpp"

#include "core/games/game_factory.hpp"
#include "envs/common/factories.hpp"
#include "envs/games/connect_four_solver.hpp"

namespace hone {
namespace {

constexpr int grid_planes = 6;

int grid_cell(int index) {
  return (Grid::rows - 1 - index % (Grid::rows + 1)) * Grid::columns + index / (Grid::rows + 1);
}

class ConnectFourFactory final : public GameFactory {
 public:
  ConnectFourFactory() : GameFactory({.eval_opening_moves = 3}) {}

  std::unique_ptr<Game> start() const override { return std::make_unique<ConnectFour>(); }
  SolverMaker solver() const override {
    return [] { return std::make_unique<ConnectFourSolver>(); };
  }
};

}  // namespace

GameSpec ConnectFour::spec() const {
  std::vector<int> mirrored(Grid::cells);
  for (int cell = 0; cell < Grid::cells; ++cell) {
    mirrored[cell] = cell + Grid::columns - 1 - 2 * (cell % Grid::columns);
  }
  return {Space::bytes({grid_planes, Grid::rows, Grid::columns}),
          {"1", "2", "3", "4", "5", "6", "7"},
          {"Red", "Yellow"},
          {{in_each_plane(grid_planes, mirrored), {6, 5, 4, 3, 2, 1, 0}}}};
}

int ConnectFour::legal_moves(std::span<int> moves) const {
  const Bits playable = grid_.playable();
  int count = 0;
  for (int column = 0; column < Grid::columns; ++column) {
    moves[count] = column;
    count += (playable & Grid::column(column)) != 0 ? 1 : 0;
  }
  return count;
}

void ConnectFour::play(int move) {
  grid_ = grid_.after(grid_.playable() & Grid::column(move));
  if (Grid::has_four(grid_.other())) {
    result_ = win_for(1 - to_move());
  } else if (grid_.plies == Grid::cells) {
    result_ = GameResult::draw;
  }
}

// The seat matters, since it decides who gets which rows as the columns fill.
void ConnectFour::encode(std::span<float> obs) const {
  encode_planes({grid_.own, grid_.other(), grid_.playable(), grid_.threats(grid_.own),
                 grid_.threats(grid_.other()), to_move() == 0 ? grid_.empty() : 0},
                grid_cell, obs);
}

Board ConnectFour::board() const {
  Board board{Board::Look::frame, Grid::columns, Grid::rows};
  place_stones(board, to_move(), grid_.own, grid_.other(), grid_cell);
  board.targets.assign(Grid::columns, Board::none);
  for_each_bit(grid_.playable(),
               [&](int index) { board.targets[index / (Grid::rows + 1)] = grid_cell(index); });
  for_each_bit(Grid::fours(grid_.other()),
               [&](int index) { board.winning_line.push_back(grid_cell(index)); });
  return board;
}

EnvFactoryPtr connect_four() {
  return std::make_unique<ConnectFourFactory>();
}

}  // namespace hone
