#include "agents/nn/tensor.hpp"

#include <ATen/ops/zeros.h>

#include <hone/core/error.hpp>

#include "core/os.hpp"
#include "core/text.hpp"

namespace hone {

Tensor host_matrix(std::int64_t rows, std::int64_t columns, at::ScalarType type) {
  return at::zeros({rows, columns}, type);
}

void require_memory(double bytes, const std::string& what) {
  const auto available = static_cast<double>(os::memory_bytes());
  if (bytes > available) {
    throw InputError(concat(what, " would take ", bytes_text(bytes), ", and there is ",
                            bytes_text(available), " of memory"));
  }
}

}  // namespace hone
