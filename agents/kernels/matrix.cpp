#include "agents/kernels/matrix.hpp"

#include <bit>

#include "agents/kernels/matrix_kernels.hpp"

namespace hone::kernels {
namespace {

thread_local Buffer parts_of_this_thread;

std::size_t round_up(std::size_t size, std::size_t step) {
  return (size + step - 1) / step * step;
}

// A thread reads all of the right factor for each of its ranges of rows, and all of the left one
// for each range of columns. So the longer side is cut first.
void multiply_on_threads(const Product& product) {
  const int rows = product.left.rows;
  const int columns = product.right.columns;
  const int threads = threads_for(
      nanoseconds_for(static_cast<double>(rows + 2) * (product.left.columns + 8) * (columns + 4)));
  if (threads == 1) {
    multiply_block(product);
    return;
  }
  constexpr int row_step = 2;
  const int row_steps = (rows + row_step - 1) / row_step;
  const int column_steps = (columns + widest_panel - 1) / widest_panel;
  int down = 1;
  int across = 1;
  while (down * across < 2 * threads && (down < row_steps || across < column_steps)) {
    const bool is_tall = 4 * rows / down >= columns / across;
    ++(across == column_steps || (is_tall && down < row_steps) ? down : across);
  }
  const auto row_at = [&](int part) {
    return std::min<int>(rows, std::int64_t{row_steps} * part / down * row_step);
  };
  const auto column_at = [&](int part) {
    return std::min<int>(columns, std::int64_t{column_steps} * part / across * widest_panel);
  };
  for_each_on_threads(down * across, threads, [&](int part) {
    const int row = part / across;
    const int column = part % across;
    multiply_block(
        product.part(row_at(row), row_at(row + 1), column_at(column), column_at(column + 1)));
  });
}

// With few columns on the right, most lanes would be idle. So this finds the transposed sums.
void add_narrow_outer_products(const Matrix& left, const Matrix& right, float* sums) {
  constexpr int width = 4 * widest_panel;
  const double nanoseconds = nanoseconds_for(static_cast<double>(left.rows) * (right.columns + 4));
  for_each_range(
      left.columns, nanoseconds,
      [&](int first, int last) {
        alignas(64) std::array<float, 2 * padding * width> found;
        for (; first < last; first += width) {
          const Matrix part = left.column_range(first, std::min(first + width, last));
          multiply_block({right.transposed(), part, false, found.data(), width, {}});
          float* sum = sums + static_cast<std::ptrdiff_t>(first) * right.columns;
          for (int row = 0; row < part.columns; ++row) {
            for (int column = 0; column < right.columns; ++column) {
              *sum++ += found[column * width + row];
            }
          }
        }
      },
      widest_panel);
}

}  // namespace

float* Buffer::reserve(std::size_t rows, std::size_t columns) {
  if (const std::size_t needed = rows * columns + 2 * padding; storage_.size() < needed) {
    storage_ = std::vector<float>();  // so that the old and the new are not held together
    storage_.resize(needed);
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
    offset_ = (padding - address / sizeof(float) % padding) % padding;
  }
  return data();
}

void Packed::pack(const Matrix& matrix) {
  is_in_panels_ = !takes_dot_products(matrix);
  float* copy = buffer_.reserve(
      matrix.rows, is_in_panels_ ? round_up(matrix.columns, panel_columns()) : matrix.columns);
  matrix_ = {copy, matrix.rows, matrix.columns, 1, matrix.rows};
  if (!is_in_panels_) {
    copy_matrix(matrix.transposed(), copy, matrix.rows);
    return;
  }
  for_each_range(
      matrix.columns, 2 * pass_nanoseconds * matrix.rows,
      [&](int first, int last) {
        pack_panels(matrix.column_range(first, last), copy + first * matrix_.column_stride);
      },
      widest_panel);
}

void multiply(const Matrix& left, const Packed& right, float* result, const Fusion& fusion) {
  multiply_on_threads(
      {left, right.matrix(), right.is_in_panels(), result, right.matrix().columns, fusion});
}

void multiply(const Matrix& left, const Matrix& right, float* result, const Fusion& fusion) {
  multiply_on_threads({left, right, false, result, right.columns, fusion});
}

void add_outer_products(const Matrix& left, const Matrix& right, float* sums) {
  const std::size_t size = static_cast<std::size_t>(left.columns) * right.columns;
  const bool is_narrow =
      right.columns < std::min(left.columns, 2 * padding) && right.columns % padding != 0;
  BlockSums(left.rows, size)
      .add_to(sums, nanoseconds_for(static_cast<double>(left.columns + 4) * (right.columns + 4)),
              [&](std::int64_t first, std::int64_t last, float* part) {
                if (is_narrow) {
                  add_narrow_outer_products(left.row_range(first, last),
                                            right.row_range(first, last), part);
                } else {
                  multiply(left.row_range(first, last).transposed(), right.row_range(first, last),
                           part, {.accumulate = true});
                }
              });
}

void add_column_sums(const Matrix& matrix, float* sums) {
  BlockSums(matrix.rows, matrix.columns)
      .add_to(sums, pass_nanoseconds * matrix.columns,
              [&](std::int64_t first, std::int64_t last, float* part) {
                add_block_column_sums(matrix.row_range(first, last), part);
              });
}

void copy_matrix(const Matrix& from, float* to, std::ptrdiff_t stride) {
  for_each_range(
      from.rows, pass_nanoseconds * from.columns,
      [&](int first, int last) {
        copy_block(from.row_range(first, last), to + first * stride, stride);
      },
      padding);
}

// Large sums get few blocks, since threads can share their columns instead.
BlockSums::BlockSums(int rows, std::size_t size, int least_rows)
    : BlockSums(Blocks(rows, least_rows,
                       rows <= least_rows ? 1
                                          : static_cast<int>(std::bit_floor(std::clamp<std::size_t>(
                                                (1U << 20U) / size, 1, 64)))),
                size, parts_of_this_thread) {}

BlockSums::BlockSums(const Blocks& blocks, std::size_t size, Buffer& parts)
    : size_(size),
      stride_(round_up(size, padding)),
      blocks_(blocks),
      parts_(blocks.count() > 1 ? parts.reserve(blocks.count() - 1, stride_) : nullptr) {}

float* BlockSums::cleared_part(int block) const {
  float* part = parts_ + (block - 1) * stride_;
  std::fill_n(part, size_, 0.0F);
  return part;
}

void BlockSums::add_parts(float* sums) const {
  if (const int count = blocks_.count() - 1; count > 0) {
    const Matrix parts{parts_, count, static_cast<int>(size_), static_cast<std::ptrdiff_t>(stride_),
                       1};
    for_each_range(
        parts.columns, pass_nanoseconds * (count + 1),
        [&](int first, int last) {
          add_block_column_sums(parts.column_range(first, last), sums + first);
        },
        padding);
  }
}

}  // namespace hone::kernels
