#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace hone {

/// One instance of a network of your own, as Hone uses it.
struct CustomNetwork {
  /// From a batch of observations to a row of features for each. It keeps the network alive.
  std::function<at::Tensor(const at::Tensor&)> forward;
  /// All that `forward` reads. Hone moves these into its own storage, so do not replace them.
  std::vector<std::pair<std::string, at::Tensor>> tensors;
};

/// `shape` is that of one input: the observation's, with stacked frames along its first axis, or
/// the length of its one-hot form.
using CustomNetworkMaker = std::function<CustomNetwork(const std::vector<std::int64_t>& shape)>;

/// From now on the setting `custom_network=NAME` puts this network in front of the `net_arch`
/// layers of any agent that has them, and policies that were trained with it load. Throws
/// InputError if the name is taken.
void register_network(const std::string& name, CustomNetworkMaker maker);

/// The same for a `torch::nn::Module` that is constructed from that shape, and has a method
/// `Tensor forward(Tensor)`. It always runs in evaluation mode, so that acting and learning agree.
template <class Module>
void register_network(const std::string& name) {
  register_network(name, [](const std::vector<std::int64_t>& shape) {
    const auto module = std::make_shared<Module>(shape);
    module->eval();
    CustomNetwork network{[module](const at::Tensor& x) { return module->forward(x); }, {}};
    for (const auto& group : {module->named_parameters(), module->named_buffers()}) {
      for (const auto& item : group) {
        network.tensors.emplace_back(item.key(), item.value());
      }
    }
    return network;
  });
}

}  // namespace hone
