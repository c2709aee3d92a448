#include "core/trainer.hpp"

#include <hone/core/error.hpp>

#include "core/config.hpp"
#include "core/eval_plan.hpp"
#include "core/games/game_factory.hpp"
#include "core/score.hpp"
#include "core/team_run.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

// Ranks that differ would wait for each other in different places.
void require_one_experiment(const Experiment& experiment, Team& team) {
  const std::vector<std::string> configs = team.gather_text(experiment.config());
  const std::vector<std::string_view> first = split(configs[0], '\n');
  for (std::size_t rank = 1; rank < configs.size(); ++rank) {
    const std::vector<std::string_view> lines = split(configs[rank], '\n');
    if (const auto [odd, usual] = std::ranges::mismatch(lines, first); odd != lines.end()) {
      throw InputError(concat("rank ", rank, " has ", trim(*odd),
                              " unlike rank 0; set HONE_ALONE=1 "
                              "if each process is to train by itself"));
    }
  }
}

}  // namespace

Trainer::Trainer(Experiment& experiment, const Compute& compute, bool resume)
    : experiment_(experiment), compute_(compute), resume_(resume) {
  require_one_experiment(experiment, team_of(compute));
  try {
    experiment.settings.refuse_idle();
    require_instance_for_each(team_of(compute), experiment.env->spec());
    // Before the agent, since loading a network sets LibTorch's thread count.
    if (const GameFactory* game = as_game(*experiment.env)) {
      game->load_opponents();
    }
    agent_ = experiment.agent->make(*experiment.env, experiment.run.seed, compute);
  } catch (const InputError& error) {
    throw InputError(concat(experiment.pairing(), ": ", error.what()));
  }
  const Backend backend = agent_->backend();
  if (!resume && backend == Backend::fused && experiment.torch_threads != 1) {
    throw InputError("torch_threads does not combine with backend=fused");
  }
  const int torch_threads = backend == Backend::torch ? compute.torch_threads : 1;
  const bool changed = backend != experiment.backend || torch_threads != experiment.torch_threads;
  if (resume && changed && team_of(compute).leads()) {
    warn("the backend or its thread count has changed, so this resume is not exact");
  }
  experiment.backend = backend;
  experiment.torch_threads = torch_threads;
  if (!resume && !experiment.init_from.empty()) {
    agent_->init_from(TensorFile::read(experiment.init_from));
  }
}

RunPlan Trainer::completed(RunPlan plan) const {
  plan.settings = experiment_.run;
  plan.env_id = experiment_.env_id;
  plan.config = experiment_.config();
  plan.resume = resume_;
  plan.threads = compute_.threads;
  plan.team = &team_of(compute_);
  return plan;
}

void Trainer::follow(const RunFolder& folder) {
  hone::follow(*agent_, folder, completed({}));
}

Trainer::Result Trainer::run(const RunFolder& folder, const RunPlan& plan) {
  auto [status, policy, interrupted] =
      hone::run(*agent_, *experiment_.env, folder, completed(plan));
  agent_.reset();  // an environment may allow one instance only
  const auto gives_up = [&plan, already = interrupted] { return already || plan.interrupted(); };
  std::optional<Evaluation> score =
      evaluate(*policy, *experiment_.env,
               {.episodes = experiment_.run.final_eval_episodes,
                .seed = static_cast<std::uint64_t>(experiment_.run.seed),
                .threads = compute_.threads},
               {.gives_up = gives_up});
  if (gives_up()) {
    score.reset();
  }
  Result result{status,
                std::move(policy),
                score,
                status.steps >= status.budget && score,
                {{"run", folder.path().string()},
                 {"agent", experiment_.agent_name},
                 {"env", experiment_.env_id},
                 {"seed", experiment_.run.seed},
                 {"backend", backend_name(experiment_.backend)},
                 {"ranks", team_of(compute_).size()},
                 {"steps", status.steps},
                 {"updates", status.updates},
                 {"train_seconds", status.train_seconds},
                 {"eval", score ? score_json(*score, usual_opponent(*experiment_.env)) : Json()}}};
  if (result.finished) {
    os::replace_file(folder.result(), json_text(result.json, 2) + '\n');
  }
  return result;
}

bool has_begun(const RunFolder& folder) {
  return std::filesystem::exists(folder.checkpoint()) ||
         (std::filesystem::exists(folder.metrics()) &&
          !std::filesystem::is_empty(folder.metrics()));
}

}  // namespace hone
