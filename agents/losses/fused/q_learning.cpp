#include "agents/distributions/categorical.hpp"
#include "agents/losses/fused/distributional.hpp"
#include "agents/losses/fused/scratch.hpp"
#include "agents/losses/fused/twins.hpp"
#include "core/base/rows.hpp"

namespace hone::fused {
namespace {

class QLearningTwin {
 public:
  explicit QLearningTwin(const QLearningSettings& settings) : settings_(settings) {}

  const auto& operator()(const Heads& q, const QLearningData& data) {
    const Batch& batch = data.batch;
    shape_like(result_.gradient, q);
    errors_.resize(batch.size());
    while (std::ssize(scratch_) < thread_slots()) {
      scratch_.push_back({{settings_.returns, settings_.kappa},
                          std::vector<float>(q[0].size(1) / settings_.returns.atoms)});
    }
    double loss_sum = 0;
    double q_sum = 0;
    for (std::size_t head = 0; head < q.size(); ++head) {
      require_shape(q[head].size(0) == batch.size() &&
                        data.next_q[head].sizes() == q[head].sizes() &&
                        data.selector[head].sizes() == q[head].sizes(),
                    "action values");
      const auto [losses, qs] = Blocks(batch.size(), is_scalar() ? 256 : 4)
                                    .sum(row_nanoseconds(q[head]), [&](auto first, auto last) {
                                      return add_rows(q, data, head, first, last);
                                    });
      loss_sum += losses;
      q_sum += qs;
      if (batch.weights.defined()) {
        average_errors(result_.errors, errors_, static_cast<int>(head) + 1);
      }
    }
    write_scalar(result_.value, loss_sum / batch.size());
    write_scalar(result_.mean_q, q_sum / batch.size() / static_cast<double>(q.size()));
    return result_;
  }

 private:
  // The atoms of the action that was taken and of the one that follows, and what goes with them.
  struct Transition {
    std::span<const float> q;
    std::span<const float> next_q;
    float reward = 0;
    float discount = 0;
    float weight = 0;
    std::span<float> gradient;
  };

  // One for each thread.
  struct Scratch {
    DistributionalLoss distributional;
    std::vector<float> means;
  };

  double row_nanoseconds(const Tensor& q) const {
    const double atoms = settings_.returns.atoms;
    const bool has_pairs = settings_.returns.kind == ReturnDistribution::Kind::quantile;
    return 10 + 3 * static_cast<double>(q.size(1)) + atoms * (has_pairs ? atoms : 20);
  }

  // Returns the sums of the rows' losses and of their values.
  std::array<double, 2> add_rows(const Heads& q, const QLearningData& data, std::size_t head,
                                 std::size_t first, std::size_t last) {
    const Batch& batch = data.batch;
    const int atoms = settings_.returns.atoms;
    const std::size_t options = q[head].size(1) / atoms;
    const std::span<const float> predicted = elements(q[head]);
    const std::span<const float> next_q = elements(data.next_q[head]);
    const std::span<const float> selector = elements(data.selector[head]);
    const std::span<const float> actions = elements(batch.actions);
    const std::span<const float> rewards = elements(batch.rewards);
    const std::span<const float> discounts = elements(batch.discounts);
    const std::span<const float> weights = elements_if_defined(row_weights(batch));
    const Mask masks = elements_if_defined<std::uint8_t>(batch.next_masks);
    const std::span<float> gradient = elements(result_.gradient[head]);
    std::ranges::fill(gradient.subspan(first * options * atoms, (last - first) * options * atoms),
                      0.0F);
    const float share = 1 / static_cast<float>(batch.size());
    std::array<double, 2> sums{};
    for (std::size_t row = first; row < last; ++row) {
      const std::size_t best = row * options + select(row_of(selector, row, options * atoms),
                                                      part_of(masks, row * options, options));
      const std::size_t taken = row * options + static_cast<int>(actions[row]);
      const float weight = weights.empty() ? 1 : weights[row * q.size() + head];
      const Transition transition{row_of(predicted, taken, atoms),
                                  row_of(next_q, best, atoms),
                                  rewards[row],
                                  discounts[row],
                                  share * weight,
                                  row_of(gradient, taken, atoms)};
      sums[0] += weight * (is_scalar() ? scalar_loss(transition, errors_[row])
                                       : distribution_loss(transition, errors_[row]));
      sums[1] += mean_of(transition.q);
    }
    return sums;
  }

  bool is_scalar() const { return settings_.returns.kind == ReturnDistribution::Kind::mean; }

  int select(std::span<const float> outputs, Mask legal) {
    if (is_scalar()) {
      return best_option(outputs, legal);
    }
    std::vector<float>& means = scratch_[thread_slot()].means;
    means.assign(outputs.size() / settings_.returns.atoms, 0);
    settings_.returns.add_expectations(outputs, means);
    return best_option(means, legal);
  }

  float mean_of(std::span<const float> atoms) const {
    float mean = is_scalar() ? atoms[0] : 0;
    if (!is_scalar()) {
      settings_.returns.add_expectations(atoms, {&mean, 1});
    }
    return mean;
  }

  float scalar_loss(const Transition& step, float& error) const {
    const bool is_huber = settings_.kind == TdLossKind::huber;
    error = step.q[0] - (step.reward + step.discount * step.next_q[0]);
    const float slope = is_huber ? std::clamp(error, -1.0F, 1.0F) : 2 * error;
    step.gradient[0] = step.weight * slope;
    return is_huber ? slope * (error - slope / 2) : error * error;
  }

  float distribution_loss(const Transition& step, float& error) {
    error = scratch_[thread_slot()].distributional(step.q, step.next_q, step.reward, step.discount,
                                                   step.weight, step.gradient);
    return error;
  }

  QLearningSettings settings_;
  std::vector<Scratch> scratch_;
  WithGradient<TdTerms, Heads> result_;
  std::vector<float> errors_;
};

}  // namespace

QLearningLoss q_learning_loss(const QLearningSettings& settings) {
  return QLearningTwin(settings);
}

}  // namespace hone::fused
