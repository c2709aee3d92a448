#pragma once

#include <hone/agents/agents.hpp>
#include <hone/envs/envs.hpp>

#include "core/run.hpp"

namespace hone {

// An agent and an environment, with one table for all their settings and the run's.
class Experiment {
 public:
  // With every setting at its default.
  Experiment(const std::string& agent_name, const std::string& env_name);
  // As a run's config.json has it.
  static std::unique_ptr<Experiment> of(const RunFolder& folder);

  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;

  // Applies the pair's preset, if it has one, and then `changes`. What those leave without effect
  // in the preset goes back to its default, as a preset's noise_std does under action_noise=none.
  void apply_preset(const std::vector<Assignment>& changes = {}) const;

  const AgentEntry& agent_entry;
  const EnvEntry& env_entry;
  std::unique_ptr<AgentFactory> agent;
  std::unique_ptr<EnvFactory> env;
  RunSettings run;
  Backend backend = Backend::automatic;
  int torch_threads = 1;
  std::string init_from;
  Settings settings;
};

// Throws InputError on any assignment that is not to one of the environment's options.
std::unique_ptr<EnvFactory> configure_env(const EnvEntry& entry,
                                          const std::vector<Assignment>& assignments);

}  // namespace hone
