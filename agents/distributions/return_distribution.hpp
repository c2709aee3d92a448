#pragma once

#include <hone/core/policy.hpp>

#include "agents/tensor/tensor.hpp"

namespace hone {

inline const std::vector<std::string> return_kind_names{"none", "categorical", "quantile"};

// What a Q-network's outputs say of each action's return. A row has `atoms` outputs for the first
// action, then as many for the second, and so on.
struct ReturnDistribution {
  enum class Kind : std::uint8_t {
    mean,         // its expectation
    categorical,  // logits for values evenly spaced from `low` to `high` (Bellemare et al. 2017)
    quantile,     // its quantiles at 1/2N, 3/2N and on (Dabney et al. 2018)
  };

  Kind kind = Kind::mean;
  int atoms = 1;
  double low = 0;
  double high = 0;

  // Under `categorical`: the value of an atom.
  double support(int atom) const { return low + (high - low) * atom / (atoms - 1); }
  Tensor support(at::Device device) const;

  // A column for each action.
  Tensor expectations(const Tensor& outputs) const;
  // The same for one row, added to `sums`.
  void add_expectations(std::span<const float> outputs, std::span<float> sums) const;
  // Given one action's outputs. Empty under `mean`.
  std::vector<Insight::Outcome> outcomes(std::span<const float> outputs) const;
};

}  // namespace hone
