#pragma once

#include <hone/core/settings.hpp>
#include <optional>

#include "agents/nn/network_spec.hpp"
#include "agents/preprocess/observation_encoder.hpp"

namespace hone {

// The settings that shape an agent's networks.
struct Architecture {
  std::vector<int> net_arch{64, 64};
  Activation activation = Activation::tanh;
  std::optional<std::vector<int>> critic_arch;
  bool layer_norm = false;
  std::optional<std::vector<int>> conv_channels;
  std::optional<std::vector<int>> conv_kernels;
  std::optional<std::vector<int>> conv_strides;
  int residual_blocks = 0;
  int residual_channels = 32;
  std::string custom_network;
  int features_dim = 0;
  bool share_features_extractor = false;

  void declare(Settings& settings, bool has_critic);
  // Without the last two, whose names a user's own agent may have taken.
  void declare_for_model(Settings& settings, bool has_critic);

  // These throw InputError if the settings do not fit each other or the observations.
  NetworkSpec actor(std::string name, const ObservationEncoder& encoder,
                    std::vector<int> heads) const;
  // Any extractor that it shares is that of the network "actor".
  NetworkSpec critic(std::string name, const ObservationEncoder& encoder, int actions) const;
};

}  // namespace hone
