#include "core/eval/player_evaluation.hpp"

#include "core/base/finite.hpp"
#include "core/base/text.hpp"
#include "core/env/local_vec_env.hpp"
#include "core/eval/episode_seeds.hpp"
#include "core/games/match.hpp"
#include "core/os/os.hpp"
#include "core/os/thread_pool.hpp"

namespace hone {
namespace {

struct ReturnSum {
  double total = 0;
  int players = 0;

  void add(const ReturnSum& more) { *this = {total + more.total, players + more.players}; }
  double mean() const { return players > 0 ? total / players : 0; }
};

// One instance, with all that plays in it.
class Table {
 public:
  explicit Table(const MultiFactory& env)
      : env_(env),
        roster_(env.roster()),
        joint_(roster_, env.maker().make()),
        autopilot_(roster_, 1),
        obs_(roster_.blank_obs.size() + roster_.size()),
        actions_(roster_.blank_actions) {}

  EvalEpisode play(const Lineup& lineup, const EpisodeSeeds& seeds, int side,
                   EvalMonitor& monitor) {
    const int longest = std::max(roster_.spec.max_episode_steps, EvalMonitor::longest_unlimited);
    Rng rng(seeds.acting);
    joint_.set_progress(1);
    joint_.reset(seeds.env, obs_);
    // By role, and last the other side's.
    std::vector<ReturnSum> sums(roster_.spec.roles.size() + 1);
    std::int64_t length = 0;
    for (bool is_over = false; !is_over && monitor.goes_on(length);) {
      const Autopilot::Instance instance{&joint_, obs_, actions_, side};
      autopilot_.act(lineup, {&instance, 1}, rng);
      const StepResult result = joint_.step(Action(actions_), obs_);
      is_over = ++length == longest || result.terminated || result.truncated;
      if (!all_finite(obs_)) {
        throw NumericError(concat("the environment gave an observation that is NaN or infinite, ",
                                  "at step ", length, " of an episode"));
      }
      for (int player = 0; player < roster_.size(); ++player) {
        const JointEnv::Outcome& outcome = joint_.outcome(player);
        if (outcome.left() || (is_over && outcome.acted)) {
          (roster_.side_of(player) == side ? sums[roster_.places[player].role] : sums.back())
              .add({outcome.episode.total_reward, 1});
        }
      }
    }
    monitor.count_episode();
    return episode_of(sums, length);
  }

 private:
  EvalEpisode episode_of(std::span<const ReturnSum> sums, std::int64_t length) const {
    ReturnSum scored;
    for (const int role : env_.scored_roles()) {
      scored.add(sums[role]);
    }
    EvalEpisode episode{Episode{scored.mean(), length}};
    joint_.write_step_info(episode.info);
    for (int role = 0; const std::string& name : env_.role_returns()) {
      episode.info.set(name, sums[role].players > 0 ? sums[role].mean() : NAN);
      ++role;
    }
    if (roster_.spec.symmetric) {
      episode.info.set(Tally::lead_name, scored.total - sums.back().total);
    }
    return episode;
  }

  const MultiFactory& env_;
  const Roster& roster_;
  JointEnv joint_;
  Autopilot autopilot_;
  std::vector<float> obs_;
  std::vector<float> actions_;
};

}  // namespace

Evaluation evaluate_lineup(const MultiFactory& env, const Lineup& lineup,
                           const EvalOptions& options, const EvalPlan& plan) {
  const MultiAgentEnvSpec& spec = env.roster().spec;
  const bool is_shareable =
      spec.thread_safe || dynamic_cast<const ProcessPerInstance*>(&env.maker()) != nullptr;
  const int threads = is_shareable && !spec.single_instance ? os::thread_count(options.threads) : 1;
  ThreadPool pool(std::clamp(options.episodes, 1, threads));
  std::vector<std::unique_ptr<Table>> tables(pool.size());
  std::ranges::generate(tables, [&] { return std::make_unique<Table>(env); });
  EvalMonitor monitor(plan, options.episodes, spec.max_episode_steps > 0);
  Evaluation evaluation{std::vector<EvalEpisode>(options.episodes)};
  pool.for_each(options.episodes, [&](int number, int thread) {
    if (!plan.gives_up()) {
      evaluation.episodes[number] = tables[thread]->play(
          lineup, {options.seed, plan.purpose, number}, spec.symmetric ? number % 2 : 0, monitor);
    }
  });
  return evaluation;
}

Evaluation evaluate_against(const std::string& opponent, const Policy& policy,
                            const MultiFactory& env, const EvalOptions& options,
                            const EvalPlan& plan) {
  Lineup lineup = env.playing_lineup(&policy, options.stochastic);
  lineup.opponents = {env.controller(opponent, 0)};
  return evaluate_lineup(env, lineup, options, plan);
}

}  // namespace hone
