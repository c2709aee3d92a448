// Apart from the other optimiser tests, since this header is slow to compile.

#include <torch/optim/adam.h>

#include "agents/optim/optimizer.hpp"
#include "tests/support/tensors.hpp"

namespace hone::test {
namespace {

TEST(Adam, AgreesWithLibTorchsOwnOnBothBackends) {
  for (const Backend backend : {Backend::fused, Backend::torch}) {
    Rng rng;
    const Tensor theirs = normal_matrix(3, 7, rng);
    torch::optim::Adam reference({theirs}, torch::optim::AdamOptions(0.01));
    Parameters ours(ParameterLayout().add("w", {3, 7}), engine_of(backend));
    ours.modify("w").copy_(theirs);
    Optimizer optimizer({.learning_rate = 0.01}, ours, "the test");
    UpdateMetrics metrics;
    for (int step = 0; step < 50; ++step) {
      theirs.mutable_grad() = normal_matrix(3, 7, rng, std::exp(rng.normal()));
      ours.gradient("w").add_(theirs.grad());
      reference.step();
      optimizer.step(metrics);
    }
    EXPECT_TRUE(is_within(ours.value("w"), theirs, 2e-6)) << name_of(backend);
  }
}

}  // namespace
}  // namespace hone::test
