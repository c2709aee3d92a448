// A simulator that owns the main loop and exists only once, as a game engine does.

#include <algorithm>
#include <cmath>
#include <hone/agents/hosted_training.hpp>
#include <iostream>

namespace {

// Its state is global: a paddle, and a ball that falls towards it.
struct World {
  float paddle = 0;
  float ball_x = 0;
  float ball_y = 0;
} world;

void load_level(std::uint64_t seed) {
  world = {0, static_cast<float>(hone::Rng(seed).uniform(-1, 1)), 1};
}

void tick(int steering) {
  world.paddle = std::clamp(world.paddle + 0.1F * static_cast<float>(steering), -1.0F, 1.0F);
  world.ball_y -= 0.0625F;
}

}  // namespace

int main() {
  hone::EnvSpec spec;
  spec.observation = hone::Space::uniform_box(-1, 1, {3});
  spec.action = hone::Space::discrete(3);
  hone::HostedTraining training("ppo", spec,
                                {.settings = {"steps=40000", "n_steps=512"}, .env_name = "Paddle"});

  while (const auto request = training.next()) {
    hone::StepResult result;
    if (request->is_reset) {
      load_level(request->seed);
    } else {
      tick(request->action.index() - 1);
      result.terminated = world.ball_y <= 0;
      result.reward = result.terminated && std::abs(world.paddle - world.ball_x) < 0.25F ? 1 : 0;
    }
    training.answer(std::array{world.paddle, world.ball_x, world.ball_y}, result);
  }
  std::cout << "Scored " << training.result().score->mean() << ", the share of balls caught\n";
}
