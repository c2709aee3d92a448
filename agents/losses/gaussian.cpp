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
  explicit Gaussian(int width) : width_(width) {}

  int head_width() const override { return width_; }

  float sample(std::span<const float> head, std::span<const float> log_std, Mask /*mask*/, Rng& rng,
               std::span<float> action) override {
    std::ranges::generate(action, [&] { return static_cast<float>(rng.normal()); });
    return place_gaussian(head, log_std, action);
  }

  Likelihood evaluate(const Decisions& decisions) const override {
    const Tensor z = (decisions.actions - decisions.head) / decisions.log_std.exp();
    const Tensor log_scale = (decisions.log_std + log_root_two_pi).sum(-1, true);
    const Tensor log_probability = -0.5 * z.square().sum(1, true) - log_scale;
    return {log_probability, (log_scale + 0.5 * width_).expand_as(log_probability)};
  }

  double forward(const Decisions& decisions, std::span<float> log_probabilities) override {
    const std::span<const float> means = elements(decisions.head);
    const std::span<const float> actions = elements(decisions.actions);
    const std::span<const float> log_std = elements(decisions.log_std);
    const std::size_t spreads = log_std.size() / width_;
    stride_ = spreads > 1 ? width_ : 0;
    inverse_std_.resize(log_std.size());
    scores_.resize(means.size());
    double log_scales = 0;
    for (std::size_t row = 0; row < spreads; ++row) {
      float log_scale = 0;
      for (std::size_t at = row * width_; at < (row + 1) * width_; ++at) {
        inverse_std_[at] = std::exp(-log_std[at]);
        log_scale += log_std[at] + log_root_two_pi;
      }
      log_probabilities[row] = -log_scale;
      log_scales += log_scale;
    }
    std::ranges::fill(log_probabilities.subspan(spreads), log_probabilities[0]);
    for (int i = 0; i < width_; ++i) {
      for (std::size_t row = 0; row < log_probabilities.size(); ++row) {
        const std::size_t at = row * width_ + i;
        scores_[at] = (actions[at] - means[at]) * inverse_std_[row * stride_ + i];
        log_probabilities[row] -= scores_[at] * scores_[at] / 2;
      }
    }
    return log_scales / static_cast<double>(spreads) + 0.5 * width_;
  }

  // d log p / d mean = z / std, d log p / d log std = z² - 1, and dH / d log std = 1.
  void backward(const Decisions& /*decisions*/, const LikelihoodGradient& upstream,
                std::span<float> head_gradient, std::span<float> log_std_gradient) override {
    const std::size_t rows = upstream.log_probability.size();
    for (int i = 0; i < width_; ++i) {
      double sum = upstream.entropy * static_cast<double>(rows);
      for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t at = row * width_ + i;
        head_gradient[at] =
            upstream.log_probability[row] * scores_[at] * inverse_std_[row * stride_ + i];
        const float slope = upstream.log_probability[row] * (scores_[at] * scores_[at] - 1);
        log_std_gradient[row * stride_ + i] = slope + upstream.entropy;
        sum += slope;
      }
      log_std_gradient[i] = stride_ == 0 ? static_cast<float>(sum) : log_std_gradient[i];
    }
  }

 private:
  int width_;
  std::size_t stride_ = 0;  // from one row's spread to the next
  std::vector<float> inverse_std_;
  std::vector<float> scores_;  // z
};

}  // namespace

float place_gaussian(std::span<const float> means, std::span<const float> log_std,
                     std::span<float> scores) {
  float log_probability = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    log_probability -= scores[i] * scores[i] / 2 + log_std[i] + log_root_two_pi;
    scores[i] = means[i] + std::exp(log_std[i]) * scores[i];
    if (!std::isfinite(scores[i])) {
      throw NumericError("the policy's action is NaN or infinite");
    }
  }
  return log_probability;
}

std::unique_ptr<Distribution> make_gaussian(int width) {
  return std::make_unique<Gaussian>(width);
}

}  // namespace hone
