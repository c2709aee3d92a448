#pragma once

#include <hone/core/random.hpp>

namespace hone {

// The seeds of one episode of an evaluation: the environment's, and that of sampled actions.
struct EpisodeSeeds {
  EpisodeSeeds(std::uint64_t seed, Purpose purpose, int number)
      : env(derive_seed(seed, {.purpose = purpose, .episode = static_cast<std::uint64_t>(number)})),
        acting(derive_seed(env, {Purpose::acting})) {}

  std::uint64_t env;
  std::uint64_t acting;
};

}  // namespace hone
