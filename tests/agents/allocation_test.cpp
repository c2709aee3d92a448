#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/support/agents.hpp"

namespace {

std::atomic<std::int64_t> allocations = 0;

}  // namespace

// Every tensor and every container goes through these.
void* operator new(std::size_t size) {
  ++allocations;
  void* memory = std::malloc(size);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

namespace hone::test {
namespace {

std::int64_t steady_allocations(const std::string& agent, const std::string& id,
                                const std::string& settings, Backend backend = Backend::fused) {
  const auto env = find_env(id).factory();
  Learner learner(agent, *env, settings, {backend, "cpu", 1});
  learner.progress.episodes.reserve(1000);
  learner.train(2000, 1000);
  const std::int64_t before = allocations;
  learner.train(2000);
  return allocations - before;
}

TEST(FusedPath, AllocatesNothingInItsSteadyState) {
  const std::string replay = "net_arch=[16] batch_size=16 buffer_size=700 norm_obs=true ";
  EXPECT_EQ(steady_allocations("ppo", "CartPole", "n_steps=300 norm_obs=true"), 0);
  EXPECT_EQ(steady_allocations("ppo", "Pendulum", "n_steps=300 norm_reward=true"), 0);
  EXPECT_EQ(steady_allocations("a2c", "Pendulum", ""), 0);
  EXPECT_EQ(steady_allocations("qtable", "FrozenLake", ""), 0);
  EXPECT_EQ(steady_allocations("ddqn", "CartPole", replay + "target_update_interval=50"), 0);
  EXPECT_EQ(steady_allocations("qrdqn", "CartPole", replay + "n_quantiles=5 dueling=true"), 0);
  EXPECT_EQ(steady_allocations("td3", "Pendulum", replay + "norm_return=true action_noise=ou"), 0);
  EXPECT_EQ(steady_allocations("sac", "Pendulum", replay), 0);
  EXPECT_GT(steady_allocations("a2c", "Pendulum", "", Backend::torch), 0);
}

}  // namespace
}  // namespace hone::test
