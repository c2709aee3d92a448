#pragma once

#include <hone/core/env_factory.hpp>
#include <hone/core/game.hpp>
#include <hone/core/multi_agent_env.hpp>
#include <hone/core/scene.hpp>
#include <hone/core/tensor_file.hpp>
#include <type_traits>

namespace hone {

/// Internal. Rises with every change to what a compiled plug-in shares with Hone: the layout of the
/// classes in these headers, and how a batch of environments is saved. An older plug-in is then
/// rebuilt.
inline constexpr int plugin_version = 2;

/// Internal.
template <class... Types>
constexpr std::size_t hash_of_sizes() {
  std::size_t hash = 0;
  ((hash = hash * 1009 + sizeof(Types)), ...);
  return hash;
}

/// Internal. What a plug-in exports. `HONE_PLUGIN` fills it in.
struct Plugin {
  /// First in every version, so that it can always be read.
  int version = plugin_version;
  /// Differs under another standard library, or its debugging mode.
  std::size_t layout =
      hash_of_sizes<EnvSpec, StepResult, EnvFactory, VecEnvOptions, VecStep, Episode, Settings,
                    Setting, Scene, Shape, TensorFile, GameSpec, Board, StepInfo, LearningSignal,
                    RoleSpec, MultiAgentEnvSpec, PlayerState>();
  const char* name = nullptr;
  /// One of these three is set.
  std::unique_ptr<EnvFactory> (*env)() = nullptr;
  std::unique_ptr<Game> (*game)() = nullptr;
  std::unique_ptr<MultiAgentEnvMaker> (*multi_agent_env)() = nullptr;

  template <class T>
  static constexpr Plugin of(const char* name) {
    Plugin plugin{.name = name};
    if constexpr (std::is_base_of_v<Game, T>) {
      plugin.game = []() -> std::unique_ptr<Game> { return std::make_unique<T>(); };
    } else if constexpr (std::is_base_of_v<MultiAgentEnv, T> ||
                         std::is_base_of_v<MultiAgentEnvMaker, T>) {
      using Maker =
          std::conditional_t<std::is_base_of_v<MultiAgentEnv, T>, MultiAgentEnvMakerOf<T>, T>;
      plugin.multi_agent_env = []() -> std::unique_ptr<MultiAgentEnvMaker> {
        return std::make_unique<Maker>();
      };
    } else {
      using Factory = std::conditional_t<std::is_base_of_v<Env, T>, EnvFactoryOf<T>, T>;
      plugin.env = []() -> std::unique_ptr<EnvFactory> { return std::make_unique<Factory>(); };
    }
    return plugin;
  }
};

}  // namespace hone

/// Makes a shared library the environment called `name`. The type is an `Env`, an `EnvFactory`, a
/// `MultiAgentEnv`, a `MultiAgentEnvMaker` or a `Game`. Write it once, outside any namespace:
/// `HONE_PLUGIN("Hover-v0", Hover);`
#define HONE_PLUGIN(name, ...)                                                                   \
  extern "C" __attribute__((visibility("default"))) constinit const ::hone::Plugin hone_plugin = \
      ::hone::Plugin::of<__VA_ARGS__>(name)
