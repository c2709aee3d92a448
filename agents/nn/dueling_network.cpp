// Duelling heads (Wang et al. 2016): Q = V + A - mean A, for each atom of a distribution alike.

#include <ATen/TensorOperators.h>

#include "agents/nn/network.hpp"

namespace hone {
namespace {

class DuelingNetwork final : public Network {
 public:
  DuelingNetwork(std::unique_ptr<Network> inner, int atoms, const Parameters& parameters)
      : Network(parameters), inner_(std::move(inner)), atoms_(atoms) {}

  const Heads& infer(const Inputs& inputs) override {
    return combine(inner_->infer(inputs), inferred_);
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    return combine(inner_->forward(inputs), outputs_);
  }

  void run_backward(std::span<const Tensor> gradients) override {
    Heads streams;
    for (const Tensor& gradient : gradients) {
      const Tensor by_action = gradient.unflatten(1, {-1, atoms_});
      const Tensor total = by_action.sum(1, true);
      streams.push_back(
          by_action.sub(total, 1 / static_cast<double>(by_action.size(1))).flatten(1));
      streams.push_back(total.flatten(1));
    }
    inner_->backward(streams);
  }

  const Heads& combine(const Heads& streams, Heads& combined) const {
    combined.clear();
    for (std::size_t i = 0; i < streams.size(); i += 2) {
      const Tensor advantages = streams[i].unflatten(1, {-1, atoms_});
      const Tensor base =
          streams[i + 1].sub(advantages.sum(1), 1 / static_cast<double>(advantages.size(1)));
      combined.push_back((advantages + base.unsqueeze(1)).flatten(1));
    }
    return combined;
  }

  std::unique_ptr<Network> inner_;
  int atoms_;
  Heads inferred_;
  Heads outputs_;
};

}  // namespace

std::unique_ptr<Network> with_dueling(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                                      const Parameters& parameters) {
  return std::make_unique<DuelingNetwork>(std::move(inner), spec.dueling_atoms, parameters);
}

}  // namespace hone
