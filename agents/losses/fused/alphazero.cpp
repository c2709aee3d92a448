#include <cmath>

#include "agents/distributions/categorical.hpp"
#include "agents/losses/fused/scratch.hpp"
#include "agents/losses/fused/twins.hpp"
#include "core/base/rows.hpp"

namespace hone::fused {
namespace {

// The gradients are the probability less its target, and the tanh less its target.
class AlphaZeroTwin {
 public:
  explicit AlphaZeroTwin(const AlphaZeroLossSettings& settings) : vf_coef_(settings.vf_coef) {}

  const auto& operator()(const Heads& heads, const SelfPlayTargets& targets) {
    require_shape(
        heads[0].sizes() == targets.policies.sizes() && heads[1].sizes() == targets.values.sizes(),
        "heads");
    shape_like(result_.gradient, heads);
    log_probabilities_.resize(heads[0].numel());
    const auto [policy_loss, value_loss] =
        Blocks(heads[0].size(0))
            .sum(100 + 10 * static_cast<double>(heads[0].size(1)),
                 [&](auto first, auto last) { return add_rows(heads, targets, first, last); });
    write_scalar(result_.policy_loss, policy_loss);
    write_scalar(result_.value_loss, value_loss);
    write_scalar(result_.value, policy_loss + vf_coef_ * value_loss);
    return result_;
  }

 private:
  // Returns these rows' shares of the policy loss and of the value loss.
  std::array<double, 2> add_rows(const Heads& heads, const SelfPlayTargets& targets,
                                 std::int64_t first, std::int64_t last) {
    const std::size_t width = heads[0].size(1);
    const float share = 1 / static_cast<float>(heads[0].size(0));
    double policy_loss = 0;
    double value_loss = 0;
    for (std::int64_t row = first; row < last; ++row) {
      const std::span<float> gradient = row_of(elements(result_.gradient[0]), row, width);
      const std::span<const float> wanted = row_of(elements(targets.policies), row, width);
      const std::span<float> log_probabilities = row_of(log_probabilities_, row, width);
      softmax(row_of(elements(heads[0]), row, width),
              row_of(elements<std::uint8_t>(targets.masks), row, width), gradient,
              log_probabilities);
      for (std::size_t move = 0; move < width; ++move) {
        policy_loss -= share * wanted[move] * log_probabilities[move];
        gradient[move] = share * (gradient[move] - wanted[move]);
      }
      const float raw = elements(heads[1])[row];
      const float target = elements(targets.values)[row];
      value_loss +=
          share * (std::abs(raw) + std::log1p(std::exp(-2 * std::abs(raw))) - target * raw);
      elements(result_.gradient[1])[row] =
          share * static_cast<float>(vf_coef_) * (std::tanh(raw) - target);
    }
    return {policy_loss, value_loss};
  }

  double vf_coef_;
  WithGradient<AlphaZeroTerms, Heads> result_;
  std::vector<float> log_probabilities_;
};

}  // namespace

AlphaZeroLoss alphazero_loss(const AlphaZeroLossSettings& settings) {
  return AlphaZeroTwin(settings);
}

}  // namespace hone::fused
