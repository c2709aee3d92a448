#include "core/run.hpp"

#include <cmath>
#include <hone/core/error.hpp>
#include <numeric>

#include "core/games/game_factory.hpp"
#include "core/run_log.hpp"
#include "core/stopwatch.hpp"
#include "core/team_run.hpp"
#include "core/text.hpp"
#include "core/validation.hpp"

namespace hone {
namespace {

// The least time between the log points that replace policy.safetensors, for those who watch a run.
constexpr double policy_file_seconds = 2;

// The last 100 episodes, as in Stable-Baselines3's rollout/ metrics.
class RecentEpisodes {
 public:
  void add(const Episode& episode) {
    returns_[count_ % window] = episode.total_reward;
    lengths_[count_ % window] = static_cast<double>(episode.length);
    ++count_;
  }
  std::optional<double> mean_return() const { return mean(returns_); }
  std::optional<double> mean_length() const { return mean(lengths_); }

  void archive(const Archive& archive) {
    archive.array<double>("returns", returns_);
    archive.array<double>("lengths", lengths_);
    archive.value("count", count_);
  }

 private:
  static constexpr std::size_t window = 100;

  std::optional<double> mean(const std::array<double, window>& values) const {
    const auto filled = static_cast<double>(std::min<std::uint64_t>(count_, window));
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    return count_ == 0 ? std::nullopt : std::optional(sum / filled);
  }

  std::array<double, window> returns_{};
  std::array<double, window> lengths_{};
  std::uint64_t count_ = 0;
};

class RunLoop {
 public:
  RunLoop(Agent& agent, const EnvFactory& env, const RunFolder& folder, const RunPlan& plan)
      : agent_(agent),
        env_(env),
        folder_(folder),
        plan_(plan),
        settings_(plan.settings),
        validation_(env, folder,
                    {.episodes = settings_.eval_episodes,
                     .seed = static_cast<std::uint64_t>(settings_.seed),
                     .threads = plan.threads}),
        log_(open_log()) {
    progress_.budget = settings_.steps;
    good_ = {agent_.policy(), progress_.steps};
    if (plan_.resume) {
      return_to_checkpoint();
    } else {
      save_snapshot();
      save_checkpoint();
    }
  }

  RunResult run() {
    report_status();
    Wishes wishes = next_wishes();
    try {
      for (; !wishes.stop; wishes = next_wishes()) {
        if (wishes.save) {
          save_checkpoint();
        }
        play_round();
      }
      save_checkpoint();
    } catch (const NumericError& error) {
      save_policy(*good_.policy, folder_.policy());
      throw NumericError(concat("training stopped at step ", with_commas(progress_.steps), ": ",
                                error.what(), "; ", folder_.policy().string(),
                                " holds the last good policy, from step ",
                                with_commas(good_.step)));
    }
    return {status_, agent_.policy(), wishes.interrupted};
  }

 private:
  struct DatedPolicy {
    std::unique_ptr<Policy> policy;
    std::int64_t step = 0;
  };

  // The logs are cut back only once the whole checkpoint has loaded.
  RunLog open_log() {
    folder_.require_plain_files();
    if (!plan_.resume) {
      os::replace_file(folder_.config(), plan_.config);  // first, as it makes the folder a run
      plan_.team->meet();
      return {folder_, plan_.env_id, nullptr};
    }
    const TensorFile checkpoint = TensorFile::read(folder_.checkpoint());
    const Archive saved = Archive::loading(checkpoint);
    archive(saved);
    if (settings_.steps < saved_budget_ && settings_.steps < progress_.steps) {
      throw InputError(concat("the run is at step ", with_commas(progress_.steps),
                              ", past a budget of ", with_commas(settings_.steps)));
    }
    plan_.team->meet();
    status_.mean_return = recent_.mean_return();
    const Archive lengths = saved.part("log");
    return {folder_, plan_.env_id, &lengths};
  }

  // A run that was killed may have written policies after its checkpoint. They go, like its logs.
  void return_to_checkpoint() {
    os::replace_file(folder_.config(), plan_.config);
    for (const std::int64_t step : folder_.snapshot_steps()) {
      if (step > progress_.steps) {
        std::filesystem::remove(folder_.snapshot(step));
      }
    }
    save_policy(*good_.policy, folder_.policy());
    validation_.restore_best();
    if (!finished()) {
      std::filesystem::remove(folder_.result());
    }
  }

  void archive(const Archive& archive) {
    archive.counter("steps", progress_.steps);
    archive_team(*plan_.team, archive, progress_.steps);
    archive.value("budget", saved_budget_);
    archive.counter("updates", progress_.updates);
    archive.value("train_seconds", status_.train_seconds);
    archive.require(std::isfinite(status_.train_seconds) && status_.train_seconds >= 0,
                    "train_seconds");
    validation_.archive(archive);
    progress_.metrics.archive(archive.part("metrics"));
    recent_.archive(archive.part("recent"));
    agent_.archive(archive.part("agent"));
    if (const GameFactory* game = as_game(env_)) {
      std::uint64_t hash = game->hash_of_runs();
      archive.value("opponents", hash);
      if (hash != game->hash_of_runs()) {
        warn("the policy of an opponent's run has changed, so this resume is not exact");
      }
    }
  }

  bool finished() const { return progress_.steps >= progress_.budget; }

  Wishes next_wishes() const {
    const bool interrupted = plan_.interrupted();
    const bool pausing = progress_.steps >= plan_.stop_at || interrupted ||
                         std::ranges::any_of(plan_.observers, &RunObserver::has_seen_enough);
    return agree(*plan_.team, {.stop = finished() || pausing,
                               .save = since_checkpoint_.seconds() >= settings_.checkpoint_seconds,
                               .interrupted = interrupted});
  }

  void play_round() {
    const std::int64_t before = progress_.steps;
    const auto due = [&](std::int64_t every) {
      return every > 0 && progress_.steps / every > before / every;
    };
    advance();
    // A policy counts as good once a whole round has followed from it without a NaN.
    if (newest_.policy) {
      good_ = std::move(newest_);
    }
    const bool may_evaluate = settings_.eval_every > 0 && !env_.spec().single_instance;
    const bool evaluating = may_evaluate && (due(settings_.eval_every) || finished());
    if (evaluating || due(settings_.log_every) || finished()) {
      log_point(evaluating);
    }
    if (due(settings_.snapshot_every)) {
      save_snapshot();
    }
    report_status();
  }

  void advance() {
    const Stopwatch watch;
    progress_.episodes.clear();
    agent_.advance(progress_);
    share_episodes(*plan_.team, progress_.episodes);
    if (!progress_.episodes.empty()) {
      for (const Episode& episode : progress_.episodes) {
        recent_.add(episode);
      }
      status_.mean_return = recent_.mean_return();
      log_.add_episodes(progress_.episodes, status_.train_seconds,
                        status_.train_seconds + watch.seconds());
    }
    status_.train_seconds += watch.seconds();
  }

  void log_point(bool evaluating) {
    Stopwatch watch;
    newest_ = {agent_.policy(), progress_.steps};
    if (evaluating) {
      status_.train_seconds += watch.seconds();
      const Evaluation evaluation = validation_.judge(*newest_.policy, progress_.metrics);
      log_.add_evaluation(progress_.steps, evaluation);
      if (as_game(env_) != nullptr) {
        status_.match_return = evaluation.mean();
      }
      watch.restart();
    }
    Metrics& metrics = progress_.metrics;
    metrics.set("rollout/ep_rew_mean", recent_.mean_return().value_or(NAN));
    metrics.set("rollout/ep_len_mean", recent_.mean_length().value_or(NAN));
    metrics.set("train/n_updates", static_cast<double>(progress_.updates));
    metrics.set("time/time_elapsed", status_.train_seconds);
    metrics.set("time/fps", static_cast<double>(progress_.steps) / status_.train_seconds);
    std::vector<Metric> logged = metrics.take();
    std::erase_if(logged, [](const Metric& metric) { return !std::isfinite(metric.value); });
    log_.add_metrics(progress_.steps, logged);
    status_.train_seconds += watch.seconds();

    for (RunObserver* observer : plan_.observers) {
      observer->on_log(progress_.steps, logged, *newest_.policy);
    }
    if (since_policy_file_.seconds() >= policy_file_seconds && good_.step > checkpoint_step_) {
      save_policy(*good_.policy, folder_.policy());
      since_policy_file_.restart();
    }
  }

  void save_snapshot() {
    if (settings_.snapshot_every > 0) {
      std::filesystem::create_directory(folder_.snapshots());
      save_policy(*agent_.policy(), folder_.snapshot(progress_.steps));
    }
  }

  void save_checkpoint() {
    const std::unique_ptr<Policy> policy = agent_.policy();
    save_policy(*policy, folder_.policy());
    TensorFile checkpoint;
    const Archive saving = Archive::saving(checkpoint);
    saved_budget_ = progress_.budget;
    archive(saving);
    log_.save(saving.part("log"));
    commit_checkpoint(*plan_.team, *policy, [&] { checkpoint.write(folder_.checkpoint()); });
    since_checkpoint_.restart();
    checkpoint_step_ = progress_.steps;
  }

  void report_status() {
    status_.steps = progress_.steps;
    status_.budget = progress_.budget;
    status_.updates = progress_.updates;
    for (RunObserver* observer : plan_.observers) {
      observer->on_status(status_);
    }
  }

  Agent& agent_;
  const EnvFactory& env_;
  const RunFolder& folder_;
  const RunPlan& plan_;
  const RunSettings& settings_;
  Progress progress_;
  RunStatus status_;
  RecentEpisodes recent_;
  std::int64_t saved_budget_ = 0;
  std::int64_t checkpoint_step_ = 0;
  Validation validation_;
  RunLog log_;  // after all that `open_log` loads
  DatedPolicy newest_;
  DatedPolicy good_;
  Stopwatch since_checkpoint_;
  Stopwatch since_policy_file_;
};

}  // namespace

void RunSettings::declare(Settings& settings) {
  settings.add("seed", seed, "Seed of every random stream in the run").at_least(0);
  settings.add("steps", steps, "Budget of environment steps, which schedules run over").at_least(1);
  settings.add("log_every", log_every, "Steps between log points").at_least(1);
  settings.add("eval_every", eval_every, "Steps between evaluations; 0 for none").at_least(0);
  settings.add("eval_episodes", eval_episodes, "Episodes in each of those evaluations")
      .between(1, 1e6);
  settings.add("final_eval_episodes", final_eval_episodes, "New episodes that score the result")
      .between(1, 1e6);
  settings.add("snapshot_every", snapshot_every, "Steps between kept policies; 0 for none")
      .at_least(0);
  settings.add("checkpoint_seconds", checkpoint_seconds, "Seconds between checkpoints").at_least(0);
}

RunResult run(Agent& agent, const EnvFactory& env, const RunFolder& folder, const RunPlan& plan) {
  return RunLoop(agent, env, folder, plan).run();
}

}  // namespace hone
