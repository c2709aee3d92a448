#include "envs/api/registry.hpp"

#include <hone/core/error.hpp>

#include "core/base/text.hpp"
#include "envs/api/plugin.hpp"
#include "envs/common/factories.hpp"
#include "envs/gym/atari.hpp"
#include "envs/gym/gym_env.hpp"
#include "envs/gym/pettingzoo.hpp"
#include "envs/mujoco/factories.hpp"

#ifdef HONE_MUJOCO
#define HONE_IF_MUJOCO(factory) mujoco::factory
#else
#define HONE_IF_MUJOCO(factory) refuse_without_mujoco
#endif

namespace hone {
namespace {

EnvFactoryPtr refuse_without_mujoco() {
  throw InputError(
      "this task needs MuJoCo, and Hone was built without it; build with HONE_MUJOCO=ON, or give "
      "gym:ID to run the task through Python");
}

// With those that this build lacks.
const std::vector<EnvEntry>& known_envs() {
  using enum Velocity;
  using enum Actions;
  constexpr bool shares_name = true;
  static const std::vector<EnvEntry> envs{
      {"CartPole-v1", "Balance a pole on a cart", [] { return cart_pole(shown); }},
      {"Pendulum-v1", "Swing a pendulum up and hold it", [] { return pendulum(shown); }},
      {"Acrobot-v1", "Swing two links above a line", acrobot},
      {"MountainCar-v0", "Rock a weak car up a hill", [] { return mountain_car(discrete, shown); }},
      {"MountainCarContinuous-v0", "The car with a throttle",
       [] { return mountain_car(continuous, shown); }},
      {"CartPoleNoVel-v1", "The cart with its velocities hidden", [] { return cart_pole(hidden); }},
      {"PendulumNoVel-v1", "The pendulum with its velocity hidden",
       [] { return pendulum(hidden); }},
      {"MountainCarContinuousNoVel-v0", "The car with a throttle and its velocity hidden",
       [] { return mountain_car(continuous, hidden); }},
      {"LunarLander-v3", "Land between the flags", [] { return lunar_lander(discrete); }},
      {"LunarLanderContinuous-v3", "The lander with throttles",
       [] { return lunar_lander(continuous); }},
      {"BipedalWalker-v3", "Walk over rough ground", [] { return bipedal_walker(Course::normal); }},
      {"BipedalWalkerHardcore-v3", "Walk over stumps, pits and stairs",
       [] { return bipedal_walker(Course::hardcore); }},
      {"BlockPush-v0", "Push a block to a goal, for a sparse reward", block_push, shares_name},
      {"AirHockey-v0", "Air hockey, for two players at once", air_hockey, shares_name},
      {"InvertedPendulum-v5", "Balance a pole on a cart, in MuJoCo",
       HONE_IF_MUJOCO(inverted_pendulum), shares_name},
      {"InvertedDoublePendulum-v5", "Balance one pole on top of another",
       HONE_IF_MUJOCO(inverted_double_pendulum), shares_name},
      {"Reacher-v5", "Bring an arm's tip to a target", HONE_IF_MUJOCO(reacher), shares_name},
      {"Swimmer-v5", "Swim with three links", HONE_IF_MUJOCO(swimmer), shares_name},
      {"Hopper-v5", "Hop forward on one leg", HONE_IF_MUJOCO(hopper), shares_name},
      {"HalfCheetah-v5", "Run with a front leg and a back leg", HONE_IF_MUJOCO(half_cheetah),
       shares_name},
      {"Walker2d-v5", "Walk upright on two legs, in a plane", HONE_IF_MUJOCO(walker_2d),
       shares_name},
      {"Ant-v5", "Walk on four legs", HONE_IF_MUJOCO(ant), shares_name},
      {"Humanoid-v5", "Run upright with 17 motors", HONE_IF_MUJOCO(humanoid), shares_name},
      {"FrozenLake-v1", "Cross slippery ice; observations are discrete", frozen_lake},
      {"DeepSea-v0", "Find a reward that random actions never reach", deep_sea},
      {"Catch-v0", "Catch a falling ball, seen as pixels", catch_ball},
      {"Memory-v0", "Recall a cue at the end of a corridor", memory_corridor},
      {"Gamble-v0", "Take a bet, whose return has two values", gamble},
      {"BitFlip-v0", "Flip bits until they match a goal", bit_flip, shares_name},
      {"TicTacToe", "Three in a row, for two players", tic_tac_toe},
      {"ConnectFour", "Drop discs to make four in a row, for two players", connect_four},
      {"Othello", "Outflank and turn discs, for two players", othello},
  };
  return envs;
}

}  // namespace

const std::vector<EnvEntry>& builtin_envs() {
  static const std::vector<EnvEntry> envs = [] {
    std::vector<EnvEntry> built = known_envs();
    std::erase_if(built, [](const EnvEntry& env) { return env.factory == refuse_without_mujoco; });
    return built;
  }();
  return envs;
}

const EnvEntry* lookup_env(std::string_view name) {
  const std::string typed = lower_case(name);
  for (const EnvEntry& env : known_envs()) {
    const std::string id = lower_case(env.id);
    if (typed == id || typed == id.substr(0, id.rfind("-v"))) {
      return &env;
    }
  }
  return nullptr;
}

const EnvEntry& find_env(std::string_view name) {
  if (const EnvEntry* env = lookup_env(name)) {
    return *env;
  }
  std::vector<std::string> ids;
  for (const EnvEntry& env : builtin_envs()) {
    ids.emplace_back(env.id);
  }
  throw InputError(
      unknown_name("environment", name, ids,
                   "see hone list, or give gym:ID, atari:GAME, pettingzoo:MODULE or the "
                   "path of a plug-in's .so"));
}

OpenedEnv open_env(std::string_view name) {
  if (const std::optional<std::string> id = gym_id_in(name)) {
    return {concat(gym_prefix, *id), "From Gymnasium", gym_env(*id)};
  }
  if (const std::optional<std::string> module = pettingzoo_module_in(name)) {
    return {concat(pettingzoo_prefix, *module), "From PettingZoo",
            make_multi_agent_env_factory(pettingzoo_maker(*module))};
  }
  if (is_atari_name(name)) {
    return open_atari(name);
  }
  if (is_plugin_path(name)) {
    return open_plugin(std::string(name));
  }
  const EnvEntry& entry = find_env(name);
  return {std::string(entry.id), std::string(entry.summary), entry.factory()};
}

bool names_code(std::string_view name) {
  const std::optional<std::string> id = gym_id_in(name);
  return id ? id->find(':') != std::string::npos
            : pettingzoo_module_in(name) || is_plugin_path(name);
}

}  // namespace hone
