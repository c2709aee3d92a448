#include "agents/tensor/tensor.hpp"

#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "core/os/os.hpp"

namespace hone {

Tensor host_matrix(std::int64_t rows, std::int64_t columns, at::ScalarType type) {
  return at::zeros({rows, columns}, type);
}

void require_memory(double bytes, const std::string& what, at::Device device) {
  auto* allocator = device.is_cpu()
                        ? nullptr
                        : dynamic_cast<c10::DeviceAllocator*>(c10::GetAllocator(device.type()));
  const auto available = static_cast<double>(
      allocator != nullptr ? allocator->getMemoryInfo(device.index()).second : os::memory_bytes());
  if (bytes > available) {
    throw InputError(concat(what, " would take ", bytes_text(bytes), ", and there is ",
                            bytes_text(available), " of memory",
                            allocator != nullptr ? " on " + device.str() : ""));
  }
}

void require_shape(bool fits, const char* what) {
  if (!fits) {
    throw std::logic_error(concat(what, " of the wrong shape"));
  }
}

std::span<std::uint8_t> bytes_of(const Tensor& tensor) {
  if (tensor.scalar_type() == at::kByte) {
    return elements<std::uint8_t>(tensor);
  }
  const std::span<float> floats = elements(tensor);
  return {reinterpret_cast<std::uint8_t*>(floats.data()), floats.size_bytes()};
}

void resize_rows(Tensor& matrix, std::int64_t rows) {
  const std::array sizes{rows, matrix.size(1)};
  if (std::cmp_greater(rows * sizes[1] * matrix.itemsize(), matrix.storage().nbytes())) {
    matrix.resize_(sizes);
  } else {
    matrix.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  }
}

Tensor make_scalar(double number, at::Device device) {
  return at::full({}, number, at::dtype(at::kDouble).device(device));
}

double number_of(const Tensor& scalar) {
  if (!scalar.is_cpu()) {
    return scalar.item<double>();
  }
  return scalar.scalar_type() == at::kDouble ? elements<double>(scalar)[0] : elements(scalar)[0];
}

void set_number(const Tensor& scalar, double number) {
  if (scalar.is_cpu()) {
    elements<double>(scalar)[0] = number;
  } else {
    scalar.fill_(number);
  }
}

}  // namespace hone
