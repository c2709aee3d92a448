#pragma once

#include "tests/agents/simulated_device.hpp"
#include "tests/support/agents.hpp"

namespace hone::test {

// "cuda" where there is a GPU, and elsewhere "simulated".
const std::string& accelerator();

// For tests of what only the simulated device can count or refuse.
class Simulated : public testing::Test {
 protected:
  void SetUp() override {
    if (accelerator() != "simulated") {
      GTEST_SKIP() << "this needs the simulated device";
    }
  }
};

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
