#pragma once

#include <hone/core/space.hpp>
#include <memory>

#include "agents/losses/choices.hpp"
#include "agents/nn/tensor.hpp"

namespace hone {

// Actions that were taken, with what the policy says of their situations now. Rows are samples.
struct Decisions {
  Tensor head;     // logits, or means
  Tensor log_std;  // a vector for all rows, or a row for each; undefined for choices
  Tensor actions;
  Tensor masks;  // bytes; undefined where every option is legal
};

// The distribution over actions of an on-policy agent: categorical for each choice, or a diagonal
// Gaussian whose spread is a free parameter or depends on the state.
class Distribution {
 public:
  struct Likelihood {
    Tensor log_probability;  // of each action
    Tensor entropy;          // of each row
  };

  // A loss's gradient for those two. It is the same for every row's entropy.
  struct LikelihoodGradient {
    std::span<const float> log_probability;
    float entropy = 0;
  };

  virtual ~Distribution() = default;

  virtual int head_width() const = 0;

  // Writes a sample and returns its log-probability. A Gaussian sample is not clipped.
  virtual float sample(std::span<const float> head, std::span<const float> log_std, Mask mask,
                       Rng& rng, std::span<float> action) = 0;

  // The definition, in LibTorch operations.
  virtual Likelihood evaluate(const Decisions& decisions) const = 0;

  // The same for the fused backend. Returns the mean entropy.
  virtual double forward(const Decisions& decisions, std::span<float> log_probabilities) = 0;
  // Follows `forward` on the same decisions, and overwrites both gradients.
  virtual void backward(const Decisions& decisions, const LikelihoodGradient& upstream,
                        std::span<float> head_gradient, std::span<float> log_std_gradient) = 0;
};

std::unique_ptr<Distribution> make_categorical(std::vector<int> counts);
std::unique_ptr<Distribution> make_gaussian(int width);

// Turns scores, in standard deviations from the means, into an action in place. Returns its
// log-probability.
float place_gaussian(std::span<const float> means, std::span<const float> log_std,
                     std::span<float> scores);

inline std::unique_ptr<Distribution> make_distribution(const Space& action) {
  return action.is_choice() ? make_categorical(action.counts()) : make_gaussian(action.size());
}

// All rows of a mask tensor, or nothing where it is undefined.
inline Mask mask_rows(const Tensor& masks) {
  return masks.defined() ? elements<std::uint8_t>(masks) : Mask();
}

}  // namespace hone
