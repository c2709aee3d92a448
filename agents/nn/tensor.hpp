#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <hone/core/agent.hpp>
#include <span>
#include <utility>

#include "core/team.hpp"

namespace hone {

using Tensor = at::Tensor;

// A `Compute` with every choice made.
struct Engine {
  Backend backend = Backend::fused;
  at::Device device = at::kCPU;
  // Over which gradients and statistics are averaged.
  Team* team = &Team::alone();

  bool fused() const { return backend == Backend::fused; }
};

// Also sets LibTorch's thread count. Throws InputError if the device is missing or does not go with
// the backend. `beyond_fused` names what only torch can run, if anything.
Engine start_engine(const Compute& compute, const std::string& beyond_fused = "");

// Zeros on the CPU.
Tensor host_matrix(std::int64_t rows, std::int64_t columns, at::ScalarType type = at::kFloat);
// Throws InputError, naming `what` and its size, if that much memory is not there.
void require_memory(double bytes, const std::string& what);

// The elements of a contiguous tensor on the CPU.
template <class T = float>
std::span<T> elements(const Tensor& tensor) {
  TORCH_CHECK(tensor.is_cpu() && tensor.is_contiguous(), "expected a contiguous CPU tensor");
  return {static_cast<T*>(tensor.data_ptr()), static_cast<std::size_t>(tensor.numel())};
}

// Gives a matrix from `host_matrix` this many rows. It allocates only to grow past its largest size
// so far, which `resize_` does not promise.
inline void set_rows(Tensor& matrix, std::int64_t rows) {
  const std::array sizes{rows, matrix.size(1)};
  if (std::cmp_greater(rows * sizes[1] * matrix.itemsize(), matrix.storage().nbytes())) {
    matrix.resize_(sizes);
  } else if (rows != matrix.size(0)) {
    matrix.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  }
}

// Adds `addend` to `sum`, without LibTorch's dispatcher on the fused path.
inline void accumulate(const Tensor& sum, const Tensor& addend, const Engine& engine) {
  if (engine.fused()) {
    std::ranges::transform(elements(sum), elements(addend), elements(sum).begin(), std::plus());
  } else {
    sum.add_(addend);
  }
}

// Replaces tensors on the CPU with copies on `device`. All travel in one block of pinned memory,
// and the CPU does not wait for it. Those that are undefined or there already stay as they are.
void upload(std::span<Tensor* const> tensors, at::Device device);
inline void upload(std::initializer_list<Tensor*> tensors, at::Device device) {
  upload(std::span(tensors.begin(), tensors.size()), device);
}
// The other way, for floats. The CPU waits for the device, once.
void download(std::span<Tensor> tensors);

// These skip LibTorch's dispatcher where there is nothing to do, which on the fused path is always.
inline Tensor to_device(Tensor tensor, at::Device device) {
  upload({&tensor}, device);
  return tensor;
}
inline Tensor to_host(const Tensor& tensor) {
  return !tensor.defined() || tensor.is_cpu() ? tensor : tensor.to(at::kCPU);
}

// Lets `change` work on the elements of a contiguous float tensor on any device.
template <class Change>
void on_host(const Tensor& tensor, const Change& change) {
  const Tensor host = to_host(tensor);
  change(elements(host));
  if (!tensor.is_cpu()) {
    tensor.copy_(to_device(host, tensor.device()));
  }
}

// Scalars as numbers, in one transfer.
template <std::size_t Count>
std::array<double, Count> numbers_of(std::array<Tensor, Count> scalars) {
  download(scalars);
  std::array<double, Count> numbers{};
  std::ranges::transform(scalars, numbers.begin(), [](const Tensor& x) { return elements(x)[0]; });
  return numbers;
}

}  // namespace hone
