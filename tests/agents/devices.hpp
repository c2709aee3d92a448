#pragma once

#include <atomic>

#include "tests/support/agents.hpp"

namespace hone::test {

// "cuda" where there is a GPU. Elsewhere "simulated", a device that computes on the CPU but has
// tensors of its own, and like a GPU refuses to mix them with the CPU's.
const std::string& accelerator();

// Between the CPU and the simulated device.
struct Traffic {
  std::atomic<int> uploads = 0;
  // Those that came from pageable memory, or that the CPU waited for.
  std::atomic<int> slow_uploads = 0;
  std::atomic<int> downloads = 0;
};
Traffic& traffic();

// Both backends on the CPU, and torch on the accelerator.
inline auto every_placement() {
  return testing::Values(Compute{Backend::fused, "cpu", 1}, Compute{Backend::torch, "cpu", 1},
                         Compute{Backend::torch, accelerator(), 1});
}

inline std::string name_of(const Compute& compute) {
  return compute.device == "cpu" ? name_of(compute.backend) : compute.device;
}

inline std::string placement_suffix(const testing::TestParamInfo<Compute>& info) {
  return name_of(info.param);
}

}  // namespace hone::test
