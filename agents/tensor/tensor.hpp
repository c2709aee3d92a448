#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <span>
#include <utility>
#include <vector>

namespace hone {

using Tensor = at::Tensor;
// One matrix for each head of a network, or for each network of an ensemble.
using Heads = std::vector<Tensor>;

// Zeros on the CPU.
Tensor host_matrix(std::int64_t rows, std::int64_t columns, at::ScalarType type = at::kFloat);
// Throws InputError, naming `what` and its size, if that much memory is not there.
void require_memory(double bytes, const std::string& what, at::Device device = at::kCPU);
// Throws std::logic_error, naming `what`, unless it fits. For checks of shapes.
void require_shape(bool fits, const char* what);

// The elements of a contiguous tensor on the CPU.
template <class T = float>
std::span<T> elements(const Tensor& tensor) {
  if (!tensor.is_cpu() || !tensor.is_contiguous() ||
      tensor.dtype() != caffe2::TypeMeta::Make<T>()) {
    throw std::logic_error("expected a contiguous CPU tensor of another type");
  }
  return {static_cast<T*>(tensor.data_ptr()), static_cast<std::size_t>(tensor.numel())};
}

// The same, or nothing where the tensor is undefined.
template <class T = float>
std::span<T> elements_if_defined(const Tensor& tensor) {
  return tensor.defined() ? elements<T>(tensor) : std::span<T>();
}

// The memory of a contiguous tensor of floats or of bytes on the CPU.
std::span<std::uint8_t> bytes_of(const Tensor& tensor);
inline std::span<std::uint8_t> bytes_of_row(const Tensor& matrix, std::int64_t row) {
  const std::size_t row_bytes = matrix.size(1) * matrix.itemsize();
  return bytes_of(matrix).subspan(row * row_bytes, row_bytes);
}

// Gives a matrix from `host_matrix` this many rows. It allocates only to grow past its largest size
// so far, which `resize_` does not promise.
void resize_rows(Tensor& matrix, std::int64_t rows);
inline void set_rows(Tensor& matrix, std::int64_t rows) {
  if (rows != matrix.size(0)) {
    resize_rows(matrix, rows);
  }
}

// A scalar is a tensor with no dimensions. Losses, norms and learning rates are scalars on the
// device of the weights, so that an update never waits for one.
Tensor make_scalar(double number = 0, at::Device device = at::kCPU);
// Of any floating type. On a device, it waits.
double number_of(const Tensor& scalar);
// For a scalar from `make_scalar`. On a device, it does not wait.
void set_number(const Tensor& scalar, double number);

}  // namespace hone
