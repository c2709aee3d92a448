#include "cli/experiment.hpp"

#include "cli/options.hpp"
#include "core/config.hpp"

namespace hone {

Experiment::Experiment(const std::string& agent_name, const std::string& env_name)
    : agent_entry(find_agent(agent_name)),
      env_entry(find_env(env_name)),
      agent(agent_entry.factory()),
      env(env_entry.factory()) {
  run.declare(settings);
  declare_backend(settings, backend);
  settings
      .add("torch_threads", torch_threads, "LibTorch's threads on torch, which --threads also sets")
      .between(1, 1024);
  settings.add("init_from", init_from, "The policy file that the run started from, if any");
  agent->declare(settings);
  env->declare(settings);
}

std::unique_ptr<Experiment> Experiment::of(const RunFolder& folder) {
  const Config config = read_run_config(folder.config());
  auto experiment = std::make_unique<Experiment>(config.agent, config.env);
  experiment->settings.apply(config.assignments);
  return experiment;
}

void Experiment::apply_preset(const std::vector<Assignment>& changes) const {
  std::vector<std::string> defaults;
  std::ranges::transform(settings.all(), std::back_inserter(defaults), &Setting::text);
  if (const std::string_view preset = find_preset(agent_entry, env_entry.id); !preset.empty()) {
    settings.apply(parse_config(preset, "the preset").assignments);
  }
  settings.apply(changes);
  for (std::size_t i = 0; i < defaults.size(); ++i) {
    const Setting& setting = settings.all()[i];
    if (!setting.applies() && std::ranges::count(changes, setting.name(), &Assignment::key) == 0) {
      setting.assign(defaults[i]);
    }
  }
}

std::unique_ptr<EnvFactory> configure_env(const EnvEntry& entry,
                                          const std::vector<Assignment>& assignments) {
  std::unique_ptr<EnvFactory> env = entry.factory();
  Settings settings;
  env->declare(settings);
  settings.apply(assignments);
  return env;
}

}  // namespace hone
