#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace hone {

/// What a random stream is for. The values enter every seed, so they never change.
enum class Purpose : std::uint8_t {
  training = 1,    ///< episodes that the agent learns from
  validation = 2,  ///< episodes that pick the best policy during a run
  test = 3,        ///< episodes that score a finished policy
  weights = 4,
  acting = 5,
  learning = 6,
  display = 7,  ///< episodes that are only watched
};

/// Names one stream of a run.
struct StreamId {
  Purpose purpose = Purpose::training;
  std::uint64_t rank = 0;     ///< the process, in a run that has several
  std::uint64_t index = 0;    ///< the environment or worker
  std::uint64_t episode = 0;  ///< counted from 0 in each environment
};

/// Hashes a run's seed into the seed of one stream. Neighbouring inputs give unrelated streams.
std::uint64_t derive_seed(std::uint64_t run_seed, const StreamId& stream);

/// The xoshiro256++ generator (Blackman and Vigna 2021). Unlike the distributions of <random>, its
/// draws do not depend on the standard library, and its whole state is four words.
class Rng {
 public:
  explicit Rng(std::uint64_t seed = 0);

  /// 64 random bits.
  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17U;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// Uniform in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

  /// Uniform in [low, high).
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// Uniform over 0, ..., count - 1, without bias. `count` is positive.
  int below(int count);

  /// Normal, with mean 0 and standard deviation 1.
  double normal();

  template <class T>
  void shuffle(std::span<T> items) {
    for (int last = static_cast<int>(items.size()) - 1; last > 0; --last) {
      std::swap(items[last], items[below(last + 1)]);
    }
  }

  /// The state, for saving and restoring.
  std::span<std::uint64_t> state() { return state_; }

 private:
  std::array<std::uint64_t, 4> state_{};
};

}  // namespace hone
