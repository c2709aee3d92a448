// Trains until the craft hovers well, then saves, loads, acts and records.

#include <hone/agents/agents.hpp>
#include <hone/agents/train.hpp>
#include <hone/viz/viz.hpp>
#include <iostream>

#include "hover.hpp"

int main() {
  HoverFactory env;
  const auto until_good = [](const hone::LogPoint& log) {
    return log["eval/mean_reward"] > 150 ? hone::Next::stop : hone::Next::go_on;
  };
  const hone::TrainResult result = hone::train(
      "ppo", env,
      {.settings = {"steps=1e6", "n_envs=8", "n_steps=256", "norm_obs=true", "norm_reward=true"},
       .on_log = until_good,
       .env_name = "Hover-v0"});
  hone::save_policy(*result.policy, "hover.safetensors");
  std::cout << "Scored " << result.score->mean() << " after " << result.steps << " steps\n";

  const std::unique_ptr<hone::Policy> policy = hone::load_policy("hover.safetensors");
  hone::Actor actor(*policy);
  Hover craft({});
  std::array<float, 6> obs{};
  craft.reset(1, obs);
  for (int step = 0; step < 200; ++step) {
    craft.step(actor.act(obs), obs);
  }
  std::cout << "Ended " << std::hypot(obs[0], obs[1]) << " m from the middle\n";
  hone::record(*policy, env, "hover.png", {.title = "Hover"});
}
