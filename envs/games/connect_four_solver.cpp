#include "envs/games/connect_four_solver.hpp"

namespace hone {
namespace {

constexpr unsigned table_bits = 23;
// A slot holds a position's key above two bounds of six bits each, counted from `no_score`.
constexpr int no_score = 32;
constexpr unsigned bound_bits = 6;
// Later positions are solved faster than the table is read.
constexpr int last_remembered_ply = 30;

// The score of a win by the move that follows `plies` others.
constexpr int win_after(int plies) {
  return (Grid::cells + 1 - plies) / 2;
}

bool wins_at_once(const Grid& grid) {
  return (grid.threats(grid.own) & grid.playable()) != 0;
}

// The moves that do not let the opponent win with the next.
Bits safe_moves(const Grid& grid) {
  const Bits dangers = grid.threats(grid.other());
  const Bits forced = dangers & grid.playable();
  if ((forced & (forced - 1)) != 0) {
    return 0;
  }
  return (forced != 0 ? forced : grid.playable()) & ~(dangers >> 1U);
}

// The second player can answer each move on an odd row with the cell above it, and each on an even
// row with another such move (Allis 1988, claimeven). The first then gets at most the odd rows and
// what is playable now, and the second surely gets the rest.
int most_against_following(const Grid& grid) {
  constexpr Bits odd_rows = Grid::bottom * 0b010101;
  const Bits at_most = grid.own | (odd_rows & grid.empty()) | grid.playable();
  if (grid.plies % 2 != 0 || Grid::has_four(at_most)) {
    return no_score;
  }
  return Grid::has_four(Grid::all ^ at_most) ? -1 : 0;
}

int count_few(Bits bits) {
  int count = 0;
  for_each_bit(bits, [&](int /*index*/) { ++count; });
  return count;
}

}  // namespace

ConnectFourSolver::ConnectFourSolver() : table_(bit(table_bits), ~Bits{0}) {}

int ConnectFourSolver::score(const Grid& grid) {
  if (wins_at_once(grid)) {
    return win_after(grid.plies);
  }
  // An aim far from 0 is settled within a few moves, so the range closes from the outside.
  Bounds known{-win_after(grid.plies + 1), win_after(grid.plies + 2)};
  while (known.low < known.high) {
    const int aim = known.high > -known.low ? std::max(known.low + 1, known.high * 3 / 4)
                                            : std::min(known.high, known.low * 3 / 4 + 1);
    const int found = probe(grid, aim);
    (found >= aim ? known.low : known.high) = found;
  }
  return known.low;
}

bool ConnectFourSolver::can_force(const Game& game, int outcome) {
  const Grid& grid = dynamic_cast<const ConnectFour&>(game).grid();
  return wins_at_once(grid) || probe(grid, outcome) >= outcome;
}

// A lower bound on the score that is at least `aim`, or an upper bound below it. The player to move
// cannot win at once.
int ConnectFourSolver::probe(const Grid& grid, int aim) {
  const Bits moves = safe_moves(grid);
  if (moves == 0) {
    return -win_after(grid.plies + 1);
  }
  if (grid.plies >= Grid::cells - 2) {
    return 0;
  }
  if (const int low = -win_after(grid.plies + 3); low >= aim) {
    return low;
  }
  if (const int high = std::min(win_after(grid.plies + 2), most_against_following(grid));
      high < aim) {
    return high;
  }
  if (grid.plies > last_remembered_ply || (moves & (moves - 1)) == 0) {
    return try_moves(grid, moves, aim);
  }
  for_each_bit(moves, [&](int index) { __builtin_prefetch(&slot_of(grid.after(bit(index)))); });
  Bounds known = recall(grid);
  if (known.low >= aim || known.high < aim) {
    return known.low >= aim ? known.low : known.high;
  }
  const int found = try_moves(grid, moves, aim);
  (found >= aim ? known.low : known.high) = found;
  remember(grid, known);
  return found;
}

int ConnectFourSolver::try_moves(const Grid& grid, Bits moves, int aim) {
  constexpr std::array from_the_middle{3, 2, 4, 1, 5, 0, 6};
  // A threat right above one of the opponent's is never reached.
  const Bits reachable = ~(grid.threats(grid.other()) << 1U);
  std::array<std::pair<int, Bits>, Grid::columns> ranked{};
  int count = 0;
  for (const int column : from_the_middle) {
    if (const Bits cell = moves & Grid::column(column); cell != 0) {
      const Grid next = grid.after(cell);
      const int promise = count_few(next.threats(next.other()) & reachable);
      int place = count++;
      for (; place > 0 && ranked[place - 1].first < promise; --place) {
        ranked[place] = ranked[place - 1];
      }
      ranked[place] = {promise, cell};
    }
  }
  const auto candidates = std::span(ranked).first(count);
  if (grid.plies < last_remembered_ply && count > 1) {  // a move that is known to do saves the rest
    for (const auto& [promise, cell] : candidates) {
      if (const int low = -recall(grid.after(cell)).high; low >= aim) {
        return low;
      }
    }
  }
  int best = -no_score;
  for (const auto& [promise, cell] : candidates) {
    best = std::max(best, -probe(grid.after(cell), 1 - aim));
    if (best >= aim) {
      break;
    }
  }
  return best;
}

Bits& ConnectFourSolver::slot_of(const Grid& grid) {
  constexpr Bits golden_ratio = 0x9e3779b97f4a7c15;
  return table_[grid.key() * golden_ratio >> (64 - table_bits)];
}

ConnectFourSolver::Bounds ConnectFourSolver::recall(const Grid& grid) {
  const Bits slot = slot_of(grid);
  if (slot >> 2 * bound_bits != grid.key()) {
    return {-no_score, no_score - 1};
  }
  const auto bound = [](Bits bits) { return static_cast<int>(bits % bit(bound_bits)) - no_score; };
  return {bound(slot >> bound_bits), bound(slot)};
}

void ConnectFourSolver::remember(const Grid& grid, Bounds bounds) {
  slot_of(grid) = (grid.key() << bound_bits | static_cast<Bits>(bounds.low + no_score))
                      << bound_bits |
                  static_cast<Bits>(bounds.high + no_score);
}

}  // namespace hone
