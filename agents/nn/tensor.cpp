#include "agents/nn/tensor.hpp"

#include <ATen/Parallel.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/zeros.h>

#include <hone/core/error.hpp>

#include "core/os.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

at::Device find_device(const std::string& name) {
  if (name == "cpu") {
    return at::kCPU;
  }
  const std::string index_text = name.starts_with("cuda:") ? name.substr(5) : "";
  const std::int64_t index = name == "cuda" ? 0 : parse_integer(index_text).value_or(-1);
  if (index < 0) {
    throw InputError("device takes cpu, cuda or cuda:N, not " + quote(name));
  }
  const at::CUDAHooksInterface& cuda = at::detail::getCUDAHooks();
  if (!cuda.hasCUDA()) {
    throw InputError(concat("cannot use the device ", name,
                            ": this build's LibTorch has no CUDA, or there is no GPU"));
  }
  if (index >= cuda.deviceCount()) {
    throw InputError(concat("cannot use the device ", name, ": the number of GPUs is ",
                            static_cast<int>(cuda.deviceCount())));
  }
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

}  // namespace

Engine start_engine(const Compute& compute, const std::string& beyond_fused) {
  if (compute.backend == Backend::fused && !beyond_fused.empty()) {
    throw InputError(beyond_fused +
                     " does not combine with backend=fused, which runs only dense networks");
  }
  if (compute.backend == Backend::fused && compute.device.starts_with("cuda")) {
    throw InputError("the fused backend runs on the CPU only; use --backend torch with a GPU");
  }
  const at::Device device = find_device(compute.device);
  const bool fused = compute.backend != Backend::torch && device.is_cpu() && beyond_fused.empty();
  at::set_num_threads(fused ? 1 : compute.torch_threads);
  return {fused ? Backend::fused : Backend::torch, device};
}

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
