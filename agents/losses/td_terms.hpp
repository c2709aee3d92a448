#pragma once

#include "agents/losses/loss.hpp"

namespace hone {

// The terms of a loss on temporal-difference errors.
struct TdTerms {
  Tensor value;
  // The mean of the predictions that were compared with targets.
  Tensor mean_q;
  // A column with the size of each row's error, averaged over the heads or the critics. Undefined
  // unless the batch was drawn by priority.
  Tensor errors;
};

// Gathers those terms over several heads.
class TdSum {
 public:
  // `errors` may be undefined.
  void add(const Tensor& loss, const Tensor& predictions, const Tensor& errors);
  TdTerms terms() const;

 private:
  TdTerms sums_;
  int count_ = 0;
};

}  // namespace hone
