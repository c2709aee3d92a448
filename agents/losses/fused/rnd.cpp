#include "agents/losses/fused/scratch.hpp"
#include "agents/losses/fused/twins.hpp"

namespace hone::fused {

RndLoss rnd_loss() {
  return [result = WithGradient<RndTerms, Heads>()](const Heads& predicted,
                                                    const Tensor& target) mutable -> const auto& {
    require_shape(predicted[0].sizes() == target.sizes(), "features");
    shape_like(result.gradient, predicted);
    const auto count = static_cast<double>(target.numel());
    const auto factor = static_cast<float>(2 / count);
    const std::span<const float> ours = elements(predicted[0]);
    const std::span<const float> theirs = elements(target);
    const std::span<float> gradient = elements(result.gradient[0]);
    double squares = 0;
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const float error = ours[i] - theirs[i];
      squares += error * error;
      gradient[i] = error * factor;
    }
    write_scalar(result.value, squares / count);
    return result;
  };
}

}  // namespace hone::fused
