#pragma once

// Pure functions of one row of scores, one per option. An empty mask makes every option legal.

#include <cstdint>
#include <hone/core/random.hpp>
#include <span>

namespace hone {

using Mask = std::span<const std::uint8_t>;

// The log-probability of an illegal option. It is finite so that 0 times it is 0.
inline constexpr float illegal_log_probability = -1e30F;

// The part of a mask, which may be empty, for `count` options from `first`.
inline Mask part_of(Mask mask, std::size_t first, std::size_t count) {
  return mask.empty() ? mask : mask.subspan(first, count);
}

// The legal option with the highest score; the first of equals. Throws InputError if none is legal,
// and NumericError if a legal score is not finite.
int best_option(std::span<const float> scores, Mask mask);

void softmax(std::span<const float> logits, Mask mask, std::span<float> probabilities,
             std::span<float> log_probabilities);

// Never picks an option whose probability is 0.
int sample_option(std::span<const float> probabilities, Rng& rng);

}  // namespace hone
