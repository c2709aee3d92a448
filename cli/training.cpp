#include "cli/training.hpp"

#include <hone/core/error.hpp>
#include <hone/core/evaluate.hpp>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/live_view.hpp"
#include "cli/players.hpp"
#include "cli/progress_bar.hpp"
#include "cli/score.hpp"
#include "core/config.hpp"
#include "core/games/game_factory.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

class Training {
 public:
  Training(Experiment& experiment, const TrainingFlags& flags, const TrainingStart& start)
      : experiment_(experiment), flags_(flags), resume_(start.resume) {
    if (flags.pace && !flags.watch) {
      throw InputError("--pace needs --watch");
    }
    experiment.run.steps = flags.steps.value_or(experiment.run.steps);
    make_agent();
    if (!resume_ && !experiment.init_from.empty()) {
      agent_->init_from(TensorFile::read(experiment.init_from));
    }
    if (flags.watch) {
      live_view_.emplace(experiment, agent_->policy(), flags.pace);
    }
  }

  int run(const RunFolder& folder) {
    if (!live_view_) {
      return train_and_report(folder);
    }
    return live_view_->show_during([&] { return train_and_report(folder); });
  }

 private:
  std::uint64_t seed() const { return static_cast<std::uint64_t>(experiment_.run.seed); }
  std::string pairing() const {
    return concat(experiment_.agent_entry.name, " on ", experiment_.env_entry.id);
  }

  // Notes in the settings how it computes, since that decides the bits.
  void make_agent() {
    compute_ = flags_.compute.resolve(experiment_.backend);
    if (!flags_.compute.threads) {
      compute_.torch_threads = experiment_.torch_threads;
    }
    allow_run_players(*experiment_.env, experiment_.env_entry.id, {{.device = compute_.device}});
    try {
      if (const GameFactory* game = as_game(*experiment_.env)) {
        game->load_opponents();
      }
      agent_ = experiment_.agent->make(*experiment_.env, seed(), compute_);
    } catch (const InputError& error) {
      throw InputError(concat(pairing(), ": ", error.what()));
    }
    const Backend backend = agent_->backend();
    if (!resume_ && backend == Backend::fused && experiment_.torch_threads != 1) {
      throw InputError("torch_threads does not combine with backend=fused");
    }
    const int torch_threads = backend == Backend::torch ? compute_.torch_threads : 1;
    if (resume_ && (backend != experiment_.backend || torch_threads != experiment_.torch_threads)) {
      warn("the backend or its thread count has changed, so this resume is not exact");
    }
    experiment_.backend = backend;
    experiment_.torch_threads = torch_threads;
  }

  RunResult train_with_progress(const RunFolder& folder) {
    const std::string agent(experiment_.agent_entry.name);
    const std::string env(experiment_.env_entry.id);
    ProgressBar bar(concat(resume_ ? "Resuming " : "Training ", pairing(), " for ",
                           with_commas(experiment_.run.steps), " steps (seed ", seed(), ", ",
                           backend_name(experiment_.backend), ") in ", folder.path().string()));
    RunPlan plan{.settings = experiment_.run,
                 .env_id = env,
                 .config = config_text(agent, env, experiment_.settings),
                 .resume = resume_,
                 .stop_at = flags_.stop_at.value_or(unbounded),
                 .threads = compute_.threads,
                 .observers = {&bar}};
    if (live_view_) {
      live_view_->observe(plan);
    }
    return hone::run(*agent_, *experiment_.env, folder, plan);
  }

  int train_and_report(const RunFolder& folder) {
    const auto [status, policy] = train_with_progress(folder);
    agent_.reset();  // an environment may allow one instance only
    std::optional<Evaluation> score = evaluate(*policy, *experiment_.env,
                                               {.episodes = experiment_.run.final_eval_episodes,
                                                .seed = seed(),
                                                .threads = compute_.threads,
                                                .gives_up = [] { return os::stop_signal() != 0; }});
    const int signal = os::stop_signal();
    if (signal != 0) {
      score.reset();
    }
    const std::string opponent = usual_opponent(*experiment_.env);
    const Json result{{"run", folder.path().string()},
                      {"agent", experiment_.agent_entry.name},
                      {"env", experiment_.env_entry.id},
                      {"seed", seed()},
                      {"backend", backend_name(experiment_.backend)},
                      {"steps", status.steps},
                      {"updates", status.updates},
                      {"train_seconds", status.train_seconds},
                      {"eval", score ? score_json(*score, opponent) : Json()}};
    const bool finished = status.steps >= status.budget && score;
    if (finished) {
      os::replace_file(folder.result(), json_text(result, 2) + '\n');
    }

    std::ostream& out = flags_.json ? std::cerr : std::cout;
    out << (finished ? "Trained for " : "Saved after ") << with_commas(status.steps) << " steps in "
        << duration_text(status.train_seconds) << ".\n"
        << (score ? "Score: " + score_text(*score, opponent) + '\n' : "")
        << "Next: " << shell_word(program_name()) << (finished ? " watch " : " resume ")
        << shell_word(folder.path().string()) << '\n';
    if (flags_.json) {
      std::cout << json_text(result) << '\n';
    }
    std::cout.flush();
    return signal == 0 ? 0 : 128 + signal;
  }

  Experiment& experiment_;
  const TrainingFlags& flags_;
  bool resume_;
  Compute compute_;
  std::unique_ptr<Agent> agent_;
  std::optional<LiveView> live_view_;
};

}  // namespace

void TrainingFlags::declare(Flags& flags) {
  flags.count("--steps", steps, 1, unbounded, "The budget, which schedules run over");
  flags.count("--stop-at", stop_at, 0, unbounded, "Pause at the first round's end at or past N");
  compute.declare(flags);
  flags.toggle("--watch", watch, "Show the newest policy and live curves in a window");
  flags.positive("--pace", "STEPS_PER_SECOND", pace, "Slow the run down while the window is open");
  flags.toggle("--json", json, "Print the result as one JSON object");
}

int train(Experiment& experiment, const TrainingFlags& flags, const TrainingStart& start) {
  Training training(experiment, flags, start);
  os::catch_stop_signals();
  const HeldFolder held = start.hold_folder();
  return training.run(held.folder);
}

}  // namespace hone
