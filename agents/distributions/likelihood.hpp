#pragma once

// The distribution over actions of an on-policy agent: categorical for each choice, or a diagonal
// Gaussian. The fused twin in losses/fused/likelihood.cpp does not follow a change here.

#include <hone/core/space.hpp>

#include "agents/tensor/tensor.hpp"

namespace hone {

// Actions that were taken, with the parameters of their distributions. Rows are samples.
struct ActionsTaken {
  Tensor head;     // logits, or means
  Tensor log_std;  // a vector for all rows, or a row for each; undefined for choices
  Tensor actions;
  Tensor masks;  // bytes; undefined where every option is legal
};

// Two columns.
struct Likelihood {
  Tensor log_probability;
  Tensor entropy;
};

Likelihood likelihood(const Space& action, const ActionsTaken& taken);

// The width of the head for such actions.
inline int head_width(const Space& action) {
  return action.is_choice() ? action.options() : action.size();
}

}  // namespace hone
