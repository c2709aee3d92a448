#pragma once

#include <memory>
#include <vector>

#include "agents/nn/network.hpp"
#include "agents/optim/optimizer.hpp"

namespace hone {

ParameterLayout layout_of(const std::vector<NetworkSpec>& specs);

// Networks that one optimiser learns, and unless told otherwise a target network for each.
struct Trainable {
  // `subject` names them in errors.
  Trainable(std::vector<NetworkSpec> network_specs, const OptimizerSettings& settings,
            const Engine& engine, const std::string& subject, bool has_targets = true);

  // As `initialize_uniform`, with the targets equal.
  void initialize(Rng& rng, std::optional<double> head_bound = std::nullopt);
  void update_targets(double tau);
  void archive(const Archive& archive);

  std::vector<NetworkSpec> specs;
  Parameters parameters;
  Parameters target_parameters;
  std::vector<std::unique_ptr<Network>> online;
  std::vector<std::unique_ptr<Network>> target;
  Optimizer optimizer;
};

}  // namespace hone
