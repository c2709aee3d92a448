#include <cmath>
#include <numeric>

#include "agents/distributions/box.hpp"
#include "agents/kernels/flat_kernels.hpp"
#include "agents/losses/fused/scratch.hpp"
#include "agents/losses/fused/twins.hpp"
#include "core/base/rows.hpp"

namespace hone::fused {
namespace {

class SquashTwin final : public Squash {
 public:
  const SquashedSample& forward(const Heads& heads, const Tensor& noise) override {
    const std::span<float> actions = shape_like(sample_.actions, heads[0]);
    if (noise.defined()) {
      forward_gaussian(heads, noise, actions);
    } else {
      kernels::copy(actions, elements(heads[0]).data());
      kernels::finish(actions, kernels::Finish::tanh);
    }
    return sample_;
  }

  // With a = tanh u: da / du = 1 - a², d log p / du = 2a, and log p has a further term -log std.
  const Heads& backward(const SquashedSample& gradient) override {
    const bool is_gaussian = sample_.log_probabilities.defined();
    gradients_.resize(is_gaussian ? 2 : 1);
    const std::span<float> for_mean = shape_like(gradients_.front(), sample_.actions);
    const std::span<float> for_log_std = shape_like(gradients_.back(), sample_.actions);
    const std::span<const float> actions = elements(sample_.actions);
    const std::span<const float> upstream = elements(gradient.actions);
    const std::span<const float> weights = elements_if_defined(gradient.log_probabilities);
    const std::size_t width = sample_.actions.size(1);
    const auto propagate = [&](std::size_t first, std::size_t last) {
      for (std::size_t row = first, i = first * width; row < last; ++row) {
        const float weight = is_gaussian ? weights[row] : 0;
        for (; i < (row + 1) * width; ++i) {
          for_mean[i] = upstream[i] * (1 - actions[i] * actions[i]) + 2 * weight * actions[i];
          if (is_gaussian) {
            for_log_std[i] = clamped_[i] != 0 ? 0 : for_mean[i] * offsets_[i] - weight;
          }
        }
      }
    };
    for_each_range(actions.size() / width, 2 * static_cast<double>(width), propagate);
    return gradients_;
  }

 private:
  void forward_gaussian(const Heads& heads, const Tensor& noise, std::span<float> actions) {
    require_shape(noise.sizes() == heads[0].sizes(), "noise");
    if (!sample_.log_probabilities.defined()) {
      sample_.log_probabilities = host_matrix(0, 1);
    }
    set_rows(sample_.log_probabilities, noise.size(0));
    const std::size_t width = noise.size(1);
    offsets_.resize(actions.size());
    clamped_.resize(actions.size());
    log_terms_.resize(actions.size());
    const std::span<float> log_probabilities = elements(sample_.log_probabilities);
    const auto sample_rows = [&](std::size_t first, std::size_t last) {
      sample(heads, elements(noise), first * width, last * width);
      for (std::size_t row = first; row < last; ++row) {
        const std::span<const float> terms = row_of(log_terms_, row, width);
        log_probabilities[row] = -std::accumulate(terms.begin(), terms.end(), 0.0F);
      }
    };
    for_each_range(log_probabilities.size(), 5 * static_cast<double>(width), sample_rows);
  }

  // With s = exp(-2|u|): log(1 - tanh² u) = 2 (log 2 - |u| - log(1 + s)), which stays exact where
  // tanh rounds to 1.
  void sample(const Heads& heads, std::span<const float> z, std::size_t first, std::size_t last) {
    const std::span<const float> means = elements(heads[0]);
    const std::span<const float> log_stds = elements(heads[1]);
    const std::span<float> actions = elements(sample_.actions);
    const auto part = [=](std::span<float> all) { return all.subspan(first, last - first); };
    const auto bounded = [](float x) {
      return std::min(std::max(x, lowest_log_std), highest_log_std);
    };
    std::transform(&log_stds[first], log_stds.data() + last, &offsets_[first], bounded);
    kernels::exp(part(offsets_));
    for (std::size_t i = first; i < last; ++i) {
      offsets_[i] *= z[i];
      actions[i] = means[i] + offsets_[i];
      log_terms_[i] = -2 * std::abs(actions[i]);
    }
    kernels::exp(part(log_terms_));
    std::ranges::for_each(part(log_terms_), [](float& s) { s += 1; });
    kernels::log(part(log_terms_));
    for (std::size_t i = first; i < last; ++i) {
      const float log_std = bounded(log_stds[i]);
      const float log_slope =
          2 * (std::numbers::ln2_v<float> - std::abs(actions[i]) - log_terms_[i]);
      log_terms_[i] = z[i] * z[i] / 2 + log_std + log_root_two_pi + log_slope;
      clamped_[i] = log_std != log_stds[i] ? 1 : 0;
    }
    kernels::finish(part(actions), kernels::Finish::tanh);
  }

  SquashedSample sample_;
  Heads gradients_;
  // Each sample's distance from its mean, and whether its log standard deviation was clamped.
  std::vector<float> offsets_;
  std::vector<std::uint8_t> clamped_;
  // What each takes from its row's log-probability.
  std::vector<float> log_terms_;
};

}  // namespace

std::unique_ptr<Squash> squash() {
  return std::make_unique<SquashTwin>();
}

}  // namespace hone::fused
