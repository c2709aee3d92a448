#include "agents/tensor/engine.hpp"

#include <ATen/detail/CUDAHooksInterface.h>

#include <hone/core/error.hpp>

#include "core/base/text.hpp"

namespace hone {
namespace {

// Plain "cuda" spreads a machine's ranks over its GPUs.
at::Device find_device(const std::string& name, int local_rank) {
  if (name == "cpu") {
    return at::kCPU;
  }
  if (c10::is_privateuse1_backend_registered() && name == c10::get_privateuse1_backend()) {
    return {at::kPrivateUse1, 0};  // one that this program has added to LibTorch
  }
  const std::string index_text = name.starts_with("cuda:") ? name.substr(5) : "";
  const std::int64_t index = name == "cuda" ? 0 : parse_integer(index_text).value_or(-1);
  if (index < 0) {
    throw InputError("device takes cpu, cuda or cuda:N, not " + quote(name));
  }
  const auto refuse = [&](const std::string& reason) {
    throw InputError(concat("cannot use the device ", name, ": ", reason));
  };
  const at::CUDAHooksInterface& cuda = at::detail::getCUDAHooks();
  if (!cuda.isBuilt()) {
    refuse("this Hone was built without CUDA; build it with HONE_CUDA=ON");
  }
  if (!cuda.hasCUDA()) {
    refuse("CUDA finds no GPU, or no driver that is new enough");
  }
  const auto count = static_cast<int>(static_cast<std::uint8_t>(cuda.deviceCount()));
  if (index >= count) {
    refuse(concat("the number of GPUs is ", count));
  }
  return {at::kCUDA, static_cast<at::DeviceIndex>(name == "cuda" ? local_rank % count : index)};
}

// A GPU that this LibTorch has no code for is found like any other, and fails at its first kernel.
void try_kernel(at::Device device) {
  try {
    number_of(make_scalar(0, device).add_(1));
  } catch (const c10::Error& error) {
    throw InputError(concat("cannot use the device ", device.str(),
                            ": it cannot run this LibTorch's kernels, most likely because the GPU "
                            "or its driver is too old for it (",
                            split(error.what_without_backtrace(), '\n')[0], ")"));
  }
}

}  // namespace

TorchScope::Cuda cuda_use_of(const Compute& compute) {
  using enum TorchScope::Cuda;
  if (!compute.device.starts_with("cuda")) {
    return unused;
  }
  return compute.tf32 ? tf32 : exact;
}

Engine start_engine(const Compute& compute, const std::string& needs_torch) {
  if (compute.backend == Backend::fused && !needs_torch.empty()) {
    throw InputError(needs_torch +
                     " does not combine with backend=fused, which has no code for it");
  }
  if (compute.backend == Backend::fused && compute.device.starts_with("cuda")) {
    throw InputError("the fused backend runs on the CPU only; use --backend torch with a GPU");
  }
  Team& team = team_of(compute);
  const at::Device device = find_device(compute.device, team.place().local_rank);
  const bool fused = compute.backend != Backend::torch && device.is_cpu() && needs_torch.empty();
  Engine engine{fused ? Backend::fused : Backend::torch, device, &team,
                fused ? 1 : compute.torch_threads, cuda_use_of(compute)};
  if (!device.is_cpu()) {
    try_kernel(device);
  }
  if (!device.is_cpu() && compute.cuda_graphs) {
    engine.graphs = compute.graph_tally ? compute.graph_tally : std::make_shared<GraphTally>();
  }
  return engine;
}

void accumulate(const Tensor& sum, const Tensor& addend, const Engine& engine) {
  if (engine.fused()) {
    const std::span<float> sums = elements(sum);
    const std::span<const float> addends = elements(addend);
    for_each_range(sums.size(), 0.3, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        sums[i] += addends[i];
      }
    });
  } else {
    sum.add_(addend);
  }
}

}  // namespace hone
