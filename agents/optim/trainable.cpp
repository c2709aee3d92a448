#include "agents/optim/trainable.hpp"

#include "agents/backends/backends.hpp"
#include "agents/nn/initialize.hpp"

namespace hone {

ParameterLayout layout_of(const std::vector<NetworkSpec>& specs) {
  ParameterLayout layout;
  for (const NetworkSpec& spec : specs) {
    layout.add(spec);
  }
  return layout;
}

Trainable::Trainable(std::vector<NetworkSpec> network_specs, const OptimizerSettings& settings,
                     const Engine& engine, const std::string& subject, bool has_targets)
    : specs(std::move(network_specs)),
      parameters(layout_of(specs), engine),
      target_parameters(has_targets ? parameters.layout() : ParameterLayout(), engine),
      optimizer(settings, parameters, subject) {
  for (const NetworkSpec& spec : specs) {
    online.push_back(make_network(spec, parameters));
    if (has_targets) {
      target.push_back(make_network(spec, target_parameters));
    }
  }
}

void Trainable::initialize(Rng& rng, std::optional<double> head_bound) {
  for (const NetworkSpec& spec : specs) {
    initialize_uniform(parameters, spec, rng, head_bound);
  }
  update_targets(1);
}

void Trainable::update_targets(double tau) {
  if (!target.empty()) {
    target_parameters.blend_from(parameters, tau);
  }
}

void Trainable::archive(const Archive& archive) {
  parameters.archive(archive.part("online"));
  if (!target.empty()) {
    target_parameters.archive(archive.part("target"));
  }
  optimizer.archive(archive.part("optimizer"));
}

}  // namespace hone
