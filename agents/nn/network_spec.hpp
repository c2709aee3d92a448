#pragma once

#include <cstdint>
#include <hone/core/settings.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hone {

enum class Activation : std::uint8_t { tanh, relu };
inline const std::vector<std::string> activation_names{"tanh", "relu"};

inline constexpr int widest_layer = 65'536;
inline constexpr int most_critics = 64;

// A dense layer. Its parameters are "`name`.weight", [outputs, inputs], and "`name`.bias".
struct LayerSpec {
  std::string name;
  int inputs = 0;
  int outputs = 0;

  std::string weight() const { return name + ".weight"; }
  std::string bias() const { return name + ".bias"; }
};

// An architecture as data: hidden layers with an activation after each, then linear heads that all
// read the last of them.
struct NetworkSpec {
  std::string name;
  int observations = 0;
  // The width of the action that is joined to the observation, in a critic of actions.
  int actions = 0;
  std::vector<int> hidden;
  Activation activation = Activation::tanh;
  std::vector<int> heads;

  // The hidden layers, then the heads.
  std::vector<LayerSpec> layers() const;
};

// The settings that shape an agent's networks.
struct Architecture {
  std::vector<int> net_arch{64, 64};
  Activation activation = Activation::tanh;
  std::optional<std::vector<int>> critic_arch;

  void declare(Settings& settings, bool has_critic);

  NetworkSpec actor(std::string name, int observations, std::vector<int> heads) const {
    return {std::move(name), observations, 0, net_arch, activation, std::move(heads)};
  }
  NetworkSpec critic(std::string name, int observations, int actions) const {
    return {std::move(name), observations, actions, critic_arch.value_or(net_arch),
            activation,      {1}};
  }
};

}  // namespace hone
