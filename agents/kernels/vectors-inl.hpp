// What the kernels share. Highway includes it once for each instruction set, and flips the guard in
// between.

#if defined(HONE_KERNELS_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_VECTORS_INL
#undef HONE_KERNELS_VECTORS_INL
#else
#define HONE_KERNELS_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "agents/kernels/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, padding>;
// Declare an array of these with braces. On Arm, its default constructor would be compiled for
// another instruction set than theirs, which GCC refuses.
using Vec = hn::Vec<Tag>;
inline constexpr Tag tag;
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag()));

HWY_INLINE Vec splat(double number) {
  return hn::Set(tag, static_cast<float>(number));
}

HWY_INLINE float sum_of_lanes(Vec x) {
  return hn::GetLane(hn::SumOfLanes(tag, x));
}

// Reads and writes the vector at `offset` of any array.
struct WholeVector {
  std::ptrdiff_t offset;

  HWY_INLINE Vec load(const float* from) const { return hn::LoadU(tag, from + offset); }
  HWY_INLINE void store(Vec x, float* to) const { hn::StoreU(x, tag, to + offset); }
  static HWY_INLINE Vec trim(Vec x) { return x; }
};

// The same for the last few floats. The other lanes are read as zeros.
struct PartialVector {
  std::ptrdiff_t offset;
  std::size_t count;

  HWY_INLINE Vec load(const float* from) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    std::array<float, lanes> part{};
    std::copy_n(from + offset, count, part.begin());
    return hn::LoadU(tag, part.data());
#else
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from + offset);
#endif
  }
  HWY_INLINE void store(Vec x, float* to) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    std::array<float, lanes> part{};
    hn::StoreU(x, tag, part.data());
    std::copy_n(part.begin(), count, to + offset);
#else
    hn::BlendedStore(x, hn::FirstN(tag, count), tag, to + offset);
#endif
  }
  // Zeroes the other lanes.
  HWY_INLINE Vec trim(Vec x) const { return hn::IfThenElseZero(hn::FirstN(tag, count), x); }
};

// Calls `body` with one of the two above for each vector of `size` floats.
template <class Body>
HWY_INLINE void for_each_vector(std::ptrdiff_t size, const Body& body) {
  std::ptrdiff_t offset = 0;
  for (; offset + lanes <= size; offset += lanes) {
    body(WholeVector{offset});
  }
  if (lanes > 1 && offset < size) {
    body(PartialVector{offset, static_cast<std::size_t>(size - offset)});
  }
}

// The coefficients start with that of the highest power.
template <class... Coefficients>
HWY_INLINE Vec polynomial(Vec x, double highest, Coefficients... lower) {
  Vec sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(lower))), ...);
  return sum;
}

// A rational minimax fit of tanh(x) / x in x², within 2.2e-7 up to where tanh rounds to 1.
HWY_INLINE Vec fast_tanh(Vec x) {
  const Vec square = hn::Mul(x, x);
  const Vec top = polynomial(square, -6.25160554e-9, 7.22700299e-6, 2.70545871e-3, 0.127214684, 1);
  const Vec bottom = polynomial(square, 1.97879772e-4, 2.28895374e-2, 0.460546916, 1);
  return hn::IfThenElse(hn::Gt(square, splat(7.95F * 7.95F)), hn::CopySignToAbs(splat(1), x),
                        hn::Div(hn::Mul(x, top), bottom));
}

// `activation` points to the vector that a slope is found from.
template <Finish Kind>
HWY_INLINE Vec finished(Vec x, const auto& at, const float* activations) {
  if constexpr (Kind == Finish::relu) {
    return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(tag)), x);
  } else if constexpr (Kind == Finish::tanh) {
    return fast_tanh(x);
  } else if constexpr (Kind == Finish::relu_slope) {
    return hn::IfThenElseZero(hn::Gt(at.load(activations), hn::Zero(tag)), x);
  } else if constexpr (Kind == Finish::tanh_slope) {
    const Vec y = at.load(activations);
    return hn::Mul(x, hn::NegMulAdd(y, y, splat(1)));
  } else {
    return x;
  }
}

template <Finish Kind>
HWY_INLINE void finish_each(float* values, std::ptrdiff_t size, const float* activations) {
  for_each_vector(size, [&](const auto& at) HWY_ATTR {
    at.store(finished<Kind>(at.load(values), at, activations), values);
  });
}

HWY_MAYBE_UNUSED HWY_NOINLINE static void finish_values(Finish kind, float* values,
                                                        std::ptrdiff_t size,
                                                        const float* activations) {
  switch (kind) {
    case Finish::none:
      return;
    case Finish::relu:
      finish_each<Finish::relu>(values, size, activations);
      return;
    case Finish::tanh:
      finish_each<Finish::tanh>(values, size, activations);
      return;
    case Finish::relu_slope:
      finish_each<Finish::relu_slope>(values, size, activations);
      return;
    case Finish::tanh_slope:
      finish_each<Finish::tanh_slope>(values, size, activations);
      return;
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
