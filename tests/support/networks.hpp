#pragma once

#include "agents/backends/backends.hpp"
#include "agents/nn/initialize.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {

struct Net {
  Net(const NetworkSpec& spec, Backend backend)
      : parameters(ParameterLayout().add(spec), engine_of(backend)),
        network(make_network(spec, parameters)) {
    Rng rng(1);
    initialize_uniform(parameters, spec, rng);
  }

  Parameters parameters;
  std::unique_ptr<Network> network;
};

inline void resample(Network& network, Rng& rng) {
  Tensor noise;
  network.draw_noise(noise, rng);
  network.set_noise(noise);
}

}  // namespace hone::test
