#include "agents/losses/td_terms.hpp"

namespace hone {

void TdSum::add(const Tensor& loss, const Tensor& predictions, const Tensor& errors) {
  const auto add_to = [](Tensor& sum, const Tensor& part) {
    sum = sum.defined() ? sum.add(part) : part;
  };
  add_to(sums_.value, loss);
  add_to(sums_.mean_q, predictions.mean());
  if (errors.defined()) {
    add_to(sums_.errors, errors.abs());
  }
  ++count_;
}

TdTerms TdSum::terms() const {
  const auto mean = [this](const Tensor& sum) {
    return sum.defined() && count_ > 1 ? sum.div(count_) : sum;
  };
  return {sums_.value, mean(sums_.mean_q), mean(sums_.errors)};
}

}  // namespace hone
