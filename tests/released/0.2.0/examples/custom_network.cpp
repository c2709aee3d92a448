// A torch::nn::Module of our own as the network of PPO.

#include <torch/nn/modules/linear.h>

#include <hone/agents/agents.hpp>
#include <hone/agents/custom_network.hpp>
#include <hone/agents/train.hpp>
#include <hone/envs/envs.hpp>
#include <iostream>

namespace {

// A gated layer with a skip around it.
class Gated : public torch::nn::Module {
 public:
  explicit Gated(const std::vector<std::int64_t>& shape)
      : in_(register_module("in", torch::nn::Linear(shape[0], 32))),
        gate_(register_module("gate", torch::nn::Linear(32, 64))) {}

  at::Tensor forward(const at::Tensor& obs) {
    const at::Tensor x = in_(obs).tanh();
    return x + at::glu(gate_(x));
  }

 private:
  torch::nn::Linear in_;
  torch::nn::Linear gate_;
};

}  // namespace

int main() {
  hone::register_network<Gated>("gated");
  const hone::OpenedEnv env = hone::open_env("CartPole-v1");
  // The layers of net_arch and the linear heads follow the module.
  const hone::TrainResult result =
      hone::train("ppo", *env.factory,
                  {.settings = {"custom_network=gated", "net_arch=[64]"}, .env_name = env.id});
  std::cout << "Scored " << result.score->mean() << '\n';

  // The file loads in any program that has registered the same network.
  const auto policy = hone::load_policy(result.run / "policy.safetensors");
  std::cout << "Loaded, it scored " << hone::evaluate(*policy, *env.factory, {}).mean() << '\n';
}
