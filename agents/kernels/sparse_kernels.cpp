// A product that skips the zeros of its left factor, which after ReLU are half or more. One row of
// the result stays in eight registers, and each number that is not zero adds a row of the right
// factor to it. The sums are in the order of the dense product, so their values are the same,
// unless a zero meets a number that is not finite.
//
// That takes a load for each multiply-add, and eight vectors a row of a block that fits the
// first-level cache. Both suit AVX2, and other instruction sets keep to the dense product.

#include <bit>

#include "agents/kernels/matrix_kernels.hpp"
#include "agents/kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/kernels/sparse_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "agents/kernels/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX2

// A block of the right factor has this many rows and columns, and stays in the first-level cache.
constexpr int side = widest_panel;
constexpr int vectors = side / lanes;
constexpr int most_rows = 256;
constexpr int most_blocks = 8;

// For each row of the left factor, a bit for each of up to `side` numbers that is not zero.
using Marks = std::array<std::uint64_t, most_rows + lanes>;

HWY_INLINE std::uint64_t marks_of(Vec x) {
  std::uint8_t zeros = 0;
  hn::StoreMaskBits(tag, hn::Eq(x, hn::Zero(tag)), &zeros);
  return static_cast<std::uint8_t>(~zeros);
}

void mark_rows(const Matrix& left, Marks& marks) {
  for (int row = 0; row < left.rows; ++row) {
    std::uint64_t found = 0;
    const auto add = [&](const auto& at)
                         HWY_ATTR { found |= marks_of(at.load(left.row(row))) << at.offset; };
    if (left.columns == side) {
      for_each_vector(side, add);
    } else {
      for_each_vector(left.columns, add);
    }
    marks[row] = found;
  }
}

// The same for a transposed matrix, where each lane collects the bits of one row.
void mark_columns(const Matrix& left, Marks& marks) {
  const hn::RebindToUnsigned<Tag> words;
  for_each_vector(left.rows, [&](const auto& at) HWY_ATTR {
    std::array<std::array<std::uint32_t, lanes>, 2> halves{};
    for (int half = 0; half < 2; ++half) {
      auto zeros = hn::Set(words, ~0U);
      for (int step = std::min(left.columns, 32 * (half + 1)) - 1; step >= 32 * half; --step) {
        const auto is_zero = hn::Eq(at.load(left.data + step * left.column_stride), hn::Zero(tag));
        zeros = hn::Sub(hn::Add(zeros, zeros), hn::BitCast(words, hn::VecFromMask(tag, is_zero)));
      }
      hn::StoreU(hn::Not(zeros), words, halves[half].data());
    }
    for (int lane = 0; lane < lanes; ++lane) {
      marks[at.offset + lane] = halves[0][lane] | std::uint64_t{halves[1][lane]} << 32U;
    }
  });
}

void mark(const Matrix& left, Marks& marks) {
  if (left.column_stride == 1) {
    mark_rows(left, marks);
  } else {
    mark_columns(left, marks);
  }
}

// Judged by one block. The products are about as fast where two thirds are not zero.
bool is_sparse(const Matrix& left) {
  const Matrix sample =
      left.row_range(0, std::min(left.rows, 16)).column_range(0, std::min(left.columns, side));
  Marks marks;
  mark(sample, marks);
  int count = 0;
  for (int row = 0; row < sample.rows; ++row) {
    count += std::popcount(marks[row]);
  }
  return 8 * count < 5 * sample.rows * sample.columns;
}

template <class Body>
HWY_INLINE void for_each_register(const Body& body) {
#pragma GCC unroll 8
  for (int i = 0; i < vectors; ++i) {
    body(i, WholeVector{i * lanes});
  }
}

template <Finish Kind>
HWY_INLINE void store_row(const std::array<Vec, vectors>& sums, float* result,
                          const float* activations) {
  for_each_register([&](int i, WholeVector at)
                        HWY_ATTR { at.store(finished<Kind>(sums[i], at, activations), result); });
}

[[gnu::flatten]] HWY_NOINLINE void add_marked_rows(const Tiles& given, const Marks& marks) {
  const Tiles tiles = given;  // which the stores then cannot be taken to change
  for (int row = 0; row < tiles.left.rows; ++row) {
    std::array<Vec, vectors> sums{};
    for_each_register([&](int i, WholeVector at) HWY_ATTR {
      sums[i] =
          tiles.start != nullptr ? at.load(tiles.start + row * tiles.start_stride) : hn::Zero(tag);
    });
    const float* numbers = tiles.left.row(row);
    for (std::uint64_t rest = marks[row]; rest != 0; rest &= rest - 1) {
      const std::ptrdiff_t step = std::countr_zero(rest);
      const Vec number = hn::Set(tag, numbers[step * tiles.left.column_stride]);
      const float* right = tiles.right + step * tiles.right_stride;
      for_each_register([&](int i, WholeVector /*at*/) HWY_ATTR {
        const float* from =
            right + i / panel_vectors * tiles.panel_stride + i % panel_vectors * lanes;
        sums[i] = hn::MulAdd(number, hn::LoadU(tag, from), sums[i]);
      });
    }
    float* const result = tiles.result + row * tiles.stride;
    const float* const activations = tiles.activations + row * tiles.stride;
    if (tiles.finish == Finish::relu) {
      store_row<Finish::relu>(sums, result, activations);
    } else if (tiles.finish == Finish::relu_slope) {
      store_row<Finish::relu_slope>(sums, result, activations);
    } else {
      store_row<Finish::none>(sums, result, activations);
    }
  }
}

// For at most `most_rows` rows, `side` columns and `side` steps of the sums.
void multiply_marked_block(const Product& product, int first_step, int last_step,
                           const Marks& marks) {
  Tiles tiles = tiles_of(product, first_step, last_step);
  alignas(64) std::array<float, side * side> copy;
  if (!product.is_in_panels && tiles.right_stride != side && tiles.left.rows > 12) {
    for (std::ptrdiff_t step = 0; step < tiles.left.columns; ++step) {
      for_each_register([&](int /*i*/, WholeVector at) HWY_ATTR {
        at.store(at.load(tiles.right + step * tiles.right_stride), &copy[step * side]);
      });
    }
    tiles.right = copy.data();
    tiles.right_stride = side;
  }
  add_marked_rows(tiles, marks);
}

int multiply_marked(const Product& product) {
  const Matrix& left = product.left;
  if (!is_sparse(left)) {
    return 0;
  }
  const int columns = product.right.columns / side * side;
  std::array<Marks, most_blocks> marks;
  for (int first = 0; first < left.rows; first += most_rows) {
    const int last = std::min(first + most_rows, left.rows);
    for (int start = 0; start < left.columns; start += most_blocks * side) {
      const int end = std::min(start + most_blocks * side, left.columns);
      for (int step = start; step < end; step += side) {
        mark(left.row_range(first, last).column_range(step, std::min(step + side, end)),
             marks[(step - start) / side]);
      }
      for (int column = 0; column < columns; column += side) {
        const Product part = product.part(first, last, column, column + side);
        for (int step = start; step < end; step += side) {
          multiply_marked_block(part, step, std::min(step + side, end),
                                marks[(step - start) / side]);
        }
      }
    }
    finish_rest(product.part(first, last, 0, columns));
  }
  return columns;
}

#else

int multiply_marked(const Product& /*product*/) {
  return 0;
}

#endif

}  // namespace
}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(multiply_marked);

int multiply_sparse(const Product& product) {
  return HWY_DYNAMIC_DISPATCH(multiply_marked)(product);
}

}  // namespace hone::kernels
#endif
