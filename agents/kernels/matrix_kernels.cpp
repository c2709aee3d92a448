// The matrix product: a tile of the result stays in registers while a panel of the right factor
// stays in the first-level cache, and a block of the left factor in the second (Goto and van de
// Geijn 2008).

#include "agents/kernels/matrix_kernels.hpp"

#include "agents/kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/kernels/matrix_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "agents/kernels/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

constexpr int tallest_tile(int vectors) {
  return vectors == panel_vectors ? 6 : 8;
}

// A panel of this depth takes at most 32 KB, and 16 KB with AVX2. A transposed left factor is read
// across its rows, and needs room beside the panel.
constexpr int block_depth = panel_width > 32 ? 128 : 256;
constexpr int transposed_block_depth = 128;
constexpr int left_block_floats = 48 * 1024;

// The loops over a tile must unroll completely for it to stay in registers.
template <int Rows, int Vectors, class Body>
HWY_INLINE void for_each_sum(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Vectors; ++i) {
    body(i, i / Vectors, i % Vectors);
  }
}

template <int Rows, int Vectors, Finish Kind>
HWY_INLINE void store_tile(const std::array<Vec, Rows * Vectors>& sums, float* result,
                           std::ptrdiff_t stride, const float* activations) {
  for_each_sum<Rows, Vectors>([&](int i, int row, int vector) HWY_ATTR {
    const WholeVector at{row * stride + vector * lanes};
    at.store(finished<Kind>(sums[i], at, activations), result);
  });
}

// Left to itself, GCC loads a vector anew for each row of a low tile, and the loads then set the
// pace.
template <int Rows>
HWY_INLINE Vec load_for_rows(const float* from) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (Rows == 2 || (Rows == 3 && has_32_registers)) {
    Vec vector = hn::LoadU(tag, from);
    asm("" : "+v"(vector.raw));
    return vector;
  }
#endif
  return hn::LoadU(tag, from);
}

// Covers the rows from `first` to `last` with as many tiles as fit, and returns the row after them.
template <int Rows, int Vectors>
[[gnu::flatten]] HWY_NOINLINE int multiply_tiles(const Tiles& given, int first, int last) {
  const Tiles tiles = given;  // which the stores then cannot be taken to change
  const std::ptrdiff_t row_step = tiles.left.row_stride;
  const std::ptrdiff_t depth_step = tiles.left.column_stride;
  const std::ptrdiff_t right_step = tiles.right_stride;
  const std::ptrdiff_t panel_step = tiles.panel_stride;
  for (; first + Rows <= last; first += Rows) {
    std::array<Vec, Rows * Vectors> sums{};
    if (tiles.start == nullptr) {
      for_each_sum<Rows, Vectors>([&](int i, int, int) HWY_ATTR { sums[i] = hn::Zero(tag); });
    } else {
      const float* start = tiles.start + first * tiles.start_stride;
      for_each_sum<Rows, Vectors>([&](int i, int row, int vector) HWY_ATTR {
        sums[i] = hn::LoadU(tag, start + row * tiles.start_stride + vector * lanes);
      });
    }
    const float* left = tiles.left.row(first);
    const float* right = tiles.right;
    int steps = tiles.left.columns;
    do {
      std::array<Vec, Vectors> weights{};
      for_each_sum<1, Vectors>([&](int i, int, int) HWY_ATTR {
        const float* panel = right + i / panel_vectors * panel_step;
        weights[i] = load_for_rows<Rows>(panel + i % panel_vectors * lanes);
      });
      for_each_sum<Rows, Vectors>([&](int i, int row, int vector) HWY_ATTR {
        sums[i] = hn::MulAdd(hn::Set(tag, left[row * row_step]), weights[vector], sums[i]);
      });
      left += depth_step;
      right += right_step;
    } while (--steps > 0);
    float* result = tiles.result + first * tiles.stride;
    if (tiles.finish == Finish::relu) {
      store_tile<Rows, Vectors, Finish::relu>(sums, result, tiles.stride, nullptr);
    } else if (tiles.finish == Finish::relu_slope) {
      store_tile<Rows, Vectors, Finish::relu_slope>(sums, result, tiles.stride,
                                                    tiles.activations + first * tiles.stride);
    } else {
      store_tile<Rows, Vectors, Finish::none>(sums, result, tiles.stride, nullptr);
    }
  }
  return first;
}

// A tile of one or two rows would wait for its own sums, so the rows after the tallest tiles are
// at least three where they can be.
template <int Vectors>
void multiply_panel(const Tiles& tiles) {
  constexpr int tallest = tallest_tile(Vectors);
  const int rows = tiles.left.rows;
  const int rest = rows % tallest;
  int first = 0;
  const auto cover = [&](auto multiply, int height, int last) {
    first = first + height <= last ? multiply(tiles, first, last) : first;
  };
  cover(multiply_tiles<tallest, Vectors>, tallest,
        tallest == 6 && (rest == 1 || rest == 2) ? rows - 6 : rows);
  if constexpr (Vectors == panel_vectors) {
    cover(multiply_tiles<5, Vectors>, 5, rows - first == 5 ? rows : 0);
  }
  cover(multiply_tiles<4, Vectors>, 4, rows);
  if constexpr (Vectors == panel_vectors) {
    cover(multiply_tiles<3, Vectors>, 3, rows);
  }
  cover(multiply_tiles<2, Vectors>, 2, rows);
  cover(multiply_tiles<1, Vectors>, 1, rows);
}

template <int Vectors = panel_vectors>
void multiply_vectors(const Tiles& tiles, int vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) {
      multiply_vectors<Vectors - 1>(tiles, vectors);
      return;
    }
  }
  multiply_panel<Vectors>(tiles);
}

// Copies rows that are at most a panel wide, and fills up their last vector with zeros.
void copy_to_panel(const Matrix& source, float* panel) {
  const int columns = source.columns;
  const auto copy_rows = [source, panel](const auto&... at) HWY_ATTR {
    for (std::ptrdiff_t row = 0; row < source.rows; ++row) {
      (hn::StoreU(at.load(source.row(row)), tag, panel + row * panel_width + at.offset), ...);
    }
  };
  int first = 0;
  for (; first + 2 * lanes <= columns; first += 2 * lanes) {
    copy_rows(WholeVector{first}, WholeVector{first + lanes});
  }
  for_each_vector(columns - first, [&](auto at) HWY_ATTR {
    at.offset += first;
    copy_rows(at);
  });
}

// Columns that do not fill their last vector go through scratch memory.
void multiply_ragged_panel(const Tiles& tiles, int columns) {
  constexpr int height = 24;
  alignas(64) std::array<float, height * panel_width> scratch;
  Tiles part = tiles;
  part.result = scratch.data();
  part.stride = part.start_stride = panel_width;
  part.start = tiles.start != nullptr ? scratch.data() : nullptr;
  part.finish = Finish::none;
  for (int first = 0; first < tiles.left.rows; first += height) {
    part.left = tiles.left.row_range(first, std::min(first + height, tiles.left.rows));
    if (tiles.start != nullptr) {
      copy_to_panel({tiles.start + first * tiles.start_stride, part.left.rows, columns,
                     tiles.start_stride, 1},
                    scratch.data());
    }
    multiply_vectors(part, (columns + lanes - 1) / lanes);
    for (int row = 0; row < part.left.rows; ++row) {
      const std::ptrdiff_t at = (first + row) * tiles.stride;
      float* found = &scratch[row * panel_width];
      if (tiles.finish != Finish::none) {
        finish_values(tiles.finish, found, columns, tiles.activations + at);
      }
      std::copy_n(found, columns, tiles.result + at);
    }
  }
}

// Up to three rows have too few sums in a panel to hide the latency of an addition, so their tiles
// span several. So do those of a product that is mostly stores, for they have the least overhead.
// Returns the columns that it has covered, if any.
int multiply_flat_tile(const Tiles& tiles, int columns) {
  if ((tiles.left.rows == 1 || tiles.left.columns <= 4) && columns >= 8 * lanes) {
    multiply_tiles<1, 8>(tiles, 0, tiles.left.rows);
    return 8 * lanes;
  }
  if (tiles.left.rows == 2 && columns >= 4 * lanes) {
    multiply_tiles<2, 4>(tiles, 0, 2);
    return 4 * lanes;
  }
  if (tiles.left.rows == 3 && columns >= 4 * lanes) {
    multiply_tiles<3, 4>(tiles, 0, 3);
    return 4 * lanes;
  }
  return 0;
}

// Across all panels, for these steps of the sums.
void multiply_panels(const Product& product, int first_step, int last_step) {
  const Matrix& right = product.right;
  const int steps = last_step - first_step;
  Tiles tiles = tiles_of(product, first_step, last_step);
  const float* const first_panel = tiles.right;
  const std::ptrdiff_t right_stride = tiles.right_stride;
  // A panel that is read in place may fall into too few sets of the cache, or too many pages.
  const bool is_scattered =
      steps * (right_stride & -right_stride) > 8 * 1024 || steps * right_stride > 64 * 1024;
  const bool repays_a_copy = is_scattered && tiles.left.rows > 12;
  alignas(64) std::array<float, block_depth * panel_width> copy;
  for (int first = 0; first < right.columns;) {
    tiles.right = first_panel + first * right.column_stride;
    tiles.right_stride = right_stride;
    int columns = multiply_flat_tile(tiles, right.columns - first);
    if (columns == 0) {
      columns = std::min(panel_width, right.columns - first);
      if (!product.is_in_panels && (repays_a_copy || columns % lanes != 0)) {
        copy_to_panel({tiles.right, steps, columns, right_stride, 1}, copy.data());
        tiles.right = copy.data();
        tiles.right_stride = panel_width;
      }
      if (columns % lanes == 0) {
        multiply_vectors(tiles, columns / lanes);
      } else {
        multiply_ragged_panel(tiles, columns);
      }
    }
    first += columns;
    tiles.result += columns;
    tiles.start += tiles.start != nullptr ? columns : 0;
    tiles.activations += columns;
  }
}

// Adds to `Rows` elements of a column of the result.
template <int Rows>
HWY_INLINE void add_dot_products(const Matrix& left, const float* column, float* result,
                                 std::ptrdiff_t stride) {
  std::array<Vec, Rows> sums{};
  for_each_sum<Rows, 1>([&](int i, int, int) HWY_ATTR { sums[i] = hn::Zero(tag); });
  for_each_vector(left.columns, [&](const auto& at) HWY_ATTR {
    const Vec weights = at.load(column);
    for_each_sum<Rows, 1>([&](int i, int, int) HWY_ATTR {
      sums[i] = hn::MulAdd(at.load(left.row(i)), weights, sums[i]);
    });
  });
  for_each_sum<Rows, 1>([&](int i, int, int)
                            HWY_ATTR { result[i * stride] += sum_of_lanes(sums[i]); });
}

void multiply_by_dot_products(const Product& product) {
  const auto& [left, right, is_in_panels, result, stride, fusion] = product;
  for (int first = 0; first < left.rows;) {
    const int rows = first + 4 <= left.rows ? 4 : 1;
    for (int column = 0; column < right.columns; ++column) {
      float* sums = result + first * stride + column;
      for (int row = 0; !fusion.accumulate && row < rows; ++row) {
        sums[row * stride] = fusion.bias != nullptr ? fusion.bias[column] : 0;
      }
      (rows == 4 ? add_dot_products<4>(left.row_range(first, first + rows),
                                       right.data + column * right.column_stride, sums, stride)
                 : add_dot_products<1>(left.row_range(first, first + rows),
                                       right.data + column * right.column_stride, sums, stride));
    }
    first += rows;
  }
}

// The length of the fewest equal parts of `size` that are at most `most`.
int even_part(int size, int most) {
  const int parts = size <= most ? 1 : (size + most - 1) / most;
  return parts == 1 ? size : (size + parts - 1) / parts;
}

void multiply_rows(const Product& product, int depth) {
  for (int step = 0; step < product.left.columns; step += depth) {
    multiply_panels(product, step, std::min(step + depth, product.left.columns));
  }
  finish_rest(product);
}

void multiply_matrices(const Product& product) {
  const auto& [left, right, is_in_panels, result, stride, fusion] = product;
  if (!is_in_panels && right.row_stride == 1 && left.column_stride == 1 &&
      takes_dot_products(right)) {
    multiply_by_dot_products(product);
    finish_rows(product);
    return;
  }
  const int depth =
      even_part(left.columns, left.column_stride == 1 ? block_depth : transposed_block_depth);
  if (left.rows <= left_block_floats / block_depth) {
    multiply_rows(product, depth);
    return;
  }
  const int tallest = left_block_floats / std::max(depth, widest_panel);
  const int height = (even_part(left.rows, tallest) + 23) / 24 * 24;  // in whole tiles
  for (int first = 0; first < left.rows; first += height) {
    multiply_rows(product.part(first, std::min(first + height, left.rows), 0, right.columns),
                  depth);
  }
}

// Turns four runs of four floats into four runs across them.
HWY_INLINE void transpose_block(const float* from, std::ptrdiff_t from_stride, float* to,
                                std::ptrdiff_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < 16; ++i) {
    to[i / 4 * to_stride + i % 4] = from[i % 4 * from_stride + i / 4];
  }
#else
  const hn::Full128<float> four;
  const auto load = [&](int run) HWY_ATTR { return hn::LoadU(four, from + run * from_stride); };
  const auto low_even = hn::InterleaveLower(four, load(0), load(2));
  const auto low_odd = hn::InterleaveLower(four, load(1), load(3));
  const auto high_even = hn::InterleaveUpper(four, load(0), load(2));
  const auto high_odd = hn::InterleaveUpper(four, load(1), load(3));
  hn::StoreU(hn::InterleaveLower(four, low_even, low_odd), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low_even, low_odd), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, high_even, high_odd), four, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(four, high_even, high_odd), four, to + 3 * to_stride);
#endif
}

void copy_any_matrix(const Matrix& from, float* to, std::ptrdiff_t stride) {
  const auto [data, rows, columns, row_stride, column_stride] = from;
  if (column_stride == 1 && columns >= lanes) {
    for (int row = 0; row < rows; ++row) {
      std::copy_n(from.row(row), columns, to + row * stride);
    }
    return;
  }
  const int block_rows = row_stride == 1 ? rows / 4 * 4 : 0;
  const int block_columns = row_stride == 1 ? columns / 4 * 4 : 0;
  for (int first = 0; first < block_rows; first += padding) {
    for (int column = 0; column < block_columns; column += 4) {
      for (int row = first; row < std::min(first + padding, block_rows); row += 4) {
        transpose_block(data + column * column_stride + row, column_stride,
                        to + row * stride + column, stride);
      }
    }
  }
  for (int column = 0; column < columns; ++column) {
    for (int row = column < block_columns ? block_rows : 0; row < rows; ++row) {
      to[row * stride + column] = data[row * row_stride + column * column_stride];
    }
  }
}

int width_of_panels() {
  return panel_width;
}

void pack_matrix(const Matrix& matrix, float* panel) {
  const std::ptrdiff_t panel_size = std::ptrdiff_t{matrix.rows} * panel_width;
  for (int first = 0; first < matrix.columns; first += panel_width, panel += panel_size) {
    const Matrix part = matrix.column_range(first, std::min(first + panel_width, matrix.columns));
    if (matrix.column_stride == 1) {
      copy_to_panel(part, panel);
      continue;
    }
    if (part.columns % lanes != 0) {
      std::fill_n(panel, panel_size, 0.0F);
    }
    copy_any_matrix(part, panel, panel_width);
  }
}

template <int Vectors>
HWY_INLINE void add_sums_of(const Matrix& matrix, const auto& at, float* sums) {
  std::array<Vec, Vectors> partial{};
  for_each_sum<1, Vectors>([&](int i, int, int)
                               HWY_ATTR { partial[i] = at.load(sums + i * lanes); });
  for (int row = 0; row < matrix.rows; ++row) {
    for_each_sum<1, Vectors>([&](int i, int, int) HWY_ATTR {
      partial[i] = hn::Add(partial[i], at.load(matrix.row(row) + i * lanes));
    });
  }
  for_each_sum<1, Vectors>([&](int i, int, int)
                               HWY_ATTR { at.store(partial[i], sums + i * lanes); });
}

void sum_columns(const Matrix& matrix, float* sums) {
  int first = 0;
  for (; first + 8 * lanes <= matrix.columns; first += 8 * lanes) {
    add_sums_of<8>(matrix, WholeVector{first}, sums);
  }
  for (; first + 4 * lanes <= matrix.columns; first += 4 * lanes) {
    add_sums_of<4>(matrix, WholeVector{first}, sums);
  }
  const Matrix rest = matrix.column_range(first, matrix.columns);
  for_each_vector(rest.columns,
                  [&](const auto& at) HWY_ATTR { add_sums_of<1>(rest, at, sums + first); });
}

}  // namespace
}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(multiply_matrices);
HWY_EXPORT(width_of_panels);
HWY_EXPORT(pack_matrix);
HWY_EXPORT(sum_columns);
HWY_EXPORT(copy_any_matrix);

void multiply_block(const Product& product) {
  const FlushDenormals flush;
  const Matrix& left = product.left;
  const int columns = product.right.columns;
  const bool may_be_sparse = columns >= widest_panel && left.columns >= widest_panel / 2 &&
                             (left.rows > 2 || left.columns > widest_panel);
  const int done = may_be_sparse ? multiply_sparse(product) : 0;
  if (done == 0) {
    HWY_DYNAMIC_DISPATCH(multiply_matrices)(product);
  } else if (done < columns) {
    HWY_DYNAMIC_DISPATCH(multiply_matrices)(product.part(0, left.rows, done, columns));
  }
}

int panel_columns() {
  return HWY_DYNAMIC_DISPATCH(width_of_panels)();
}

void pack_panels(const Matrix& matrix, float* panels) {
  HWY_DYNAMIC_DISPATCH(pack_matrix)(matrix, panels);
}

void add_block_column_sums(const Matrix& matrix, float* sums) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(sum_columns)(matrix, sums);
}

void copy_block(const Matrix& from, float* to, std::ptrdiff_t stride) {
  HWY_DYNAMIC_DISPATCH(copy_any_matrix)(from, to, stride);
}

}  // namespace hone::kernels
#endif
