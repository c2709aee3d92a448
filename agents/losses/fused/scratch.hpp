#pragma once

// The results that a twin keeps from call to call.

#include "agents/losses/td_terms.hpp"

namespace hone::fused {

// Gives `scratch` the shape of `like`, and returns its elements. It allocates only to grow.
std::span<float> shape_like(Tensor& scratch, const Tensor& like);
// The same for each of several.
void shape_like(Heads& scratch, std::span<const Tensor> like);

// Writes a scalar, which it makes on the first call.
void write_scalar(Tensor& scratch, double number);

// Takes the errors of head number `count` of a batch, counted from 1, into `TdTerms::errors`.
void average_errors(Tensor& means, std::span<const float> errors, int count);

}  // namespace hone::fused
