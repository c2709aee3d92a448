#pragma once

#include "agents/backends/backends.hpp"

namespace hone {

// A fixed random function that is added to a Q-network's heads (Osband, Aslanides and Cassirer
// 2018). It keeps bootstrapped heads apart wherever no data has brought them together.
class PriorNetwork {
 public:
  // The prior for a network.
  static NetworkSpec spec_for(NetworkSpec network);

  // `parameters` must outlive it.
  PriorNetwork(const NetworkSpec& spec, const Parameters& parameters, double scale)
      : network_(make_network(spec, parameters)), scale_(scale) {}

  // Adds itself to each of `outputs`, in place. They are all for `inputs`.
  void add_to(std::initializer_list<const Heads*> outputs, const Inputs& inputs);

 private:
  std::unique_ptr<Network> network_;
  double scale_;
};

}  // namespace hone
