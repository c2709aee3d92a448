// A diagonal Gaussian. With z = (a - mean) / std, each element has log p = -z²/2 - log std - c and
// entropy 1/2 + log std + c, where c = log sqrt(2 pi).

#include <ATen/TensorOperators.h>

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/losses/distribution.hpp"
#include "agents/losses/squash.hpp"

namespace hone {
namespace {

class Gaussian final : public Distribution {
 public:
  explicit Gaussian(int width) : width_(width), inverse_std_(width) {}

  int head_width() const override { return width_; }

  float sample(std::span<const float> head, std::span<const float> log_std, Mask /*mask*/, Rng& rng,
               std::span<float> action) override {
    float log_probability = 0;
    for (int i = 0; i < width_; ++i) {
      const auto z = static_cast<float>(rng.normal());
      action[i] = head[i] + std::exp(log_std[i]) * z;
      log_probability -= z * z / 2 + log_std[i] + log_root_two_pi;
      if (!std::isfinite(action[i])) {
        throw NumericError("the policy's action is NaN or infinite");
      }
    }
    return log_probability;
  }

  Likelihood evaluate(const Decisions& decisions) const override {
    const Tensor z = (decisions.actions - decisions.head) / decisions.log_std.exp();
    const Tensor log_scale = (decisions.log_std + log_root_two_pi).sum();
    const Tensor log_probability = -0.5 * z.square().sum(1, true) - log_scale;
    return {log_probability, (log_scale + 0.5 * width_).expand_as(log_probability)};
  }

  double forward(const Decisions& decisions, std::span<float> log_probabilities) override {
    const std::span<const float> means = elements(decisions.head);
    const std::span<const float> actions = elements(decisions.actions);
    const std::span<const float> log_std = elements(decisions.log_std);
    float log_scale = 0;
    for (int i = 0; i < width_; ++i) {
      inverse_std_[i] = std::exp(-log_std[i]);
      log_scale += log_std[i] + log_root_two_pi;
    }
    scores_.resize(means.size());
    std::ranges::fill(log_probabilities, -log_scale);
    for (int i = 0; i < width_; ++i) {
      for (std::size_t row = 0; row < log_probabilities.size(); ++row) {
        const std::size_t at = row * width_ + i;
        scores_[at] = (actions[at] - means[at]) * inverse_std_[i];
        log_probabilities[row] -= scores_[at] * scores_[at] / 2;
      }
    }
    return log_scale + 0.5 * width_;
  }

  // d log p / d mean = z / std, d log p / d log std = z² - 1, and dH / d log std = 1.
  void backward(const Decisions& /*decisions*/, const LikelihoodGradient& upstream,
                std::span<float> head_gradient, std::span<float> log_std_gradient) override {
    const std::size_t rows = upstream.log_probability.size();
    for (int i = 0; i < width_; ++i) {
      double sum = upstream.entropy * static_cast<double>(rows);
      for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t at = row * width_ + i;
        head_gradient[at] = upstream.log_probability[row] * scores_[at] * inverse_std_[i];
        sum += upstream.log_probability[row] * (scores_[at] * scores_[at] - 1);
      }
      log_std_gradient[i] = static_cast<float>(sum);
    }
  }

 private:
  int width_;
  std::vector<float> inverse_std_;
  std::vector<float> scores_;  // z
};

}  // namespace

std::unique_ptr<Distribution> make_gaussian(int width) {
  return std::make_unique<Gaussian>(width);
}

}  // namespace hone
