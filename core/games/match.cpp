#include "core/games/match.hpp"

#include <cmath>

#include "core/os/os.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {
namespace {

// What one thread needs to play games.
struct Table {
  std::unique_ptr<Player> player;
  std::unique_ptr<Player> opponent;
  MoveLister lister;
};

Episode play_game(Table& table, Game& game, int seat, Rng& rng, EvalMonitor& monitor) {
  std::array<std::vector<float>, 2> memories;
  std::int64_t own_moves = 0;
  while (!is_over(game) && monitor.goes_on(own_moves)) {
    const bool own = game.to_move() == seat;
    own_moves += own ? 1 : 0;
    game.play((own ? table.player : table.opponent)->choose({game, rng, memories[game.to_move()]}));
  }
  monitor.count_episode();
  return {static_cast<double>(payoff(game.result(), seat)), own_moves};
}

double elo_of(double score) {
  return 400 * (std::log10(score) - std::log10(1 - score));
}

}  // namespace

Evaluation play_match(const Player& player, const std::string& opponent, const GameFactory& game,
                      const EvalOptions& options, const EvalPlan& plan) {
  const std::unique_ptr<Player> rival = game.player(opponent);
  const std::unique_ptr<Game> start = game.start();
  const int opening = game.opening_against(opponent);
  ThreadPool pool(std::clamp(options.episodes, 1, os::thread_count(options.threads)));
  std::vector<Table> tables;
  tables.reserve(pool.size());
  for (int thread = 0; thread < pool.size(); ++thread) {
    tables.push_back({player.clone(), rival->clone(), MoveLister(start->spec())});
  }

  EvalMonitor monitor(plan, options.episodes, true);
  Evaluation match{std::vector<EvalEpisode>(options.episodes)};
  pool.for_each(options.episodes, [&](int number, int thread) {
    if (plan.gives_up()) {
      return;
    }
    const auto stream = [&](std::uint64_t index) {
      return Rng(derive_seed(options.seed, {.purpose = plan.purpose,
                                            .index = index,
                                            .episode = static_cast<std::uint64_t>(number / 2)}));
    };
    const int seat = number % 2;
    Rng for_opening = stream(0);
    Rng for_moves = stream(1 + seat);
    const std::unique_ptr<Game> position = start->clone();
    std::vector<int> played;
    tables[thread].lister.open_at_random(*position, opening, for_opening, played);
    match.episodes[number] = {play_game(tables[thread], *position, seat, for_moves, monitor)};
  });
  return match;
}

Tally::Tally(const Evaluation& match) {
  for (const Episode& game : match.episodes) {
    wins += game.total_reward > 0 ? 1 : 0;
    draws += game.total_reward == 0 ? 1 : 0;
    losses += game.total_reward < 0 ? 1 : 0;
  }
}

double Tally::score() const {
  return (wins + 0.5 * draws) / (wins + draws + losses);
}

double Tally::elo() const {
  return elo_of(score());
}

Interval Tally::elo_interval() const {
  constexpr double z = 1.959964;
  const double games = wins + draws + losses;
  const double pull = z * z / games;
  const double center = (score() + pull / 2) / (1 + pull);
  const double reach = z * std::sqrt((score() * (1 - score()) + pull / 4) / games) / (1 + pull);
  return {elo_of(score() == 0 ? 0 : center - reach), elo_of(score() == 1 ? 1 : center + reach)};
}

}  // namespace hone
