#include <hone/agents/agents.hpp>
#include <hone/core/error.hpp>

#include "agents/ppo.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

template <class T, class Options>
std::unique_ptr<AgentFactory> agent_factory() {
  return std::make_unique<AgentFactoryWith<T, Options>>();
}

struct Preset {
  std::string_view name;  // "agent/environment"
  std::string_view json;
};

// The files under presets/, listed by the build.
const std::vector<Preset> presets{
#include "presets.inc"
};

}  // namespace

const std::vector<AgentEntry>& builtin_agents() {
  static const std::vector<AgentEntry> agents{
      {"ppo", "Proximal policy optimisation", "ppo", agent_factory<Ppo, PpoSettings>},
  };
  return agents;
}

const AgentEntry* lookup_agent(std::string_view name) {
  const auto found = std::ranges::find(builtin_agents(), lower_case(name), &AgentEntry::name);
  return found == builtin_agents().end() ? nullptr : &*found;
}

const AgentEntry& find_agent(std::string_view name) {
  if (const AgentEntry* agent = lookup_agent(name)) {
    return *agent;
  }
  std::vector<std::string> names;
  for (const AgentEntry& agent : builtin_agents()) {
    names.emplace_back(agent.name);
  }
  throw InputError(unknown_name("agent", name, names));
}

std::string_view find_preset(const AgentEntry& agent, std::string_view env_id) {
  const auto found = std::ranges::find(presets, concat(agent.presets, "/", env_id), &Preset::name);
  return found == presets.end() ? std::string_view() : found->json;
}

std::unique_ptr<Policy> load_policy(const std::filesystem::path& path, const Compute& compute) {
  return read_policy(TensorFile::read(path), start_engine(compute));
}

}  // namespace hone
