#include "agents/kernels/flat_kernels.hpp"

#include <cmath>
#include <numbers>

#include "agents/kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/kernels/flat_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "agents/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

using IntegerTag = hn::RebindToSigned<Tag>;
constexpr IntegerTag integer_tag;
constexpr int fraction_bits = 23;

// The spans of the next two are multiples of `padding` long.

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
    std::array<Vec, padding / lanes> sums{};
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

void blend_values(std::span<float> target, const float* source, double tau) {
  const Vec keep = splat(1 - tau);
  const Vec take = splat(tau);
  for_each_vector(std::ssize(target), [&](const auto& at) HWY_ATTR {
    at.store(hn::MulAdd(at.load(source), take, hn::Mul(at.load(target.data()), keep)),
             target.data());
  });
}

template <class Function>
HWY_INLINE void transform_values(std::span<float> values, const Function& function) {
  for_each_vector(std::ssize(values), [&](const auto& at) HWY_ATTR {
    at.store(function(at.load(values.data())), values.data());
  });
}

void clamp_values(std::span<float> values, float bound) {
  const Vec limit = hn::Set(tag, bound);
  transform_values(values, [&](Vec x) HWY_ATTR {
    return hn::IfThenElse(hn::Gt(hn::Abs(x), limit), hn::CopySignToAbs(limit, x), x);
  });
}

void add_values(std::span<float> result, const float* a, const float* b) {
  for_each_vector(std::ssize(result), [&](const auto& at) HWY_ATTR {
    at.store(hn::Add(at.load(a), at.load(b)), result.data());
  });
}

void multiply_values(std::span<float> result, const float* a, const float* b, const float* addend) {
  for_each_vector(std::ssize(result), [&](const auto& at) HWY_ATTR {
    at.store(
        hn::MulAdd(at.load(a), at.load(b), addend != nullptr ? at.load(addend) : hn::Zero(tag)),
        result.data());
  });
}

void drain_values(std::span<float> target, float* source, double factor) {
  const Vec scale = splat(factor);
  for_each_vector(std::ssize(target), [&](const auto& at) HWY_ATTR {
    at.store(hn::MulAdd(at.load(source), scale, at.load(target.data())), target.data());
    at.store(hn::Zero(tag), source);
  });
}

void scale_values(std::span<float> result, const std::uint8_t* bytes) {
  std::size_t i = 0;
  for (; i + lanes <= result.size(); i += lanes) {
    const auto whole =
        hn::PromoteTo(integer_tag, hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), bytes + i));
    hn::StoreU(hn::Div(hn::ConvertTo(tag, whole), splat(255)), tag, &result[i]);
  }
  for (; i < result.size(); ++i) {
    result[i] = static_cast<float>(bytes[i]) / 255;
  }
}

void finish_span(std::span<float> values, Finish kind, const float* activations) {
  finish_values(kind, values.data(), std::ssize(values), activations);
}

// log 2 in two parts, of which the first has few enough bits to be multiplied exactly.
constexpr double log_two_high = 355.0 / 512;
constexpr double log_two_low = std::numbers::ln2 - log_two_high;

// exp x = 2^n exp r with |r| ≤ log 2 / 2, and exp r from its Taylor series.
void exp_values(std::span<float> values) {
  transform_values(values, [](Vec x) HWY_ATTR {
    const Vec n = hn::Round(hn::Mul(x, splat(std::numbers::log2e)));
    const Vec r = hn::NegMulAdd(n, splat(log_two_low), hn::NegMulAdd(n, splat(log_two_high), x));
    const Vec series =
        polynomial(r, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1);
    const Vec bounded = hn::IfThenElseZero(hn::Lt(hn::Abs(n), splat(128)), n);
    const auto exponent = hn::ConvertTo(integer_tag, hn::Add(bounded, splat(127)));
    const Vec power = hn::BitCast(tag, hn::ShiftLeft<fraction_bits>(exponent));
    return hn::IfThenElse(hn::Gt(n, splat(127)), splat(INFINITY),
                          hn::IfThenZeroElse(hn::Lt(n, splat(-126)), hn::Mul(series, power)));
  });
}

// x = 2^n m with m between the roots of 1/2 and 2, and log m = 2 atanh((m - 1) / (m + 1)) from its
// Taylor series.
void log_values(std::span<float> values) {
  transform_values(values, [](Vec x) HWY_ATTR {
    const auto bits = hn::BitCast(integer_tag, hn::Abs(x));
    const auto root = hn::BitCast(integer_tag, splat(std::numbers::sqrt2 / 2));
    const auto exponent = hn::ShiftRight<fraction_bits>(hn::Sub(bits, root));
    const Vec m = hn::BitCast(tag, hn::Sub(bits, hn::ShiftLeft<fraction_bits>(exponent)));
    const Vec s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
    const Vec n = hn::ConvertTo(tag, exponent);
    const Vec series = polynomial(hn::Mul(s, s), 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2);
    const Vec result =
        hn::MulAdd(n, splat(log_two_high), hn::MulAdd(n, splat(log_two_low), hn::Mul(s, series)));
    return hn::IfThenElse(hn::Lt(x, splat(INFINITY)), result, x);
  });
}

}  // namespace
}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {
namespace {

// Calls `body(part, first)` for parts of `values` that start at its element `first`.
template <class Body>
void for_each_part(std::span<float> values, double nanoseconds, const Body& body) {
  for_each_range(
      values.size(), nanoseconds,
      [&](std::size_t first, std::size_t last) {
        const FlushDenormals flush;
        body(values.subspan(first, last - first), first);
      },
      padding);
}

const float* offset_unless_null(const float* values, std::size_t offset) {
  return values != nullptr ? values + offset : nullptr;
}

}  // namespace

HWY_EXPORT(update_values);
HWY_EXPORT(add_squares);
HWY_EXPORT(blend_values);
HWY_EXPORT(clamp_values);
HWY_EXPORT(add_values);
HWY_EXPORT(multiply_values);
HWY_EXPORT(drain_values);
HWY_EXPORT(scale_values);
HWY_EXPORT(finish_span);
HWY_EXPORT(exp_values);
HWY_EXPORT(log_values);

void update(const UpdateRule& rule, std::span<float> values, float* gradients, float* first_moments,
            float* second_moments) {
  for_each_part(values, 4 * pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
    HWY_DYNAMIC_DISPATCH(update_values)
    (rule, part, gradients + first, first_moments + first, second_moments + first);
  });
}

double sum_of_squares(std::span<const float> values) {
  return Blocks(std::ssize(values), 8192).sum(pass_nanoseconds, [&](auto first, auto last) {
    const FlushDenormals flush;
    return std::array{HWY_DYNAMIC_DISPATCH(add_squares)(values.subspan(first, last - first))};
  })[0];
}

void blend(std::span<float> target, const float* source, double tau) {
  for_each_part(target, 2 * pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
    HWY_DYNAMIC_DISPATCH(blend_values)(part, source + first, tau);
  });
}

void clamp(std::span<float> values, float bound) {
  for_each_part(values, pass_nanoseconds, [&](std::span<float> part, std::size_t /*first*/) {
    HWY_DYNAMIC_DISPATCH(clamp_values)(part, bound);
  });
}

void add(std::span<float> result, const float* a, const float* b) {
  for_each_part(result, 2 * pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
    HWY_DYNAMIC_DISPATCH(add_values)(part, a + first, b + first);
  });
}

void multiply_each(std::span<float> result, const float* a, const float* b, const float* addend) {
  for_each_part(result, 2 * pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
    HWY_DYNAMIC_DISPATCH(multiply_values)
    (part, a + first, b + first, offset_unless_null(addend, first));
  });
}

void drain(std::span<float> target, float* source, double factor) {
  for_each_part(target, 2 * pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
    HWY_DYNAMIC_DISPATCH(drain_values)(part, source + first, factor);
  });
}

void copy(std::span<float> result, const float* source) {
  for_each_range(
      result.size(), pass_nanoseconds,
      [&](std::size_t first, std::size_t last) {
        std::copy(source + first, source + last, result.data() + first);
      },
      padding);
}

void scale_bytes(std::span<float> result, const std::uint8_t* bytes) {
  for_each_part(result, pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
    HWY_DYNAMIC_DISPATCH(scale_values)(part, bytes + first);
  });
}

void finish(std::span<float> values, Finish kind, const float* activations) {
  if (kind != Finish::none) {
    for_each_part(values, 2 * pass_nanoseconds, [&](std::span<float> part, std::size_t first) {
      HWY_DYNAMIC_DISPATCH(finish_span)(part, kind, offset_unless_null(activations, first));
    });
  }
}

void exp(std::span<float> values) {
  for_each_part(values, 3 * pass_nanoseconds, [](std::span<float> part, std::size_t /*first*/) {
    HWY_DYNAMIC_DISPATCH(exp_values)(part);
  });
}

void log(std::span<float> values) {
  for_each_part(values, 3 * pass_nanoseconds, [](std::span<float> part, std::size_t /*first*/) {
    HWY_DYNAMIC_DISPATCH(log_values)(part);
  });
}

}  // namespace hone::kernels
#endif
