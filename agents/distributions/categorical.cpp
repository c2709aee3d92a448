#include "agents/distributions/categorical.hpp"

#include <cmath>
#include <hone/core/error.hpp>

namespace hone {

int best_option(std::span<const float> scores, Mask mask) {
  int best = -1;
  float highest = -INFINITY;
  for (int option = 0; option < std::ssize(scores); ++option) {
    if (!mask.empty() && mask[option] == 0) {
      continue;
    }
    if (!std::isfinite(scores[option])) {
      throw NumericError("the network's score for an action is NaN or infinite");
    }
    best = scores[option] > highest ? option : best;
    highest = std::max(highest, scores[option]);
  }
  if (best < 0) {
    throw InputError("the action mask leaves no legal action");
  }
  return best;
}

void softmax(std::span<const float> logits, Mask mask, std::span<float> probabilities,
             std::span<float> log_probabilities) {
  const float highest = logits[best_option(logits, mask)];
  float total = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const bool legal = mask.empty() || mask[i] != 0;
    log_probabilities[i] = legal ? logits[i] - highest : illegal_log_probability;
    probabilities[i] = legal ? std::exp(log_probabilities[i]) : 0;
    total += probabilities[i];
  }
  const float log_total = std::log(total);
  for (std::size_t i = 0; i < logits.size(); ++i) {
    probabilities[i] /= total;
    log_probabilities[i] -= log_total;
  }
}

int sample_option(std::span<const float> probabilities, Rng& rng) {
  double left = rng.uniform();
  int picked = 0;
  for (int option = 0; option < std::ssize(probabilities) && left >= 0; ++option) {
    if (probabilities[option] > 0) {
      picked = option;
      left -= probabilities[option];
    }
  }
  return picked;
}

}  // namespace hone
