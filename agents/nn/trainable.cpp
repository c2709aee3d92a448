#include "agents/nn/trainable.hpp"

#include "agents/nn/initialize.hpp"

namespace hone {
namespace {

ParameterLayout layout_of(const std::vector<NetworkSpec>& specs) {
  ParameterLayout layout;
  for (const NetworkSpec& spec : specs) {
    layout.add(spec);
  }
  return layout;
}

}  // namespace

Trainable::Trainable(std::vector<NetworkSpec> network_specs, const OptimizerSettings& settings,
                     const Engine& engine, std::string subject, bool has_targets)
    : specs(std::move(network_specs)),
      parameters(layout_of(specs), engine),
      target_parameters(has_targets ? parameters.layout() : ParameterLayout(), engine),
      optimizer(settings, parameters, std::move(subject)) {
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
    target_parameters.track(parameters, tau);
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
