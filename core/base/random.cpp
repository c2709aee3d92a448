#include <cmath>
#include <hone/core/random.hpp>

namespace hone {
namespace {

// SplitMix64 (Steele, Lea and Flood 2014): a bijection in which every input bit moves every output
// bit.
constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

std::uint64_t mix(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111eb;
  return word ^ (word >> 31U);
}

}  // namespace

std::uint64_t derive_seed(std::uint64_t run_seed, const StreamId& stream) {
  std::uint64_t hash = mix(run_seed + golden_gamma);
  const auto purpose = static_cast<std::uint64_t>(stream.purpose);
  for (const std::uint64_t part : {purpose, stream.rank, stream.index, stream.episode}) {
    hash = mix(hash + golden_gamma + part);
  }
  return hash;
}

Rng::Rng(std::uint64_t seed) {
  for (std::uint64_t& word : state_) {
    seed += golden_gamma;
    word = mix(seed);
  }
}

// Multiply and shift, rejecting the few draws that would bias the result (Lemire 2019).
int Rng::below(int count) {
  const auto range = static_cast<std::uint32_t>(count);
  while (true) {
    const std::uint64_t product = (bits() >> 32U) * range;
    const auto remainder = static_cast<std::uint32_t>(product);
    if (remainder >= range || remainder >= (0U - range) % range) {
      return static_cast<int>(product >> 32U);
    }
  }
}

// Marsaglia's polar method. Its second sample is dropped, so that there is no more state to save.
double Rng::normal() {
  while (true) {
    const double x = uniform(-1, 1);
    const double y = uniform(-1, 1);
    const double radius_squared = x * x + y * y;
    if (radius_squared < 1 && radius_squared > 0) {
      return x * std::sqrt(-2 * std::log(radius_squared) / radius_squared);
    }
  }
}

}  // namespace hone
