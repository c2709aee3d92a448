#pragma once

// What the files that Highway compiles once per instruction set have in common. It picks
// one set at run time. The kernels pass NaNs on, and on x86 they treat denormal numbers as zero.

// The kernels keep vectors in arrays, which the instruction sets of unknown width do not allow.
// Those that add only integer instructions would take time to compile, and gain nothing.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_AVX3_DL)

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace hone::kernels {

// Moments that decay towards zero would otherwise slow x86 processors a hundredfold. The mode is
// restored on leaving, so that a simulation's arithmetic is the same on every thread.
class [[maybe_unused]] FlushDenormals {
 public:
#ifdef __SSE2__
  FlushDenormals() { _mm_setcsr(saved_ | flush_results | flush_operands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
#else
  FlushDenormals() = default;
#endif
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#ifdef __SSE2__
 private:
  static constexpr unsigned flush_results = 0x8000;
  static constexpr unsigned flush_operands = 0x40;
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace hone::kernels
