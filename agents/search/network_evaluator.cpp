#include "agents/search/network_evaluator.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/backends/backends.hpp"
#include "agents/tensor/transfer.hpp"
#include "core/base/finite.hpp"
#include "core/base/rows.hpp"

namespace hone {

NetworkEvaluator::NetworkEvaluator(const NetworkSpec& spec, const Parameters& parameters,
                                   ObservationEncoder encoder)
    : network_(make_network(spec, parameters)),
      encoder_(std::move(encoder)),
      obs_(encoder_.input_matrix(0)) {}

Evaluator::Predictions NetworkEvaluator::evaluate(std::span<const Game* const> positions) {
  const std::size_t width = encoder_.space().size();
  raw_.resize(positions.size() * width);
  for (std::size_t row = 0; row < positions.size(); ++row) {
    positions[row]->encode(row_of(raw_, row, width));
  }
  return evaluate(raw_);
}

Evaluator::Predictions NetworkEvaluator::evaluate(std::span<const float> observations) {
  values_.resize(observations.size() / encoder_.space().size());
  set_rows(obs_, std::ssize(values_));
  encoder_.write_frames(observations, bytes_of(obs_));
  const Heads& heads = network_->infer({obs_});
  std::array fetched{heads[0], heads[1]};
  download(fetched);
  logits_ = fetched[0];
  const Tensor& raw_values = fetched[1];
  if (!all_finite(elements(logits_)) || !all_finite(elements(raw_values))) {
    throw NumericError("the network's evaluation of a position is NaN or infinite");
  }
  std::ranges::transform(elements(raw_values), values_.begin(),
                         [](float raw) { return std::tanh(raw); });
  return {elements(logits_), values_};
}

}  // namespace hone
