#include "cli/subject.hpp"

#include <hone/core/error.hpp>

#include "cli/experiment.hpp"
#include "core/config.hpp"
#include "core/playthrough.hpp"
#include "core/text.hpp"

namespace hone {

void PolicyFlags::declare(Flags& flags) {
  flags.toggle("--best", best, "The policy that evaluated best, in place of the latest");
  flags.count("--at", at, 0, unbounded, "The snapshot nearest to this step");
}

PolicyFlags::Choice PolicyFlags::choose(const RunFolder& folder) const {
  if (best && at) {
    throw InputError("--best does not combine with --at");
  }
  if (at) {
    const std::int64_t step = folder.nearest_snapshot(*at);
    return {folder.snapshot(step), "policy at step " + with_commas(step)};
  }
  if (best && !std::filesystem::exists(folder.best())) {
    throw InputError(quote(folder.path().string()) +
                     " has no best policy, as it has not been evaluated in training (eval_every)");
  }
  return best ? Choice{folder.best(), "best policy"} : Choice{folder.policy(), "latest policy"};
}

void EnvFlags::declare(Flags& flags) {
  flags.text("ENV", "", name, "As in `hone list`");
  flags.count("--seed", seed, 0, unbounded, "Picks the episodes");
  flags.texts("--set", "env.KEY=VALUE", sets, "Change an option of the environment");
}

std::pair<std::string, std::unique_ptr<EnvFactory>> EnvFlags::load() const {
  const EnvEntry& entry = find_env(name);
  return {std::string(entry.id), configure_env(entry, parse_sets(sets))};
}

void SubjectFlags::declare(Flags& flags, bool takes_env) {
  flags.text("RUN", "", name,
             takes_env ? "A run folder, or an environment for random actions" : "A run folder");
  policy.declare(flags);
  flags.toggle("--stochastic", stochastic, "Sample actions in place of taking the best");
  flags.count("--seed", seed, 0, unbounded, "Picks the episodes; the run's own unless given");
  flags.text("--env", "ENV", env, "Another environment with the same spaces");
  flags.texts("--set", "env.KEY=VALUE", sets, "Change an option of the environment");
  compute.declare(flags);
}

Subject SubjectFlags::load_run() const {
  const RunFolder folder = RunFolder::existing(name);
  const Config config = read_run_config(folder.config());
  const EnvEntry& entry = find_env(env.empty() ? config.env : env);
  std::int64_t run_seed = 0;
  Backend run_backend = Backend::automatic;
  Settings inherited;
  inherited.add("seed", run_seed, "").at_least(0);
  declare_backend(inherited, run_backend);
  std::vector<Assignment> options;
  for (const Assignment& assignment : config.assignments) {
    if (assignment.key == "seed" || (assignment.key == "backend" && compute.device == "cpu")) {
      inherited.apply({assignment});
    } else if (assignment.key.starts_with("env.") && entry.id == config.env) {
      options.push_back(assignment);
    }
  }
  std::ranges::copy(parse_sets(sets), std::back_inserter(options));
  const PolicyFlags::Choice choice = policy.choose(folder);
  Subject subject{std::string(entry.id),
                  configure_env(entry, options),
                  load_policy(choice.path, compute.resolve(run_backend)),
                  config.agent + ", " + choice.name,
                  static_cast<std::uint64_t>(seed.value_or(run_seed)),
                  stochastic};
  require_fit(*subject.policy, subject.env->spec());
  return subject;
}

Subject SubjectFlags::load_run_or_env() const {
  std::error_code ignored;
  const bool is_run = std::filesystem::exists(RunFolder(name).config(), ignored);
  const bool is_path =
      name.find('/') != std::string::npos || std::filesystem::exists(name, ignored);
  if (is_run || (is_path && lookup_env(name) == nullptr)) {
    return load_run();
  }
  auto [id, factory] = EnvFlags{name, sets}.load();
  if (policy.best || policy.at || !env.empty() || !compute.backend.empty() ||
      compute.device != "cpu") {
    throw InputError(
        "--best, --at, --env, --backend and --device need a run folder, not the environment " +
        quote(name));
  }
  return {std::move(id), std::move(factory), nullptr, "random actions",
          static_cast<std::uint64_t>(seed.value_or(0))};
}

}  // namespace hone
