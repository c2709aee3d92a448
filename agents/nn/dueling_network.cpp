// Duelling heads (Wang et al. 2016): Q = V + A - mean A, for each atom of a distribution alike.

#include <ATen/TensorOperators.h>

#include "agents/nn/network.hpp"
#include "core/rows.hpp"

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

// The same without LibTorch's dispatcher, and in memory that it keeps.
class FusedDuelingNetwork final : public Network {
 public:
  FusedDuelingNetwork(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                      const Parameters& parameters)
      : Network(parameters), inner_(std::move(inner)), atoms_(spec.dueling_atoms), sums_(atoms_) {
    for (const int width : spec.heads) {
      inferred_.push_back(host_matrix(0, width));
      outputs_.push_back(host_matrix(0, width));
      streams_.insert(streams_.end(), {host_matrix(0, width), host_matrix(0, atoms_)});
    }
  }

  const Heads& infer(const Inputs& inputs) override {
    return combine(inner_->infer(inputs), inferred_);
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    return combine(inner_->forward(inputs), outputs_);
  }

  void run_backward(std::span<const Tensor> gradients) override {
    for (std::size_t head = 0; head < gradients.size(); ++head) {
      Tensor& for_value = streams_[2 * head + 1];
      set_rows(for_value, gradients[head].size(0));
      centre(gradients[head].contiguous(), {}, streams_[2 * head], elements(for_value));
    }
    inner_->backward(streams_);
  }

  const Heads& combine(const Heads& streams, Heads& combined) {
    for (std::size_t head = 0; head < combined.size(); ++head) {
      centre(streams[2 * head], elements(streams[2 * head + 1]), combined[head], {});
    }
    return combined;
  }

  // Takes out each atom's mean over the actions. Where they are given, it adds `values`, and writes
  // each atom's sum to `totals`.
  void centre(const Tensor& source, std::span<const float> values, Tensor& centred,
              std::span<float> totals) {
    const std::int64_t options = source.size(1) / atoms_;
    set_rows(centred, source.size(0));
    const float* from = elements(source).data();
    float* to = elements(centred).data();
    for (std::int64_t row = 0; row < source.size(0); ++row) {
      std::ranges::fill(sums_, 0.0F);
      for (std::int64_t option = 0; option < options; ++option) {
        std::ranges::transform(sums_, std::span(from + option * atoms_, atoms_), sums_.begin(),
                               std::plus());
      }
      if (!totals.empty()) {
        std::ranges::copy(sums_, row_of(totals, row, atoms_).begin());
      }
      for (int atom = 0; atom < atoms_; ++atom) {
        sums_[atom] = (values.empty() ? 0 : values[row * atoms_ + atom]) -
                      sums_[atom] / static_cast<float>(options);
      }
      for (std::int64_t option = 0; option < options; ++option, from += atoms_) {
        to = std::ranges::transform(sums_, std::span(from, atoms_), to, std::plus()).out;
      }
    }
  }

  std::unique_ptr<Network> inner_;
  int atoms_;
  std::vector<float> sums_;
  Heads inferred_;
  Heads outputs_;
  Heads streams_;
};

}  // namespace

std::unique_ptr<Network> with_dueling(std::unique_ptr<Network> inner, const NetworkSpec& spec,
                                      const Parameters& parameters) {
  if (parameters.engine().fused()) {
    return std::make_unique<FusedDuelingNetwork>(std::move(inner), spec, parameters);
  }
  return std::make_unique<DuelingNetwork>(std::move(inner), spec.dueling_atoms, parameters);
}

}  // namespace hone
