#include "agents/search/network_evaluator.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/backends/backends.hpp"
#include "core/base/finite.hpp"
#include "core/base/rows.hpp"

namespace hone {

NetworkEvaluator::NetworkEvaluator(const NetworkSpec& spec, const Parameters& parameters,
                                   ObservationEncoder encoder)
    : network_(make_network(spec, parameters)),
      encoder_(std::move(encoder)),
      obs_(encoder_.input_matrix(0)),
      is_on_device_(!parameters.engine().device.is_cpu()),
      inferring_(parameters.engine(), DeviceCall::Rows::padded) {}

Evaluator::Predictions NetworkEvaluator::evaluate(std::span<const Game* const> positions) {
  const std::size_t width = encoder_.space().size();
  raw_.resize(positions.size() * width);
  for_each_item(static_cast<int>(positions.size()), is_on_device_ ? static_cast<double>(width) : 0,
                [&](int row) { positions[row]->encode(row_of(raw_, row, width)); });
  return evaluate(raw_);
}

Evaluator::Predictions NetworkEvaluator::evaluate(std::span<const float> observations) {
  values_.resize(observations.size() / encoder_.space().size());
  set_rows(obs_, std::ssize(values_));
  encoder_.write_frames(observations, bytes_of(obs_));
  std::array inputs{obs_};
  inferring_(inputs,
             [this](const auto& uploaded) { heads_.start(network_->infer({uploaded[0]})); });
  const Heads& heads = heads_.take();
  const std::span<const float> logits = elements(heads[0]).first(values_.size() * heads[0].size(1));
  const std::span<const float> raw_values = elements(heads[1]).first(values_.size());
  if (!all_finite(logits) || !all_finite(raw_values)) {
    throw NumericError("the network's evaluation of a position is NaN or infinite");
  }
  std::ranges::transform(raw_values, values_.begin(), [](float raw) { return std::tanh(raw); });
  return {logits, values_};
}

}  // namespace hone
