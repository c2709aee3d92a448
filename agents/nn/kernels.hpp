#pragma once

// The vector code of the fused backend. Highway compiles it for several instruction sets and picks
// one at run time. It passes NaNs on, and on x86 its arithmetic treats denormal numbers as zero.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "agents/nn/update_rule.hpp"

namespace hone::kernels {

// Floats in a cache line, and in the widest vector.
inline constexpr int padding = 16;

// Scratch floats that start on a cache line. It allocates only to grow.
class Buffer {
 public:
  // Room for a matrix. Growing discards the contents.
  float* reserve(std::size_t rows, std::size_t columns);
  const float* data() const { return storage_.data() + offset_; }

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
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix last_columns(int count) const {
    return {data + (columns - count) * column_stride, rows, count, row_stride, column_stride};
  }
};

// The right factor of a product, cut into panels of columns that are two vectors wide.
struct Panels {
  const float* data = nullptr;
  int rows = 0;
  int columns = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t panel_stride = 0;
};

class Packed {
 public:
  // Copies `matrix`, so that the kernel reads each panel front to back.
  void pack(const Matrix& matrix);
  // Like `pack`, but a small matrix of whole vectors is read where it is.
  const Packed& view(const Matrix& matrix);

  const Panels& panels() const { return panels_; }

 private:
  Buffer buffer_;
  Panels panels_;
};

// What happens to each element of a product while it is still in a register.
enum class Finish : std::uint8_t {
  none,
  relu,
  tanh,
  relu_slope,  // times ReLU's derivative, found from its output
  tanh_slope,
};

struct Fusion {
  // A row that is added to each row, readable up to a multiple of `padding`.
  const float* bias = nullptr;
  // Adds what the result holds already. Not together with a bias.
  bool accumulate = false;
  Finish finish = Finish::none;
  // For the slopes: the activation's outputs, laid out like the result.
  const float* activations = nullptr;
};

// result = finish(left * right + bias or result), row-major. Each element is summed in one fixed
// order, so a row's bits do not depend on the other rows of its batch.
void multiply(const Matrix& left, const Packed& right, float* result, const Fusion& fusion);

// Adds the sum of each column of a row-major matrix to `sums`.
void add_column_sums(const Matrix& matrix, float* sums);

// The spans below are multiples of `padding` long.

double sum_of_squares(std::span<const float> values);
// target = (1 - tau) * target + tau * source
void blend(std::span<float> target, std::span<const float> source, double tau);
// Clamps each value to within `bound` of zero.
void clamp(std::span<float> values, float bound);
// One optimiser step. It leaves the gradients zero.
void update(const UpdateRule& rule, std::span<float> values, float* gradients, float* first_moments,
            float* second_moments);

}  // namespace hone::kernels
