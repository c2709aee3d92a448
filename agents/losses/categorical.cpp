// One softmax per choice, side by side in one head. The choices are independent.

#include <ATen/TensorOperators.h>

#include <numeric>

#include "agents/losses/distribution.hpp"

namespace hone {
namespace {

class Categorical final : public Distribution {
 public:
  explicit Categorical(std::vector<int> counts)
      : counts_(std::move(counts)), width_(std::reduce(counts_.begin(), counts_.end())) {
    make_room(1);
  }

  int head_width() const override { return width_; }

  float sample(std::span<const float> head, std::span<const float> /*log_std*/, Mask mask, Rng& rng,
               std::span<float> action) override {
    float log_probability = 0;
    for_each_choice(1, [&](int /*row*/, int choice, int first, int count) {
      apply_softmax(head, mask, first, count);
      const int option = sample_option(std::span(probabilities_).subspan(first, count), rng);
      action[choice] = static_cast<float>(option);
      log_probability += log_probabilities_[first + option];
    });
    return log_probability;
  }

  Likelihood evaluate(const Decisions& decisions) const override {
    Tensor logits = decisions.head;
    if (decisions.masks.defined()) {
      logits = logits.masked_fill(decisions.masks == 0, illegal_log_probability);
    }
    const Tensor options = decisions.actions.to(at::kLong);
    Likelihood total;
    for_each_choice(1, [&](int /*row*/, int choice, int first, int count) {
      const Tensor log_p = logits.narrow(1, first, count).log_softmax(1);
      const Tensor taken = log_p.gather(1, options.narrow(1, choice, 1));
      const Tensor entropy = -(log_p.exp() * log_p).sum(1, true);
      total.log_probability = choice == 0 ? taken : total.log_probability + taken;
      total.entropy = choice == 0 ? entropy : total.entropy + entropy;
    });
    return total;
  }

  double forward(const Decisions& decisions, std::span<float> log_probabilities) override {
    const auto rows = static_cast<int>(decisions.head.size(0));
    make_room(rows);
    const std::span<const float> logits = elements(decisions.head);
    const std::span<const float> actions = elements(decisions.actions);
    const Mask masks = mask_rows(decisions.masks);
    std::ranges::fill(log_probabilities, 0.0F);
    double entropy_sum = 0;
    for_each_choice(rows, [&](int row, int choice, int first, int count) {
      apply_softmax(logits, masks, first, count);
      log_probabilities[row] += log_probabilities_[first + static_cast<int>(actions[choice])];
      float entropy = 0;
      for (int i = first; i < first + count; ++i) {
        entropy -= probabilities_[i] * log_probabilities_[i];
      }
      entropies_[choice] = entropy;
      entropy_sum += entropy;
    });
    return entropy_sum / rows;
  }

  // For a logit z: d log p(a) / dz = [z is a's] - p, and dH / dz = -p (log p + H).
  void backward(const Decisions& decisions, const LikelihoodGradient& upstream,
                std::span<float> head_gradient, std::span<float> /*log_std_gradient*/) override {
    const std::span<const float> actions = elements(decisions.actions);
    const auto rows = static_cast<int>(decisions.head.size(0));
    for_each_choice(rows, [&](int row, int choice, int first, int count) {
      const float weight = upstream.log_probability[row];
      for (int i = first; i < first + count; ++i) {
        const float surprise = log_probabilities_[i] + entropies_[choice];
        head_gradient[i] = -probabilities_[i] * (weight + upstream.entropy * surprise);
      }
      head_gradient[first + static_cast<int>(actions[choice])] += weight;
    });
  }

 private:
  // `choice` indexes the actions and `first` the logits, both counted on across rows.
  template <class Body>
  void for_each_choice(int rows, Body body) const {
    int choice = 0;
    int first = 0;
    for (int row = 0; row < rows; ++row) {
      for (const int count : counts_) {
        body(row, choice++, first, count);
        first += count;
      }
    }
  }

  void apply_softmax(std::span<const float> logits, Mask masks, int first, int count) {
    softmax(logits.subspan(first, count), part_of(masks, first, count),
            std::span(probabilities_).subspan(first, count),
            std::span(log_probabilities_).subspan(first, count));
  }

  void make_room(std::size_t rows) {
    probabilities_.resize(rows * width_);
    log_probabilities_.resize(rows * width_);
    entropies_.resize(rows * counts_.size());
  }

  std::vector<int> counts_;
  int width_;
  std::vector<float> probabilities_;
  std::vector<float> log_probabilities_;
  std::vector<float> entropies_;
};

}  // namespace

std::unique_ptr<Distribution> make_categorical(std::vector<int> counts) {
  return std::make_unique<Categorical>(std::move(counts));
}

}  // namespace hone
