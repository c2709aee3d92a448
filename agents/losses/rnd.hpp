#pragma once

#include <variant>

#include "agents/losses/loss.hpp"

namespace hone {

struct RndTerms {
  Tensor value;
};

// The loss of random network distillation (Burda et al. 2019): the mean squared error of the
// predictor's one head against the fixed network's. It has no settings.
//
// The fused twin in fused/rnd.cpp does not follow a change here.
inline RndTerms rnd_loss(const Heads& predicted, const Tensor& target,
                         const std::monostate& /*settings*/) {
  require_shape(predicted[0].sizes() == target.sizes(), "features");
  return {predicted[0].sub(target).square().mean()};
}
using RndLoss = Loss<Heads, Tensor, RndTerms>;

}  // namespace hone
