#pragma once

#include <hone/core/policy.hpp>

namespace hone {

// A base of policies that may run on a device, where a batch costs about as much as one row.
// Evaluation then plays its episodes side by side.
class BatchPolicy {
 public:
  // Of episodes or games.
  static constexpr int largest_batch = 64;

  // Whether the policy is of this kind, and gains from batches where it is.
  static bool serves(const Policy& policy) {
    const auto* batches = dynamic_cast<const BatchPolicy*>(&policy);
    return batches != nullptr && batches->gains_from_batches();
  }

  virtual ~BatchPolicy() = default;

  // `Policy::act` for each situation, with its row of `actions` and its own stream or null.
  virtual void act_each(std::span<const Situation> situations, std::span<float> actions,
                        std::span<Rng* const> rngs) = 0;

 private:
  virtual bool gains_from_batches() const = 0;
};

}  // namespace hone
