#include "core/trainer.hpp"

#include <hone/core/error.hpp>

#include "core/config.hpp"
#include "core/games/game_factory.hpp"
#include "core/score.hpp"
#include "core/text.hpp"

namespace hone {

Trainer::Trainer(Experiment& experiment, const Compute& compute, bool resume)
    : experiment_(experiment), compute_(compute), resume_(resume) {
  try {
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
  if (resume && (backend != experiment.backend || torch_threads != experiment.torch_threads)) {
    warn("the backend or its thread count has changed, so this resume is not exact");
  }
  experiment.backend = backend;
  experiment.torch_threads = torch_threads;
  if (!resume && !experiment.init_from.empty()) {
    agent_->init_from(TensorFile::read(experiment.init_from));
  }
}

Trainer::Result Trainer::run(const RunFolder& folder, RunPlan plan) {
  plan.settings = experiment_.run;
  plan.env_id = experiment_.env_id;
  plan.config = experiment_.config();
  plan.resume = resume_;
  plan.threads = compute_.threads;
  auto [status, policy] = hone::run(*agent_, *experiment_.env, folder, plan);
  agent_.reset();  // an environment may allow one instance only
  std::optional<Evaluation> score =
      evaluate(*policy, *experiment_.env,
               {.episodes = experiment_.run.final_eval_episodes,
                .seed = static_cast<std::uint64_t>(experiment_.run.seed),
                .threads = compute_.threads,
                .gives_up = plan.interrupted});
  if (plan.interrupted()) {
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
