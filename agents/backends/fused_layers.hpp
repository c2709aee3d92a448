#pragma once

// The fused twins of layers, with their backward passes written out.

#include <memory>

#include "agents/kernels/matrix.hpp"
#include "agents/nn/network.hpp"

namespace hone {

// One input of a layer, with a row for each sample. Between convolutions an image has its channels
// last, while an observed one has them first.
struct Operand : kernels::Matrix {
  // In place of `data`, for an observed image of bytes.
  const std::uint8_t* bytes = nullptr;
};

// Where a layer puts the gradient for one of its inputs.
struct GradientSink {
  // Null where nothing needs it.
  float* data = nullptr;
  // It is wanted for this many of the input's last columns.
  int columns = 0;
  // Another reader of that input has put its share there already.
  bool accumulate = false;
  // For the last reader: the slope of the activation that gave the input.
  kernels::Finish slope = kernels::Finish::none;

  // For a product that writes the gradient.
  kernels::Fusion fusion(const Operand& input) const {
    return {.accumulate = accumulate, .finish = slope, .activations = input.data};
  }
  // For any other layer: takes `gradient` for as many floats from `first` on.
  void take(std::span<const float> gradient, std::size_t first, const Operand& input) const;
};

// It holds only scratch memory. All matrices are row-major.
class FusedLayer {
 public:
  static constexpr std::size_t most_inputs = 2;
  using Operands = std::array<Operand, most_inputs>;
  using Sinks = std::array<GradientSink, most_inputs>;

  struct Forward {
    Operands inputs;
    float* output = nullptr;
    // A backward pass may follow. Any other pass leaves alone what this one keeps.
    bool learns = false;
    // For a recurrent layer.
    const Inputs* given = nullptr;
  };

  struct Backward {
    Operands inputs;
    // The gradient for the output before its activation.
    kernels::Matrix delta;
    Sinks sinks;
    // Whether to add to the parameters' gradients too.
    bool to_weights = false;
  };

  virtual ~FusedLayer() = default;

  // Comes before `forward` whenever the parameters have changed.
  virtual void read_weights() {}
  virtual void forward(const Forward& pass) = 0;
  virtual void backward(const Backward& pass) = 0;
  // A recurrent layer's state after a pass that does not learn. Undefined for any other layer.
  virtual Tensor next_state() const { return {}; }
};

// One array of a layer's parameters.
struct FusedArray {
  FusedArray(const Parameters& parameters, const std::string& name);

  // With a row for each index of the first axis.
  kernels::Matrix matrix;
  const float* values;
  float* gradient;
};

bool has_fused_twin(const Layer& layer);
// For a layer of `list` that has one. It also applies the `activation` that follows it.
std::unique_ptr<FusedLayer> make_fused_layer(const LayerList& list, const Layer& layer,
                                             kernels::Finish activation,
                                             const Parameters& parameters);

// `make_fused_layer` calls these.
std::unique_ptr<FusedLayer> make_fused_conv(const layers::Conv& layer, bool reads_observations,
                                            kernels::Finish activation,
                                            const Parameters& parameters);
std::unique_ptr<FusedLayer> make_fused_flatten(int channels);
std::unique_ptr<FusedLayer> make_fused_recurrent(const WeightSpecs& arrays,
                                                 const Parameters& parameters);

}  // namespace hone
