#include "agents/models/clone_anchor.hpp"

#include <ATen/TensorOperators.h>

#include "agents/backends/backends.hpp"

namespace hone {

// The pull is the gradient of a squared distance to the clone, as in TD3+BC (Fujimoto and Gu 2021).
// Here its weight is the size of the loss's own gradient over a radius, so whatever the units of
// the rewards, the two balance within that distance of the clone.
void CloneAnchor::pull(const Inputs& inputs, const Tensor& mean, const Tensor& gradient) {
  const Tensor weight = gradient.square().mean().sqrt() * strength_;
  gradient.add_(weight * (mean.detach() - clone_->infer(inputs)[0]));
}

// After a fraction f of bc_decay_steps, the radius is f / (1 - f).
CloneAnchor::Phase CloneAnchor::next_step() {
  const std::int64_t pulled = ++steps_ - settings_.bc_critic_warmup;
  if (pulled <= 0 || pulled > settings_.bc_decay_steps) {
    return pulled <= 0 ? Phase::held : Phase::free;
  }
  set_number(strength_,
             static_cast<double>(settings_.bc_decay_steps - pulled) / static_cast<double>(pulled));
  return Phase::pulled;
}

CloneAnchor::CloneAnchor(const CloneAnchorSettings& settings, const NetworkSpec& actor,
                         const Parameters& parameters)
    : settings_(settings),
      parameters_(parameters.layout(), parameters.engine()),
      clone_(make_network(actor, parameters_)),
      strength_(make_scalar(0, parameters.engine().device)) {
  parameters_.copy_from(parameters);
}

void CloneAnchor::archive(const Archive& archive) {
  parameters_.archive(archive);
  archive.counter("steps", steps_);
}

void CloneAnchorSettings::declare(Settings& settings) {
  settings
      .add("bc_critic_warmup", bc_critic_warmup,
           "After --init-from a clone of bc, the gradient steps in which only the critics learn")
      .at_least(0);
  settings
      .add("bc_decay_steps", bc_decay_steps,
           "After bc_critic_warmup, the gradient steps over which a pull towards the clone fades")
      .at_least(0);
}

}  // namespace hone
