#include <cmath>
#include <hone/core/evaluate.hpp>

#include "core/base/statistics.hpp"
#include "core/env/fit.hpp"
#include "core/eval/playthrough.hpp"
#include "core/games/match.hpp"
#include "core/os/os.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {
namespace {

double return_of(const Episode& episode) {
  return episode.total_reward;
}

EvalEpisode play_episode(Playthrough& game, Policy& policy, std::uint64_t seed, bool stochastic,
                         int longest, EvalMonitor& monitor) {
  Rng rng(derive_seed(seed, {Purpose::acting}));
  game.start(seed, policy.state_size());
  const Insight first = policy.inspect(game.situation());
  double discounted_return = 0;
  for (double weight = 1;
       !game.ended() && game.episode().length < longest && monitor.goes_on(game.episode().length);
       weight *= first.gamma) {
    discounted_return += weight * game.step(policy, stochastic ? &rng : nullptr).reward;
  }
  monitor.count_episode();
  return {game.episode(), first.value, discounted_return};
}

}  // namespace

double Evaluation::mean() const {
  return moments_of(episodes, return_of).mean;
}

double Evaluation::deviation() const {
  return std::sqrt(moments_of(episodes, return_of).variance);
}

double Evaluation::mean_length() const {
  const auto length_of = [](const Episode& episode) { return static_cast<double>(episode.length); };
  return moments_of(episodes, length_of).mean;
}

Evaluation evaluate(const Policy& policy, const EnvFactory& env, const EvalOptions& options) {
  return evaluate(policy, env, options, {});
}

Evaluation evaluate(const Policy& policy, const EnvFactory& env, const EvalOptions& options,
                    const EvalPlan& plan) {
  const EnvSpec& spec = env.spec();
  require_fit(policy, spec);
  if (const GameFactory* game = as_game(env)) {
    return play_match(*game->player(policy, options.stochastic), game->eval_opponents()[0], *game,
                      options, plan);
  }
  const bool shareable = spec.thread_safe && !spec.single_instance;
  const int threads = shareable ? os::thread_count(options.threads) : 1;
  ThreadPool pool(std::clamp(options.episodes, 1, threads));
  std::vector<Playthrough> games;
  std::vector<std::unique_ptr<Policy>> players;
  for (int thread = 0; thread < pool.size(); ++thread) {
    games.emplace_back(env);
    players.push_back(policy.clone());
  }

  const int longest = std::max(spec.max_episode_steps, EvalMonitor::longest_unlimited);
  EvalMonitor monitor(plan, options.episodes, spec.max_episode_steps > 0);
  Evaluation evaluation{std::vector<EvalEpisode>(options.episodes)};
  pool.for_each(options.episodes, [&](int number, int thread) {
    if (plan.gives_up()) {
      return;
    }
    const std::uint64_t seed = derive_seed(
        options.seed, {.purpose = plan.purpose, .episode = static_cast<std::uint64_t>(number)});
    evaluation.episodes[number] =
        play_episode(games[thread], *players[thread], seed, options.stochastic, longest, monitor);
  });
  return evaluation;
}

}  // namespace hone
