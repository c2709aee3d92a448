#pragma once

#include <hone/core/settings.hpp>

#include "agents/nn/network.hpp"

namespace hone {

struct CloneAnchorSettings {
  std::int64_t bc_critic_warmup = 5000;
  std::int64_t bc_decay_steps = 100'000;

  void declare(Settings& settings);
};

// Keeps new critics from undoing an actor that starts as a clone. First the actor is held, then it
// is pulled towards the clone less and less, and then it is free.
class CloneAnchor {
 public:
  enum class Phase : std::uint8_t { free, held, pulled };

  // It keeps a copy of the actor as it is now.
  CloneAnchor(const CloneAnchorSettings& settings, const NetworkSpec& actor,
              const Parameters& parameters);

  // Comes before each gradient step, outside its `DeviceCall`, and gives its phase.
  Phase next_step();
  // Adds the pull to the actor loss's `gradient` for the actor's `mean` on these inputs.
  void pull(const Inputs& inputs, const Tensor& mean, const Tensor& gradient);

  void archive(const Archive& archive);

 private:
  CloneAnchorSettings settings_;
  Parameters parameters_;
  std::unique_ptr<Network> clone_;
  std::int64_t steps_ = 0;
  Tensor strength_;  // a scalar
};

}  // namespace hone
