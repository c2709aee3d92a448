#include "core/run/run_state.hpp"

#include <cmath>
#include <hone/core/error.hpp>
#include <numeric>

#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/games/game_factory.hpp"
#include "core/players/multi_factory.hpp"
#include "core/run/team_run.hpp"

namespace hone {

RecentEpisodes::RecentEpisodes(int window, const TaskMetrics& task_metrics)
    : returns_(window),
      lengths_(window),
      info_tags_(task_metrics.mean_names()),
      infos_(window * info_tags_.size(), NAN) {
  for (std::string& tag : info_tags_) {
    tag.insert(0, "rollout/");
  }
}

void RecentEpisodes::add(const Episode& episode, std::span<const double> info) {
  std::ranges::copy(info, row_of(infos_, count_ % returns_.size(), info_tags_.size()).begin());
  returns_[count_ % returns_.size()] = episode.total_reward;
  lengths_[count_ % lengths_.size()] = static_cast<double>(episode.length);
  ++count_;
}

void RecentEpisodes::report(Metrics& metrics) const {
  metrics.set("rollout/ep_rew_mean", mean(returns_).value_or(NAN));
  metrics.set("rollout/ep_len_mean", mean(lengths_).value_or(NAN));
  for (std::size_t column = 0; column < info_tags_.size(); ++column) {
    double sum = 0;
    int count = 0;
    for (std::size_t i = column; i < infos_.size(); i += info_tags_.size()) {
      if (!std::isnan(infos_[i])) {
        sum += infos_[i];
        ++count;
      }
    }
    if (count > 0) {
      metrics.set(info_tags_[column], sum / count);
    }
  }
}

std::optional<double> RecentEpisodes::mean(const std::vector<double>& values) const {
  const auto filled = static_cast<double>(std::min<std::uint64_t>(count_, values.size()));
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return count_ == 0 ? std::nullopt : std::optional(sum / filled);
}

void RecentEpisodes::archive(const Archive& archive) {
  archive.array<double>("returns", returns_);
  archive.array<double>("lengths", lengths_);
  archive.value("count", count_);
  if (archive.has("infos")) {
    archive.array<double>("infos", infos_);
  }
}

RunState::RunState(Agent& learner, const EnvFactory& task, RunPlan run_plan)
    : agent(learner),
      env(task),
      plan(std::move(run_plan)),
      progress{.budget = plan.settings.steps,
               .infos = {plan.settings.metrics.info_names(),
                         {},
                         plan.settings.metrics.role_returns.size()}},
      recent(plan.settings.stats_window_size, plan.settings.metrics),
      validation(plan.eval_env != nullptr ? *plan.eval_env : env,
                 {.episodes = plan.settings.eval_episodes,
                  .seed = static_cast<std::uint64_t>(plan.settings.seed),
                  .threads = plan.threads},
                 plan.settings.metrics) {}

void RunState::archive(const Archive& archive) {
  archive.counter("steps", progress.steps);
  archive_team(*plan.team, archive, progress.steps);
  std::int64_t saved_budget = progress.budget;
  archive.value("budget", saved_budget);
  archive.counter("updates", progress.updates);
  archive.value("train_seconds", train_seconds);
  archive.require(std::isfinite(train_seconds) && train_seconds >= 0, "train_seconds");
  validation.archive(archive);
  if (archive.has("evaluation_due")) {
    int due = is_evaluation_due ? 1 : 0;
    archive.value("evaluation_due", due);
    is_evaluation_due = due != 0;
  }
  progress.metrics.archive(archive.part("metrics"));
  recent.archive(archive.part("recent"));
  agent.archive(archive.part("agent"));
  if (const GameFactory* game = as_game(env); game != nullptr || as_multi(env) != nullptr) {
    const std::uint64_t now = game != nullptr ? game->runs().hash() : as_multi(env)->runs().hash();
    std::uint64_t saved = now;
    archive.value("opponents", saved);
    if (saved != now) {
      warn("the policy of an opponent's run has changed, so this resume is not exact");
    }
  }
  if (progress.budget < saved_budget && progress.budget < progress.steps) {
    throw InputError(concat("the run is at step ", with_commas(progress.steps),
                            ", past a budget of ", with_commas(progress.budget)));
  }
}

}  // namespace hone
