#pragma once

#include <functional>

#include "agents/nn/network.hpp"
#include "agents/tensor/autograd.hpp"

namespace hone {

// Networks of one shape, each of whose arrays lies `stride` floats after that of the one before.
struct Ensemble {
  int size = 1;
  std::int64_t stride = 0;
};

// The definition of a network: its layers as LibTorch operations under autograd.
class TorchFunction {
 public:
  struct Results {
    Heads heads;
    // Undefined unless the list names them.
    Tensor features;
    // Of a recurrent network after a single step. Undefined after more.
    Tensor next_state;
  };

  // Adds what it learns to `learnables`. `parameters` must outlive it. Where `list` is the first of
  // an ensemble, each operation serves all members, and each head is there once for each.
  TorchFunction(LayerList list, const Parameters& parameters, Learnables& learnables,
                const Ensemble& ensemble = {});
  static bool serves_ensembles_of(const LayerList& list);

  Results operator()(const Inputs& inputs) const;

 private:
  struct Call;
  class Definitions;
  using Step = std::function<Tensor(Call&)>;

  LayerList list_;
  Engine engine_;
  bool is_ensemble_;
  bool takes_actions_ = false;
  bool takes_state_ = false;
  std::vector<Step> steps_;  // one for each layer
};

}  // namespace hone
