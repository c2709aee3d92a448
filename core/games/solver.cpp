#include "core/games/solver.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/base/hash.hpp"
#include "core/games/moves.hpp"

namespace hone {
namespace {

// Whether `move` lets its player force at least `outcome`, which is 0 or 1.
bool forces(Solver& solver, const Game& game, int move, int outcome) {
  const std::unique_ptr<Game> next = game.clone();
  next->play(move);
  if (is_over(*next)) {
    return payoff(next->result(), game.to_move()) >= outcome;
  }
  return next->to_move() == game.to_move() ? solver.can_force(*next, outcome)
                                           : !solver.can_force(*next, 1 - outcome);
}

class ExhaustiveSolver final : public Solver {
 public:
  explicit ExhaustiveSolver(const GameSpec& spec)
      : moves_(spec.moves()), obs_(spec.observation.size()) {}

  bool can_force(const Game& game, int outcome) override {
    game.encode(obs_);
    std::string key(as_chars(std::span(obs_)));
    if (const auto found = known_[outcome].find(key); found != known_[outcome].end()) {
      return found->second;
    }
    std::vector<int> legal(moves_);
    legal.resize(game.legal_moves(legal));
    const bool can =
        std::ranges::any_of(legal, [&](int move) { return forces(*this, game, move, outcome); });
    return known_[outcome][std::move(key)] = can;
  }

 private:
  int moves_;
  std::vector<float> obs_;
  std::array<std::unordered_map<std::string, bool>, 2> known_;
};

}  // namespace

std::unique_ptr<Solver> exhaustive_solver(const GameSpec& spec) {
  return std::make_unique<ExhaustiveSolver>(spec);
}

Solution solve(Solver& solver, const Game& game, std::span<const int> legal) {
  Solution solution{1};
  while (solution.outcome >= 0 && !solver.can_force(game, solution.outcome)) {
    --solution.outcome;
  }
  std::ranges::copy_if(legal, std::back_inserter(solution.keeping), [&](int move) {
    return solution.outcome < 0 || forces(solver, game, move, solution.outcome);
  });
  return solution;
}

}  // namespace hone
