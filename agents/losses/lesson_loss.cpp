#include "agents/losses/lesson_loss.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/softplus.h>

#include <cmath>

#include "agents/losses/choices.hpp"
#include "agents/nn/autograd.hpp"
#include "core/rows.hpp"

namespace hone {

LessonLoss::LessonLoss(int moves, double vf_coef, const Engine& engine)
    : vf_coef_(vf_coef),
      engine_(engine),
      result_{0, 0, {host_matrix(0, moves), host_matrix(0, 1)}},
      log_probabilities_(moves) {}

const LessonLoss::Result& LessonLoss::operator()(const Heads& heads, const Lessons& lessons) {
  TORCH_CHECK(
      heads[0].sizes() == lessons.policies.sizes() && heads[1].sizes() == lessons.values.sizes(),
      "heads of the wrong shape");
  if (engine_.fused()) {
    by_hand(heads, lessons);
  } else {
    by_autograd(heads, lessons);
  }
  return result_;
}

void LessonLoss::by_autograd(const Heads& heads, const Lessons& lessons) {
  const auto moved = [this](const Tensor& tensor) { return to_device(tensor, engine_.device); };
  const Heads leaves{leaf(heads[0]), leaf(heads[1])};
  const Tensor log_p =
      leaves[0].masked_fill(moved(lessons.masks) == 0, illegal_log_probability).log_softmax(1);
  const Tensor policy = -(moved(lessons.policies) * log_p).sum(1).mean();
  const Tensor value =
      (at::softplus(2 * leaves[1]) - (1 + moved(lessons.values)) * leaves[1]).mean();
  const std::array figures = numbers_of<2>({policy, value});
  result_ = {figures[0], figures[1], differentiate({policy + vf_coef_ * value}, leaves)};
}

// The gradients are the probability less its target, and the tanh less its target.
void LessonLoss::by_hand(const Heads& heads, const Lessons& lessons) {
  const std::int64_t rows = heads[0].size(0);
  const std::size_t width = log_probabilities_.size();
  const float share = 1 / static_cast<float>(rows);
  for (Tensor& gradient : result_.gradient) {
    set_rows(gradient, rows);
  }
  result_.policy = result_.value = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::span<float> gradient = row_of(elements(result_.gradient[0]), row, width);
    const std::span<const float> wanted = row_of(elements(lessons.policies), row, width);
    softmax(row_of(elements(heads[0]), row, width),
            row_of(elements<std::uint8_t>(lessons.masks), row, width), gradient,
            log_probabilities_);
    for (std::size_t move = 0; move < width; ++move) {
      result_.policy -= share * wanted[move] * log_probabilities_[move];
      gradient[move] = share * (gradient[move] - wanted[move]);
    }
    const float raw = elements(heads[1])[row];
    const float target = elements(lessons.values)[row];
    result_.value +=
        share * (std::abs(raw) + std::log1p(std::exp(-2 * std::abs(raw))) - target * raw);
    elements(result_.gradient[1])[row] =
        share * static_cast<float>(vf_coef_) * (std::tanh(raw) - target);
  }
}

}  // namespace hone
