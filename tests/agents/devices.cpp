#include "tests/agents/devices.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>

#include <cstdlib>

namespace hone::test {
namespace {

// The tests compare bits, and hold the GPU to the CPU's tolerances.
std::string make_cuda_exact() {
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", 0);
  at::globalContext().setDeterministicAlgorithms(true, true);
  return "cuda";
}

// Most tests call agents without a session, which would limit LibTorch's threads for them.
struct OneTorchThread final : testing::Environment {
  void SetUp() override { at::set_num_threads(1); }
};
const testing::Environment* const one_torch_thread =
    testing::AddGlobalTestEnvironment(new OneTorchThread);

}  // namespace

const std::string& accelerator() {
  static const std::string name =
      at::detail::getCUDAHooks().hasCUDA() ? make_cuda_exact() : add_simulated_device();
  return name;
}

}  // namespace hone::test
