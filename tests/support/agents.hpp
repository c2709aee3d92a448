#pragma once

#include <hone/agents/agents.hpp>
#include <hone/envs/envs.hpp>

#include "tests/support/envs.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {

inline std::string name_of(Backend backend) {
  return backend == Backend::fused ? "fused" : "torch";
}

inline auto both_backends() {
  return testing::Values(Backend::fused, Backend::torch);
}

inline std::string backend_suffix(const testing::TestParamInfo<Backend>& info) {
  return name_of(info.param);
}

// An agent with its progress, outside any run loop.
struct Learner {
  Learner(std::string_view name, const EnvFactory& env, std::string_view settings,
          const Compute& compute = {.threads = 1}, std::uint64_t seed = 1) {
    const std::unique_ptr<AgentFactory> factory = find_agent(name).factory();
    configure(*factory, settings);
    agent = factory->make(env, seed, compute);
  }

  // Up to step `until` of the budget, or through all of it.
  Learner& train(std::int64_t budget, std::optional<std::int64_t> until = std::nullopt) {
    progress.budget = budget;
    while (progress.steps < until.value_or(budget)) {
      progress.episodes.clear();
      agent->advance(progress);
    }
    return *this;
  }

  std::string policy_bytes() const {
    const TemporaryFolder folder;
    TensorFile file;
    agent->policy()->save(file);
    file.write(folder / "policy");
    return contents_of(folder / "policy");
  }

  Insight inspect(const std::vector<float>& obs) const { return agent->policy()->inspect({obs}); }

  std::unique_ptr<Agent> agent;
  Progress progress;
};

// Everything that was logged since the last call.
inline std::map<std::string, double> take_metrics(Progress& progress) {
  std::map<std::string, double> found;
  for (const Metric& metric : progress.metrics.take()) {
    found[metric.tag] = metric.value;
  }
  return found;
}

}  // namespace hone::test
