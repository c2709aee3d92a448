#include "agents/nn/network_spec.hpp"

namespace hone {

std::vector<LayerSpec> NetworkSpec::layers() const {
  std::vector<LayerSpec> all;
  all.reserve(hidden.size() + heads.size());
  int width = observations + actions;
  for (std::size_t i = 0; i < hidden.size(); ++i) {
    all.push_back({name + ".layer" + std::to_string(i), width, hidden[i]});
    width = hidden[i];
  }
  for (std::size_t i = 0; i < heads.size(); ++i) {
    all.push_back({name + ".head" + std::to_string(i), width, heads[i]});
  }
  return all;
}

void Architecture::declare(Settings& settings, bool has_critic) {
  settings.add("net_arch", net_arch, "Widths of the hidden layers").between(1, widest_layer);
  if (has_critic) {
    settings.add("critic_arch", critic_arch, "The critic's widths, where they differ from net_arch")
        .between(1, widest_layer)
        .unset_as("auto");
  }
  settings.add_choice("activation", activation, activation_names, "Follows each hidden layer");
}

}  // namespace hone
