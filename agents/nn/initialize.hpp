#pragma once

// Weights come from Hone's own streams, since LibTorch's default generator is global.

#include <hone/core/random.hpp>

#include "agents/nn/parameters.hpp"

namespace hone {

// PyTorch's default: weights and biases uniform within 1/sqrt(inputs) of zero, or, in the heads,
// within `head_bound` where that is given.
void initialize_uniform(Parameters& parameters, const NetworkSpec& spec, Rng& rng,
                        std::optional<double> head_bound = std::nullopt);

// Orthogonal weights (Saxe et al. 2014) with gain sqrt(2), or `head_gain` in the heads. Zero
// biases.
void initialize_orthogonal(Parameters& parameters, const NetworkSpec& spec, Rng& rng,
                           double head_gain);

}  // namespace hone
