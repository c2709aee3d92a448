#pragma once

// A loss is a pure function of what networks predict and of other data. It returns terms, of which
// `value` is the one to minimise. All of them are tensors, and stay on the device.
//
// An agent calls it as a `Loss`, which adds the gradient for the predictions. That is either the
// definition under autograd or its fused twin, as chosen once in fused/twins.cpp.

#include <functional>

#include "agents/tensor/autograd.hpp"

namespace hone {

template <class Terms, class Predictions>
struct WithGradient : Terms {
  // Of `value`, in the shape of the predictions.
  Predictions gradient;
};

// The result is valid until the next call.
template <class Predictions, class Data, class Terms>
using Loss =
    std::function<const WithGradient<Terms, Predictions>&(const Predictions&, const Data&)>;

// A definition with its settings, as a `Loss`. Predictions are `Heads`, or a struct that lists its
// tensors with `flatten` and is put together from such a list by `unflatten`.
template <class Predictions, class Data, class Terms, class Settings>
class UnderAutograd {
 public:
  using Definition = Terms (*)(const Predictions&, const Data&, const Settings&);

  UnderAutograd(Definition definition, Settings settings)
      : definition_(definition), settings_(std::move(settings)) {}

  const WithGradient<Terms, Predictions>& operator()(const Predictions& predictions,
                                                     const Data& data) {
    const Heads leaves = leaves_of(flatten(predictions));
    const Terms terms = definition_(unflatten(leaves), data, settings_);
    gradients_ = differentiate({terms.value}, leaves);
    for (Tensor& gradient : gradients_) {  // for a fused network to read
      gradient = gradient.defined() ? gradient.contiguous() : gradient;
    }
    result_ = {terms, unflatten(gradients_)};
    return result_;
  }

 private:
  static constexpr bool is_list = std::is_same_v<Predictions, Heads>;

  static Heads flatten(const Predictions& predictions) {
    if constexpr (is_list) {
      return predictions;
    } else {
      return predictions.flatten();
    }
  }
  static Predictions unflatten(const Heads& tensors) {
    if constexpr (is_list) {
      return tensors;
    } else {
      return Predictions::unflatten(tensors);
    }
  }

  Definition definition_;
  Settings settings_;
  Heads gradients_;
  WithGradient<Terms, Predictions> result_;
};

}  // namespace hone
