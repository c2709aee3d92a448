#include "cli/games/position_report.hpp"

#include <hone/core/error.hpp>
#include <iostream>

#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"
#include "core/games/solution_cache.hpp"
#include "core/io/json.hpp"

namespace hone {
namespace {

// The folder that the set-up scripts use too.
std::filesystem::path cache_folder() {
  if (const std::string own = os::environment("HONE_CACHE"); !own.empty()) {
    return own;
  }
  const std::filesystem::path shared = os::environment("XDG_CACHE_HOME");
  return (shared.empty() ? std::filesystem::path(os::environment("HOME")) / ".cache" : shared) /
         "hone";
}

PositionFile solved_positions(const Subject& subject, const std::filesystem::path& path,
                              int threads) {
  const GameFactory* game = as_game(*subject.env);
  if (game == nullptr || !game->solver()) {
    throw InputError("--positions needs a game with a solver, and " + subject.env_id + " has none");
  }
  PositionFile file = read_positions(path, *game->start());
  const auto report = [](int left) {
    std::cerr << concat("Solving, once only: ", with_commas(left), " positions left\n");
  };
  solve_positions(file, game->solver(),
                  {cache_folder() / "solved" / (subject.env_id + ".safetensors"), threads, report});
  return file;
}

Json accuracy_json(const Accuracy& accuracy) {
  return {{"accuracy", accuracy.all},
          {"accuracy_not_lost", accuracy.not_lost ? Json(*accuracy.not_lost) : Json()}};
}

std::string accuracy_line(const std::string& name, const Accuracy& accuracy) {
  const auto percent = [](std::optional<double> share) {
    return share ? fixed(100 * *share, 1) + "%" : "-";
  };
  return concat(align_right(percent(accuracy.all), 8), align_right(percent(accuracy.not_lost), 10),
                "  ", name, "\n");
}

}  // namespace

PositionReport report_on_positions(const Subject& subject, const std::filesystem::path& path,
                                   int threads) {
  const PositionFile file = solved_positions(subject, path, threads);
  const auto measure = [&](const Player& player) {
    return accuracy_of(player, file, subject.seed, threads);
  };
  const std::unique_ptr<Player> player = subject.game_player();
  const Accuracy own = measure(*player);
  PositionReport report{{{"positions", file.positions.size()}, {"not_lost", count_not_lost(file)}}};
  report.json.update(accuracy_json(own));
  report.text = concat(subject.env_id, ": the share of moves that keep the solver's outcome in ",
                       with_commas(std::ssize(file.positions)), " positions, ",
                       with_commas(count_not_lost(file)), " of them not lost\n",
                       "     all  not lost\n", accuracy_line(subject.player, own));

  const auto add_baseline = [&](const std::string& name, const Accuracy& accuracy) {
    report.json["baselines"][name] = accuracy_json(accuracy);
    report.text += accuracy_line(name, accuracy);
  };
  const int simulations = player->simulations().value_or(0);
  if (simulations > 0) {
    std::unique_ptr<Policy> alone = subject.policy->clone();
    dynamic_cast<SearchingPolicy&>(*alone).set_simulations(0);
    add_baseline("network",
                 measure(*policy_player(file.positions[0].game->spec(), std::move(alone), false)));
  }
  const std::string plain = concat("mcts:", simulations > 0 ? simulations : 600);
  if (plain != subject.player) {
    add_baseline(plain, measure(*as_game(*subject.env)->player(plain)));
  }
  add_baseline("random", random_accuracy(file));
  return report;
}

}  // namespace hone
