#pragma once

#include "agents/nn/network.hpp"
#include "agents/preprocess/observation_encoder.hpp"
#include "agents/search/evaluator.hpp"
#include "agents/tensor/device_call.hpp"

namespace hone {

// A network with two heads: logits, and the value before a tanh.
class NetworkEvaluator final : public Evaluator {
 public:
  // `parameters` must outlive it.
  NetworkEvaluator(const NetworkSpec& spec, const Parameters& parameters,
                   ObservationEncoder encoder);

  Predictions evaluate(std::span<const Game* const> positions) override;
  // The same for raw observations.
  Predictions evaluate(std::span<const float> observations);
  bool serves_all_threads() const override { return is_on_device_; }

 private:
  std::unique_ptr<Network> network_;
  ObservationEncoder encoder_;
  std::vector<float> raw_;
  Tensor obs_;
  bool is_on_device_;
  DeviceCall inferring_;
  Downloads heads_;
  std::vector<float> values_;
};

}  // namespace hone
