#pragma once

// Single passes over flat arrays. They use the calling thread's pool, and their bits do not depend
// on it.

#include "agents/kernels/matrix.hpp"
#include "agents/kernels/update_rule.hpp"

namespace hone::kernels {

// The spans of these two are multiples of `padding` long.

double sum_of_squares(std::span<const float> values);
// One optimiser step. It leaves the gradients zero.
void update(const UpdateRule& rule, std::span<float> values, float* gradients, float* first_moments,
            float* second_moments);

// In these, `result` may be one of the operands.

// target = (1 - tau) * target + tau * source
void blend(std::span<float> target, const float* source, double tau);
// result = a + b
void add(std::span<float> result, const float* a, const float* b);
// result = a * b, plus `addend` unless that is null
void multiply_each(std::span<float> result, const float* a, const float* b,
                   const float* addend = nullptr);
// target += factor * source, which it leaves zero
void drain(std::span<float> target, float* source, double factor);
void copy(std::span<float> result, const float* source);
// Bytes as networks read them, from 0 to 1.
void scale_bytes(std::span<float> result, const std::uint8_t* bytes);

// These work in place.

// Clamps each value to within `bound` of zero.
void clamp(std::span<float> values, float bound);
// `activations` is as in `Fusion`.
void finish(std::span<float> values, Finish kind, const float* activations = nullptr);
// Both are within 3e-7 of the result's size. A result below 2e-38 is 0, and one above 2e38
// infinite.
void exp(std::span<float> values);
// For values from 2e-38 on.
void log(std::span<float> values);

}  // namespace hone::kernels
