#include "agents/nn/pop_art.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "core/statistics.hpp"

namespace hone {

void PopArtSettings::declare(Settings& settings) {
  settings.add("norm_return", norm_return, "Critics learn standardised returns (Pop-Art)");
  settings.add("return_rate", return_rate, "Share of each minibatch in the returns' statistics")
      .above(0)
      .at_most(1)
      .only_if([this] { return norm_return; }, "norm_return=true");
  settings.add("clip_return", clip_return, "Bound on a standardised return")
      .above(0)
      .only_if([this] { return norm_return; }, "norm_return=true");
}

PopArt::PopArt(const PopArtSettings& settings, Trainable& critics)
    : settings_(settings), critics_(critics), normalized_(host_matrix(0, 1)) {
  for (const NetworkSpec& spec : critics.specs) {
    const LayerSpec head = spec.layers().back();
    weights_.push_back(critics.parameters.layout().at(head.weight()));
    biases_.push_back(critics.parameters.layout().at(head.bias()));
  }
}

void PopArt::assume(ValueScale units) {
  units_ = units;
  if (!settings_.norm_return) {
    change_units({});
  } else if (units.scale != 1) {
    batches_ = std::llround(1 / settings_.return_rate);  // as settled as statistics get
  }
}

Tensor PopArt::normalize(const Tensor& targets) {
  if (!settings_.norm_return) {
    return targets;
  }
  const Tensor host = to_host(targets);
  const auto [mean, variance] = critics_.parameters.engine().team->pool(moments_of(elements(host)));
  if (!std::isfinite(variance)) {
    throw NumericError("a target for the critics is NaN or infinite");
  }
  // A plain average at first, so that the starting guess leaves no trace.
  const double rate = std::max(settings_.return_rate, 1 / static_cast<double>(++batches_));
  const double gap = mean - units_.shift;
  const double spread =
      std::lerp(units_.scale * units_.scale, variance, rate) + rate * (1 - rate) * gap * gap;
  constexpr double least_scale = 1e-2;
  change_units({std::max(std::sqrt(spread), least_scale), units_.shift + rate * gap});

  const double bound = settings_.clip_return;
  if (!critics_.parameters.engine().fused()) {
    normalized_ = targets.sub(units_.shift).div_(units_.scale).clamp_(-bound, bound);
    return normalized_;
  }
  set_rows(normalized_, targets.size(0));
  std::ranges::transform(elements(targets), elements(normalized_).begin(), [&](float target) {
    return static_cast<float>(std::clamp((target - units_.shift) / units_.scale, -bound, bound));
  });
  return normalized_;
}

void PopArt::change_units(ValueScale units) {
  const double factor = units_.scale / units.scale;
  const double offset = (units_.shift - units.shift) / units.scale;
  const auto remap = [factor](Parameters& parameters, const ParameterLayout::Entry& entry,
                              double add) {
    if (!parameters.engine().fused()) {
      parameters.modify(entry.name).mul_(factor).add_(add);
      return;
    }
    for (float& value : elements(parameters.modify()).subspan(entry.offset, entry.size)) {
      value = static_cast<float>(factor * value + add);
    }
  };
  for (Parameters* parameters : {&critics_.parameters, &critics_.target_parameters}) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      remap(*parameters, weights_[i], 0);
      remap(*parameters, biases_[i], offset);
    }
  }
  units_ = units;
}

void PopArt::archive(const Archive& archive) {
  archive.value("scale", units_.scale);
  archive.value("shift", units_.shift);
  archive.require(std::isfinite(units_.scale + units_.shift) && units_.scale > 0, "scale");
  archive.counter("batches", batches_);
}

}  // namespace hone
