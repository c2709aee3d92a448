#pragma once

// Matrix products for the fused backend. They use the calling thread's pool, and their bits do not
// depend on it.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/os/parallel.hpp"

namespace hone::kernels {

// Floats in a cache line, and in the widest vector.
inline constexpr int padding = 16;

// Scratch floats that start on a cache line. It allocates only to grow.
class Buffer {
 public:
  // Room for a matrix, and for a vector more. Growing discards the contents.
  float* reserve(std::size_t rows, std::size_t columns);
  float* data() { return storage_.data() + offset_; }

 private:
  std::vector<float> storage_;
  std::size_t offset_ = 0;
};

// A view in which one of the two strides is 1.
struct Matrix {
  const float* data = nullptr;
  int rows = 0;
  int columns = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;

  static Matrix row_major(const float* data, int rows, int columns) {
    return {data, rows, columns, columns, 1};
  }
  const float* row(std::ptrdiff_t number) const { return data + number * row_stride; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix row_range(std::ptrdiff_t first, std::ptrdiff_t last) const {
    return {row(first), static_cast<int>(last - first), columns, row_stride, column_stride};
  }
  Matrix column_range(std::ptrdiff_t first, std::ptrdiff_t last) const {
    return transposed().row_range(first, last).transposed();
  }
};

// A copy of a product's right factor, in the order in which the kernel reads it. It pays for a
// factor that is used several times, or that is not row-major.
class Packed {
 public:
  void pack(const Matrix& matrix);

  // Where it is in panels, only the start of every 64th column is where the strides say.
  const Matrix& matrix() const { return matrix_; }
  bool is_in_panels() const { return is_in_panels_; }

 private:
  Buffer buffer_;
  Matrix matrix_;
  bool is_in_panels_ = false;
};

// What happens to each element of a result while it is still in the cache.
enum class Finish : std::uint8_t {
  none,
  relu,
  tanh,
  relu_slope,  // times ReLU's derivative, found from its output
  tanh_slope,
};

struct Fusion {
  // A row that is added to each row.
  const float* bias = nullptr;
  // Adds what the result holds already. Not together with a bias.
  bool accumulate = false;
  Finish finish = Finish::none;
  // For the slopes: the activation's outputs, laid out like the result.
  const float* activations = nullptr;
};

// Rough costs for the loops of parallel.hpp: of reading and writing one float, and of this many
// multiply-adds.
inline constexpr double pass_nanoseconds = 0.15;
constexpr double nanoseconds_for(double multiply_adds) {
  return multiply_adds * 0.025;
}

// result = finish(left * right + bias or result), row-major. Each element is summed in one fixed
// order, so a row's bits do not depend on the other rows of its batch. Either `right` is packed and
// `left` row-major, or `right` is row-major.
void multiply(const Matrix& left, const Packed& right, float* result, const Fusion& fusion);
void multiply(const Matrix& left, const Matrix& right, float* result, const Fusion& fusion);

// sums += leftᵀ * right, for row-major matrices with a row for each sample.
void add_outer_products(const Matrix& left, const Matrix& right, float* sums);
// Adds the sum of each column of a row-major matrix to `sums`.
void add_column_sums(const Matrix& matrix, float* sums);

// to[row * stride + column] = from(row, column)
void copy_matrix(const Matrix& from, float* to, std::ptrdiff_t stride);

// Sums over the rows of a batch, of which threads can share the rows. Each block of rows adds to
// zeros of its own, and the blocks are then added in their order.
class BlockSums {
 public:
  // For `size` sums, with at least `least_rows` in a block.
  BlockSums(int rows, std::size_t size, int least_rows = 256);
  // With other blocks, and with memory of the caller's for their sums.
  BlockSums(const Blocks& blocks, std::size_t size, Buffer& parts);

  // Calls `body(first, last, sums)`, which adds those rows to those sums. A row costs
  // `nanoseconds`. After the first constructor, the body must not sum over several blocks itself.
  template <class Body>
  void add_to(float* sums, double nanoseconds, const Body& body) const {
    blocks_.for_each(nanoseconds, [&](int block, std::int64_t first, std::int64_t last) {
      body(first, last, block == 0 ? sums : cleared_part(block));
    });
    add_parts(sums);
  }

 private:
  float* cleared_part(int block) const;
  void add_parts(float* sums) const;

  std::size_t size_;
  std::size_t stride_;
  Blocks blocks_;
  // For each block but the first.
  float* parts_;
};

}  // namespace hone::kernels
