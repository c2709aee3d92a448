// Single passes over flat parameters.

#include <array>

#include "agents/nn/kernels.hpp"
#include "agents/nn/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/update_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, padding>;
using Vec = hn::Vec<Tag>;
constexpr Tag tag;
constexpr std::size_t lanes = hn::MaxLanes(Tag());

HWY_INLINE Vec splat(double number) {
  return hn::Set(tag, static_cast<float>(number));
}

template <OptimizerKind Kind>
void update_as(const UpdateRule& rule, std::span<float> values, float* gradients,
               float* first_moments, float* second_moments) {
  using enum OptimizerKind;
  const Vec scale = splat(rule.gradient_scale);
  const Vec l2 = splat(rule.l2);
  const Vec shrink = splat(rule.shrink);
  const Vec step_size = splat(rule.step_size);
  const Vec keep_first = splat(rule.first_decay);
  const Vec take_first = splat(1 - rule.first_decay);
  const Vec keep_second = splat(rule.second_decay);
  const Vec take_second = splat(Kind == adagrad ? 1 : 1 - rule.second_decay);
  const Vec correction = splat(rule.second_correction);
  const Vec epsilon = splat(rule.epsilon);
  const bool nesterov = rule.nesterov;
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    const Vec value = hn::LoadU(tag, &values[i]);
    const Vec gradient = hn::MulAdd(value, l2, hn::Mul(hn::LoadU(tag, gradients + i), scale));
    Vec first = hn::LoadU(tag, first_moments + i);
    Vec second = hn::Mul(hn::LoadU(tag, second_moments + i), keep_second);
    if constexpr (Kind == adamax) {
      second = hn::Max(second, hn::Add(hn::Abs(gradient), epsilon));
    } else {
      second = hn::MulAdd(hn::Mul(gradient, take_second), gradient, second);
    }
    const Vec divisor = Kind == adamax ? second : hn::MulAdd(hn::Sqrt(second), correction, epsilon);
    Vec direction = gradient;
    if constexpr (Kind == adam || Kind == adamax) {
      first = hn::MulAdd(hn::Sub(gradient, first), take_first, first);
      direction = hn::Div(first, divisor);
    } else if constexpr (Kind == sgd) {
      first = hn::MulAdd(first, keep_first, gradient);
      direction = nesterov ? hn::MulAdd(first, keep_first, gradient) : first;
    } else {
      first = direction = hn::MulAdd(first, keep_first, hn::Div(gradient, divisor));
    }
    hn::StoreU(hn::NegMulAdd(direction, step_size, hn::Mul(value, shrink)), tag, &values[i]);
    hn::StoreU(first, tag, first_moments + i);
    hn::StoreU(second, tag, second_moments + i);
    hn::StoreU(hn::Zero(tag), tag, gradients + i);
  }
}

void update_values(const UpdateRule& rule, std::span<float> values, float* gradients,
                   float* first_moments, float* second_moments) {
  using enum OptimizerKind;
  constexpr std::array by_kind{update_as<adam>,    update_as<adam>,    update_as<adamax>,
                               update_as<rmsprop>, update_as<adagrad>, update_as<sgd>};
  by_kind.at(static_cast<int>(rule.kind))(rule, values, gradients, first_moments, second_moments);
}

// Floats within a block, for speed, and a double across blocks, for accuracy.
double add_squares(std::span<const float> values) {
  constexpr std::size_t block = 512;
  double total = 0;
  for (std::size_t start = 0; start < values.size(); start += block) {
    std::array<Vec, padding / lanes> sums;
    sums.fill(hn::Zero(tag));
    const std::size_t end = std::min(start + block, values.size());
    for (std::size_t i = start; i < end; i += padding) {
      for (std::size_t part = 0; part < sums.size(); ++part) {
        const Vec x = hn::LoadU(tag, &values[i + part * lanes]);
        sums[part] = hn::MulAdd(x, x, sums[part]);
      }
    }
    for (const Vec& sum : sums) {
      total += hn::GetLane(hn::SumOfLanes(tag, sum));
    }
  }
  return total;
}

void blend_values(std::span<float> target, std::span<const float> source, double tau) {
  for (std::size_t i = 0; i < target.size(); i += lanes) {
    const Vec kept = hn::Mul(hn::LoadU(tag, &target[i]), splat(1 - tau));
    hn::StoreU(hn::MulAdd(hn::LoadU(tag, &source[i]), splat(tau), kept), tag, &target[i]);
  }
}

void clamp_values(std::span<float> values, float bound) {
  const Vec limit = hn::Set(tag, bound);
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    const Vec x = hn::LoadU(tag, &values[i]);
    hn::StoreU(hn::IfThenElse(hn::Gt(hn::Abs(x), limit), hn::CopySignToAbs(limit, x), x), tag,
               &values[i]);
  }
}

}  // namespace
}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(update_values);
HWY_EXPORT(add_squares);
HWY_EXPORT(blend_values);
HWY_EXPORT(clamp_values);

void update(const UpdateRule& rule, std::span<float> values, float* gradients, float* first_moments,
            float* second_moments) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(update_values)(rule, values, gradients, first_moments, second_moments);
}

double sum_of_squares(std::span<const float> values) {
  const FlushDenormals flush;
  return HWY_DYNAMIC_DISPATCH(add_squares)(values);
}

void blend(std::span<float> target, std::span<const float> source, double tau) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(blend_values)(target, source, tau);
}

void clamp(std::span<float> values, float bound) {
  HWY_DYNAMIC_DISPATCH(clamp_values)(values, bound);
}

}  // namespace hone::kernels
#endif
