#pragma once

#include <memory>

#include "agents/nn/network.hpp"

namespace hone {

// `start_engine` for these networks: `auto` is the fused backend if that has all their layers.
Engine start_engine(const Compute& compute, std::span<const NetworkSpec> specs);
inline Engine start_engine(const Compute& compute, const NetworkSpec& spec) {
  return start_engine(compute, std::span(&spec, 1));
}

// On the backend of `parameters`, which must outlive it.
std::unique_ptr<Network> make_network(const LayerList& list, const Parameters& parameters);
inline std::unique_ptr<Network> make_network(const NetworkSpec& spec,
                                             const Parameters& parameters) {
  return make_network(spec.layers(), parameters);
}

// Networks of one shape with one head each, which follow each other in `parameters`, as a single
// network with a head for each. On a device its members share every launch. Null on the CPU, and
// for networks with other layers than dense and normalising ones.
std::unique_ptr<Network> make_ensemble(std::span<const NetworkSpec> members,
                                       const Parameters& parameters);

// The setting behind the first layer that has no fused twin. Empty if all have one.
std::string setting_without_twin(const LayerList& list);

// `make_network` picks one of these. The last two wrap one of the others.
std::unique_ptr<Network> make_torch_network(const LayerList& list, const Parameters& parameters);
std::unique_ptr<Network> make_fused_network(const LayerList& list, const Parameters& parameters);
std::unique_ptr<Network> make_selecting_network(const LayerList& list,
                                                const Parameters& parameters);
std::unique_ptr<Network> make_noisy_network(const LayerList& list, const Parameters& parameters);

}  // namespace hone
