#include "cli/common/subject.hpp"

#include <hone/core/error.hpp>

#include "cli/common/names.hpp"
#include "core/base/text.hpp"
#include "core/env/fit.hpp"
#include "core/eval/playthrough.hpp"
#include "core/eval/score.hpp"
#include "core/games/game_factory.hpp"
#include "core/io/config.hpp"
#include "core/io/release_0_1.hpp"
#include "core/run/eval_env.hpp"
#include "envs/gym/gym_env.hpp"

namespace hone {
namespace {

bool holds_run(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(RunFolder(path).config(), ignored);
}

}  // namespace

void EnvFlags::declare(Flags& flags) {
  flags.text("ENV", "", name, env_help);
  flags.count("--seed", seed, 0, unbounded, "Seed of the episodes");
  flags.texts("--set", "env.KEY=VALUE", sets, "Change an option of the environment");
}

std::pair<std::string, std::unique_ptr<EnvFactory>> EnvFlags::load(Seating seating) const {
  OpenedEnv env = open_env(name);
  seat_players(*env.factory, std::move(seating));
  configure_env(*env.factory, parse_sets(sets));
  refuse_training_options(*env.factory, parse_sets(sets));
  allow_run_players(*env.factory, env.id);
  return {env.id, std::move(env.factory)};
}

std::unique_ptr<Player> Subject::game_player() const {
  const GameFactory& game = *as_game(*env);
  return policy ? game.player(*policy, stochastic) : game.player(player);
}

BoardStage Subject::board_stage() const {
  const GameFactory& game = *as_game(*env);
  return {*game.start(),
          env_id,
          {{{player, game_player()}, {opponent, game.player(opponent)}}},
          seed,
          game.opening_against(opponent)};
}

Stage Subject::stage() {
  return {
      *env, std::move(policy), {env_id, player_caption(*env, player, opponent)}, seed, stochastic};
}

void SubjectFlags::declare(Flags& flags, bool takes_env) {
  flags.text("RUN", "", name,
             takes_env ? "A run folder, an environment for random actions, or a player with --env"
                       : "A run folder, or a game's player such as mcts:1000 with --env");
  policy.declare(flags);
  flags.toggle("--stochastic", stochastic, "Sample actions in place of taking the best");
  flags.count("--seed", seed, 0, unbounded, "Seed of the episodes; the run's own unless given");
  flags.text("--env", "ENV", env, "The run's plug-in or module, or another with the same spaces");
  flags.texts("--set", "env.KEY=VALUE", sets, "Change an option of the environment");
  opponent.declare(flags, "the first of env.eval_opponents");
  compute.declare(flags);
}

Subject SubjectFlags::load_run() const {
  const RunFolder folder = RunFolder::existing(name);
  const Config config = read_run_config(folder.config());
  OpenedEnv opened = open_env(env_name_for(folder, env));
  std::int64_t run_seed = 0;
  Compute trained;
  Settings inherited;
  inherited.add("seed", run_seed, "").at_least(0);
  declare_gpu_settings(inherited, trained.cuda_graphs, trained.tf32);
  if (compute.device == "cpu") {
    declare_backend(inherited, trained.backend);
  }
  std::vector<Assignment> options;
  for (const Assignment& assignment : config.assignments) {
    if (inherited.find(assignment.key) != nullptr) {
      inherited.apply({assignment});
    } else if (assignment.key.starts_with("env.") &&
               (opened.id == config.env ||
                (assignment.key == bridge_version_key && gym_id_in(opened.id)))) {
      options.push_back(assignment);
    }
  }
  if (opened.id == config.env) {
    std::ranges::copy(eval_options_in(config.assignments), std::back_inserter(options));
  }
  std::vector<Assignment> logging = config.assignments;
  for (const Assignment& change : parse_sets(sets)) {
    (change.key == TaskMetrics::keywords_key ? logging : options).push_back(change);
  }
  TaskMetrics metrics = TaskMetrics::from(logging);
  metrics.check_keywords();
  const PolicyFlags::Choice choice = policy.choose(folder);
  seat_players(*opened.factory, seating("random"));
  configure_env(*opened.factory, options);
  Compute placed = compute.resolve(trained.backend);
  placed.cuda_graphs = trained.cuda_graphs;
  placed.tf32 = trained.tf32;
  Subject subject{opened.id,
                  std::move(opened.factory),
                  load_policy(choice.path, placed),
                  config.agent + ", " + choice.name,
                  static_cast<std::uint64_t>(seed.value_or(run_seed)),
                  stochastic};
  subject.metrics = std::move(metrics);
  refuse_training_options(*subject.env, parse_sets(sets));
  seat_opponent(subject);
  if (const MultiFactory* multi = as_multi(*subject.env)) {
    multi->playing_lineup(subject.policy.get(), false);
  } else {
    require_fit(*subject.policy, subject.env->spec());
  }
  if (opened.id != config.env && is_outside_env(env)) {
    warn(concat("the run's env. settings are for ", quote(config.env), ", so ", quote(opened.id),
                " has its defaults and those of --set"));
  }
  return subject;
}

Subject SubjectFlags::load_without_run(const std::string& env_name,
                                       const std::string& player) const {
  auto [id, factory] = EnvFlags{env_name, sets}.load(seating(player));
  const bool has_network = !opponent.who.empty() && !is_built_in_player(opponent.who);
  if (policy.best || policy.at || (compute.places_networks() && !has_network)) {
    throw InputError("--best, --at, --backend and --device need a run folder, not " + quote(name));
  }
  const bool is_named = as_game(*factory) != nullptr || player != "random";
  Subject subject{std::move(id), std::move(factory), nullptr, is_named ? player : "random actions",
                  static_cast<std::uint64_t>(seed.value_or(0))};
  seat_opponent(subject);
  return subject;
}

Seating SubjectFlags::seating(const std::string& stand_in) const {
  Seating chosen = opponent.seating(stand_in);
  chosen.is_one_life = is_one_life;
  return chosen;
}

void SubjectFlags::seat_opponent(Subject& subject) const {
  if (const MultiFactory* multi = as_multi(*subject.env)) {
    subject.metrics.role_returns = multi->role_returns();
  }
  allow_run_players(*subject.env, subject.env_id, {compute.resolve(), opponent.simulations});
  auto* searching = dynamic_cast<SearchingPolicy*>(subject.policy.get());
  opponent.check(*subject.env, subject.env_id, searching != nullptr);
  subject.opponent = opponent.who.empty() ? usual_opponent(*subject.env) : opponent.who;
  if (searching != nullptr) {
    searching->set_simulations(
        static_cast<int>(opponent.simulations.value_or(searching->simulations())));
    subject.player.insert(subject.player.find(','), concat(":", searching->simulations()));
  }
}

Subject SubjectFlags::load_player() const {
  if (holds_run(name) || !is_built_in_player(name)) {
    return load_run();
  }
  const std::unique_ptr<EnvFactory> game = env.empty() ? nullptr : open_env(env).factory;
  if (!game || (as_game(*game) == nullptr && as_multi(*game) == nullptr)) {
    throw InputError(concat("the player ", quote(name),
                            " needs --env with a board game, or with several players"));
  }
  return load_without_run(env, name);
}

Subject SubjectFlags::load_player_or_env() const {
  std::error_code ignored;
  const bool is_path =
      name.find('/') != std::string::npos || std::filesystem::exists(name, ignored);
  if (holds_run(name) || is_built_in_player(name) || (is_path && !is_env_name(name))) {
    return load_player();
  }
  if (!env.empty()) {
    throw InputError("--env needs a run folder, not the environment " + quote(name));
  }
  return load_without_run(name, "random");
}

}  // namespace hone
