#include "agents/backends/backends.hpp"

namespace hone {

Engine start_engine(const Compute& compute, std::span<const NetworkSpec> specs) {
  std::string needs_torch;
  for (const NetworkSpec& spec : specs) {
    needs_torch = needs_torch.empty() ? setting_without_twin(spec.layers()) : needs_torch;
  }
  return start_engine(compute, needs_torch);
}

std::unique_ptr<Network> make_network(const LayerList& list, const Parameters& parameters) {
  if (list.has_noise()) {
    return make_noisy_network(list, parameters);
  }
  if (list.selects_rows) {
    return make_selecting_network(list, parameters);
  }
  return parameters.engine().fused() ? make_fused_network(list, parameters)
                                     : make_torch_network(list, parameters);
}

}  // namespace hone
