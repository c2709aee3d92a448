#include "agents/policy/prior_network.hpp"

namespace hone {

NetworkSpec PriorNetwork::spec_for(NetworkSpec network) {
  network.name = "prior";
  network.noise = WeightNoise::none;
  return network;
}

void PriorNetwork::add_to(std::initializer_list<const Heads*> outputs, const Inputs& inputs) {
  const Heads& own = network_->infer(inputs);
  for (const Heads* heads : outputs) {
    for (std::size_t head = 0; heads != nullptr && head < own.size(); ++head) {
      (*heads)[head].add_(own[head], scale_);
    }
  }
}

}  // namespace hone
