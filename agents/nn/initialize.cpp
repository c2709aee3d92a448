#include "agents/nn/initialize.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/linalg_qr.h>

#include <cmath>
#include <numbers>

namespace hone {
namespace {

template <class Draw>
Tensor random_matrix(int rows, int columns, Draw draw) {
  Tensor matrix = host_matrix(rows, columns, at::kDouble);
  std::ranges::generate(elements<double>(matrix), draw);
  return matrix;
}

// The signs make it uniform over all such matrices (Mezzadri 2007).
Tensor orthogonal_matrix(int rows, int columns, Rng& rng) {
  const auto normal = [&] { return rng.normal(); };
  const auto [q, r] =
      at::linalg_qr(random_matrix(std::max(rows, columns), std::min(rows, columns), normal));
  const Tensor tall = q * r.diagonal().sign();
  return rows < columns ? tall.t() : tall;
}

}  // namespace

void initialize_uniform(Parameters& parameters, const NetworkSpec& spec, Rng& rng,
                        std::optional<double> head_bound) {
  std::size_t index = 0;
  for (const LayerSpec& layer : spec.layers()) {
    const bool is_head = index++ >= spec.hidden.size();
    const double bound = is_head && head_bound ? *head_bound : 1 / std::sqrt(layer.inputs);
    const auto uniform = [&] { return rng.uniform(-bound, bound); };
    parameters.modify(layer.weight()).copy_(random_matrix(layer.outputs, layer.inputs, uniform));
    parameters.modify(layer.bias()).copy_(random_matrix(1, layer.outputs, uniform)[0]);
  }
}

void initialize_orthogonal(Parameters& parameters, const NetworkSpec& spec, Rng& rng,
                           double head_gain) {
  std::size_t index = 0;
  for (const LayerSpec& layer : spec.layers()) {
    const double gain = index++ >= spec.hidden.size() ? head_gain : std::numbers::sqrt2;
    parameters.modify(layer.weight())
        .copy_(gain * orthogonal_matrix(layer.outputs, layer.inputs, rng));
    parameters.modify(layer.bias()).zero_();
  }
}

}  // namespace hone
