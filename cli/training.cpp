#include "cli/training.hpp"

#include <hone/core/error.hpp>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/live_view.hpp"
#include "cli/progress_bar.hpp"
#include "core/score.hpp"
#include "core/text.hpp"
#include "core/trainer.hpp"

namespace hone {
namespace {

int report_run(const Trainer::Result& result, const Experiment& experiment, const RunFolder& folder,
               const TrainingFlags& flags, int ranks) {
  std::ostream& out = flags.json ? std::cerr : std::cout;
  out << (result.finished ? "Trained for " : "Saved after ") << with_commas(result.status.steps)
      << " steps in " << duration_text(result.status.train_seconds) << ".\n"
      << (result.score
              ? "Score: " + score_text(*result.score, usual_opponent(*experiment.env)) + '\n'
              : "")
      << "Next: " << (result.finished || ranks == 1 ? "" : concat("mpirun -n ", ranks, " "))
      << shell_word(program_name()) << (result.finished ? " watch " : " resume ")
      << shell_word(folder.path().string())
      << (flags.env.empty() ? "" : " --env " + shell_word(flags.env))
      << (result.finished || flags.compute.device == "cpu" ? ""
                                                           : " --device " + flags.compute.device)
      << '\n';
  if (flags.json) {
    std::cout << json_text(result.json) << '\n';
  }
  std::cout.flush();
  return result.score ? 0 : stopped_status();
}

}  // namespace

void TrainingFlags::declare(Flags& flags) {
  flags.count("--steps", steps, 1, unbounded, "The budget, which schedules run over");
  flags.count("--stop-at", stop_at, 0, unbounded, "Pause at the first round's end at or past N");
  compute.declare(flags);
  flags.toggle("--watch", watch, "Show the newest policy and live curves in a window");
  flags.positive("--pace", "STEPS_PER_SECOND", pace, "Slow the run down while the window is open");
  flags.toggle("--json", json, "Print the result as one JSON object");
}

int train(Experiment& experiment, const TrainingFlags& flags, Team& team,
          const TrainingStart& start) {
  if (flags.pace && !flags.watch) {
    throw InputError("--pace needs --watch");
  }
  experiment.run.steps = flags.steps.value_or(experiment.run.steps);
  // A run that moves to a GPU leaves its backend behind.
  const bool moves = start.resume && flags.compute.device != "cpu";
  Compute compute = flags.compute.resolve(team, moves ? Backend::automatic : experiment.backend);
  compute.torch_threads = flags.compute.threads ? compute.torch_threads : experiment.torch_threads;
  Trainer trainer(experiment, compute, start.resume);
  std::optional<LiveView> live_view;
  if (flags.watch && team.leads()) {
    live_view.emplace(experiment, trainer.policy(), flags.pace);
  }
  os::catch_stop_signals();
  team.meet();
  if (!team.leads()) {
    trainer.follow(RunFolder(team.gather_text("")[0]));
    return 0;
  }
  const HeldFolder held = start.hold_folder();
  team.gather_text(held.folder.path().string());

  const auto train_with_progress = [&] {
    ProgressBar bar(concat(start.resume ? "Resuming " : "Training ", experiment.pairing(), " for ",
                           with_commas(experiment.run.steps), " steps (seed ", experiment.run.seed,
                           ", ", backend_name(experiment.backend),
                           compute.device == "cpu" ? "" : " on " + compute.device,
                           team.size() > 1 ? concat(", ", team.size(), " ranks") : "", ") in ",
                           held.folder.path().string()));
    RunPlan plan{.stop_at = flags.stop_at.value_or(unbounded), .observers = {&bar}};
    if (live_view) {
      live_view->observe(plan);
    }
    return trainer.run(held.folder, plan);
  };
  const auto work = [&] {
    return report_run(train_with_progress(), experiment, held.folder, flags, team.size());
  };
  return live_view ? live_view->show_during(work) : work();
}

}  // namespace hone
