// The matrix product: a tile of the result stays in registers while a panel streams past it.

#include <algorithm>
#include <array>
#include <memory>

#include "agents/nn/kernels.hpp"
#include "agents/nn/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/matrix_kernels.cpp"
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
constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag()));
constexpr int panel_width = 2 * lanes;

// A rational minimax fit of tanh(x) / x in x², within 2.2e-7 up to where tanh rounds to 1.
HWY_INLINE Vec fast_tanh(Vec x) {
  const auto term = [](Vec sum, Vec square, float coefficient)
                        HWY_ATTR { return hn::MulAdd(sum, square, hn::Set(tag, coefficient)); };
  const Vec square = hn::Mul(x, x);
  Vec top = term(hn::Set(tag, -6.25160554e-9F), square, 7.22700299e-6F);
  top = term(term(term(top, square, 2.70545871e-3F), square, 0.127214684F), square, 1);
  Vec bottom = term(hn::Set(tag, 1.97879772e-4F), square, 2.28895374e-2F);
  bottom = term(term(bottom, square, 0.460546916F), square, 1);
  return hn::IfThenElse(hn::Gt(square, hn::Set(tag, 7.95F * 7.95F)),
                        hn::CopySignToAbs(hn::Set(tag, 1), x), hn::Div(hn::Mul(x, top), bottom));
}

// Where one tile reads and writes. The result and the activations share `result_stride`.
struct Tile {
  const float* left;
  std::ptrdiff_t left_stride;  // the one of its two strides that is not 1
  const float* panel;
  std::ptrdiff_t panel_stride;
  int depth;
  float* result;
  std::ptrdiff_t result_stride;
  const float* start;  // the sums' first values, or null for zeros
  std::ptrdiff_t start_stride;
  const float* activations;
  Finish finish;
};

// The loops over a tile must unroll completely for it to stay in registers.
template <int Rows, int Vectors, class Body>
HWY_INLINE void for_each_vector(Body body) {
#pragma GCC unroll 16
  for (int i = 0; i < Rows * Vectors; ++i) {
    body(i, i / Vectors, i % Vectors * lanes);
  }
}

template <int Rows, int Vectors>
HWY_INLINE void store_tile(const std::array<Vec, Rows * Vectors>& sums, const Tile& tile) {
  float* const result = tile.result;
  const float* const activations = tile.activations;
  const std::ptrdiff_t stride = tile.result_stride;
  const auto store = [&](auto finish) HWY_ATTR {
    for_each_vector<Rows, Vectors>([&](int i, int row, int column) HWY_ATTR {
      const std::ptrdiff_t at = row * stride + column;
      hn::StoreU(finish(sums[i], at), tag, result + at);
    });
  };
  const Vec zero = hn::Zero(tag);
  switch (tile.finish) {
    case Finish::none:
      return store([](Vec x, std::ptrdiff_t) HWY_ATTR { return x; });
    case Finish::relu:
      return store([&](Vec x, std::ptrdiff_t)
                       HWY_ATTR { return hn::IfThenZeroElse(hn::Lt(x, zero), x); });
    case Finish::tanh:
      return store([](Vec x, std::ptrdiff_t) HWY_ATTR { return fast_tanh(x); });
    case Finish::relu_slope:
      return store([&](Vec x, std::ptrdiff_t at) HWY_ATTR {
        return hn::IfThenElseZero(hn::Gt(hn::LoadU(tag, activations + at), zero), x);
      });
    case Finish::tanh_slope:
      return store([&](Vec x, std::ptrdiff_t at) HWY_ATTR {
        const Vec y = hn::LoadU(tag, activations + at);
        return hn::Mul(x, hn::NegMulAdd(y, y, hn::Set(tag, 1)));
      });
  }
}

template <int Rows, int Vectors, bool LeftIsRowMajor>
[[gnu::flatten]] HWY_NOINLINE void multiply_tile(const Tile& tile) {
  std::array<Vec, Rows * Vectors> sums;
  for_each_vector<Rows, Vectors>([&](int i, int row, int column) HWY_ATTR {
    sums[i] = tile.start == nullptr ? hn::Zero(tag)
                                    : hn::LoadU(tag, tile.start + row * tile.start_stride + column);
  });
  const std::ptrdiff_t row_step = LeftIsRowMajor ? tile.left_stride : 1;
  const std::ptrdiff_t depth_step = LeftIsRowMajor ? 1 : tile.left_stride;
  const float* left = tile.left;
  const float* panel = tile.panel;
  for (int k = 0; k < tile.depth; ++k, left += depth_step, panel += tile.panel_stride) {
    for_each_vector<Rows, Vectors>([&](int i, int row, int column) HWY_ATTR {
      sums[i] =
          hn::MulAdd(hn::Set(tag, left[row * row_step]), hn::LoadU(tag, panel + column), sums[i]);
    });
  }
  store_tile<Rows, Vectors>(sums, tile);
}

// A tile with fewer columns than its vectors hold goes through scratch memory.
template <int Rows, int Vectors, bool LeftIsRowMajor>
void multiply_ragged_tile(const Tile& tile, int columns) {
  constexpr int width = Vectors * lanes;
  std::array<float, Rows * width> result{};
  std::array<float, Rows * width> activations{};
  const auto copy = [columns](const float* from, std::ptrdiff_t from_stride, float* to,
                              std::ptrdiff_t to_stride) {
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < Rows; ++row) {
        to[row * to_stride + column] = from[row * from_stride + column];
      }
    }
  };
  Tile padded = tile;
  padded.result = result.data();
  padded.result_stride = width;
  if (tile.start == tile.result) {
    copy(tile.result, tile.result_stride, result.data(), width);
    padded.start = result.data();
    padded.start_stride = width;
  }
  if (tile.finish == Finish::relu_slope || tile.finish == Finish::tanh_slope) {
    copy(tile.activations, tile.result_stride, activations.data(), width);
    padded.activations = activations.data();
  }
  multiply_tile<Rows, Vectors, LeftIsRowMajor>(padded);
  copy(result.data(), width, tile.result, tile.result_stride);
}

// Covers `rows` rows of one panel with the tallest tiles that fit.
template <int Rows, int Vectors, bool LeftIsRowMajor>
void multiply_panel(Tile& tile, int rows, int columns) {
  for (; rows >= Rows; rows -= Rows) {
    if (columns == Vectors * lanes) {
      multiply_tile<Rows, Vectors, LeftIsRowMajor>(tile);
    } else {
      multiply_ragged_tile<Rows, Vectors, LeftIsRowMajor>(tile, columns);
    }
    tile.left += Rows * (LeftIsRowMajor ? tile.left_stride : 1);
    tile.result += Rows * tile.result_stride;
    tile.start += tile.start == nullptr ? 0 : Rows * tile.start_stride;
    tile.activations += Rows * tile.result_stride;
  }
  if constexpr (Rows > 1) {
    multiply_panel<(Rows > 4 ? 4 : Rows / 2), Vectors, LeftIsRowMajor>(tile, rows, columns);
  }
}

template <bool LeftIsRowMajor>
// NOLINTNEXTLINE(readability-non-const-parameter): the tiles write to it
void multiply_panels(const Matrix& left, const Panels& right, float* result, const Fusion& fusion) {
  const float* start = fusion.accumulate ? result : fusion.bias;
  // Where they are not read, any matrix of the right shape will do.
  const float* activations = fusion.activations != nullptr ? fusion.activations : result;
  for (int first = 0; first < right.columns; first += panel_width) {
    Tile tile{.left = left.data,
              .left_stride = LeftIsRowMajor ? left.row_stride : left.column_stride,
              .panel = right.data + first / panel_width * right.panel_stride,
              .panel_stride = right.row_stride,
              .depth = right.rows,
              .result = result + first,
              .result_stride = right.columns,
              .start = start == nullptr ? nullptr : start + first,
              .start_stride = fusion.accumulate ? right.columns : 0,
              .activations = activations + first,
              .finish = fusion.finish};
    // 6 x 2 sums, two vectors of the panel and one of the left factor fill AVX2's 16 registers.
    const int columns = std::min(panel_width, right.columns - first);
    if (columns > lanes) {
      multiply_panel<6, 2, LeftIsRowMajor>(tile, left.rows, columns);
    } else {
      multiply_panel<8, 1, LeftIsRowMajor>(tile, left.rows, columns);
    }
  }
}

// Turns four runs of four floats into four runs across them.
HWY_INLINE void transpose_block(const float* from, std::ptrdiff_t stride, float* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < 16; ++i) {
    to[i / 4 * panel_width + i % 4] = from[i % 4 * stride + i / 4];
  }
#else
  const hn::Full128<float> four;
  const auto load = [&](int run) HWY_ATTR { return hn::LoadU(four, from + run * stride); };
  const auto low_even = hn::InterleaveLower(four, load(0), load(2));
  const auto low_odd = hn::InterleaveLower(four, load(1), load(3));
  const auto high_even = hn::InterleaveUpper(four, load(0), load(2));
  const auto high_odd = hn::InterleaveUpper(four, load(1), load(3));
  hn::StoreU(hn::InterleaveLower(four, low_even, low_odd), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low_even, low_odd), four, to + panel_width);
  hn::StoreU(hn::InterleaveLower(four, high_even, high_odd), four, to + 2 * panel_width);
  hn::StoreU(hn::InterleaveUpper(four, high_even, high_odd), four, to + 3 * panel_width);
#endif
}

// `source` is at most one panel wide.
void pack_panel(const Matrix& source, float* panel) {
  const auto& [data, rows, columns, row_stride, column_stride] = source;
  int packed_rows = 0;
  if (columns < panel_width) {
    std::fill_n(panel, static_cast<std::size_t>(rows) * panel_width, 0.0F);
  }
  if (columns == panel_width && column_stride == 1) {
    for (; packed_rows < rows; ++packed_rows) {
      std::copy_n(data + packed_rows * row_stride, panel_width, panel + packed_rows * panel_width);
    }
  } else if (columns % 4 == 0 && row_stride == 1) {
    for (; packed_rows + 4 <= rows; packed_rows += 4) {
      for (int column = 0; column < columns; column += 4) {
        transpose_block(data + column * column_stride + packed_rows, column_stride,
                        panel + packed_rows * panel_width + column);
      }
    }
  }
  for (int column = 0; column < columns; ++column) {
    for (int row = packed_rows; row < rows; ++row) {
      panel[row * panel_width + column] = data[row * row_stride + column * column_stride];
    }
  }
}

template <int Vectors>
HWY_INLINE void add_sums_of(const Matrix& matrix, int first, float* sums) {
  std::array<Vec, Vectors> partial;
  for_each_vector<1, Vectors>([&](int i, int, int column)
                                  HWY_ATTR { partial[i] = hn::LoadU(tag, sums + first + column); });
  const float* row = matrix.data + first;
  for (int left = matrix.rows; left > 0; --left, row += matrix.row_stride) {
    for_each_vector<1, Vectors>([&](int i, int, int column) HWY_ATTR {
      partial[i] = hn::Add(partial[i], hn::LoadU(tag, row + column));
    });
  }
  for_each_vector<1, Vectors>([&](int i, int, int column)
                                  HWY_ATTR { hn::StoreU(partial[i], tag, sums + first + column); });
}

Panels pack_matrix(const Matrix& matrix, Buffer& buffer, bool may_borrow) {
  // Beyond this a panel that is read in place falls into too few sets of the first-level cache.
  constexpr std::ptrdiff_t largest_in_place = 128 * 64;
  if (may_borrow && matrix.column_stride == 1 && matrix.columns % lanes == 0 &&
      matrix.rows * matrix.row_stride <= largest_in_place) {
    return {matrix.data, matrix.rows, matrix.columns, matrix.row_stride, panel_width};
  }
  const std::ptrdiff_t panel_size = static_cast<std::ptrdiff_t>(matrix.rows) * panel_width;
  const int panels = (matrix.columns + panel_width - 1) / panel_width;
  float* packed = buffer.reserve(panels, panel_size);
  for (int panel = 0; panel < panels; ++panel) {
    Matrix part = matrix.last_columns(matrix.columns - panel * panel_width);
    part.columns = std::min(part.columns, panel_width);
    pack_panel(part, packed + panel * panel_size);
  }
  return {packed, matrix.rows, matrix.columns, panel_width, panel_size};
}

void multiply_matrices(const Matrix& left, const Panels& right, float* result,
                       const Fusion& fusion) {
  if (left.column_stride == 1) {
    multiply_panels<true>(left, right, result, fusion);
  } else {
    multiply_panels<false>(left, right, result, fusion);
  }
}

void sum_columns(const Matrix& matrix, float* sums) {
  int column = 0;
  for (; column + 8 * lanes <= matrix.columns; column += 8 * lanes) {
    add_sums_of<8>(matrix, column, sums);
  }
  for (; column + lanes <= matrix.columns; column += lanes) {
    add_sums_of<1>(matrix, column, sums);
  }
  for (; column < matrix.columns; ++column) {
    float sum = sums[column];
    for (int row = 0; row < matrix.rows; ++row) {
      sum += matrix.data[row * matrix.row_stride + column];
    }
    sums[column] = sum;
  }
}

}  // namespace
}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(pack_matrix);
HWY_EXPORT(multiply_matrices);
HWY_EXPORT(sum_columns);

float* Buffer::reserve(std::size_t rows, std::size_t columns) {
  if (const std::size_t needed = rows * columns + padding; storage_.size() < needed) {
    storage_.assign(needed, 0);
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
    offset_ = (padding - address / sizeof(float) % padding) % padding;
  }
  return storage_.data() + offset_;
}

void Packed::pack(const Matrix& matrix) {
  panels_ = HWY_DYNAMIC_DISPATCH(pack_matrix)(matrix, buffer_, false);
}

const Packed& Packed::view(const Matrix& matrix) {
  panels_ = HWY_DYNAMIC_DISPATCH(pack_matrix)(matrix, buffer_, true);
  return *this;
}

void multiply(const Matrix& left, const Packed& right, float* result, const Fusion& fusion) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(multiply_matrices)(left, right.panels(), result, fusion);
}

void add_column_sums(const Matrix& matrix, float* sums) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(sum_columns)(matrix, sums);
}

}  // namespace hone::kernels
#endif
