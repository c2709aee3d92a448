// A dense network with its backward pass written out. Each layer is one call of the matrix kernel
// forwards and two backwards, with bias and activation folded in.

#include <map>

#include "agents/nn/kernels.hpp"
#include "agents/nn/network.hpp"
#include "core/rows.hpp"

namespace hone {
namespace {

using kernels::Finish;
using kernels::Matrix;

Matrix matrix_of(const Tensor& tensor) {
  return Matrix::row_major(elements(tensor).data(), static_cast<int>(tensor.size(0)),
                           static_cast<int>(tensor.size(1)));
}

class FusedNetwork final : public Network {
 public:
  FusedNetwork(const NetworkSpec& spec, const Parameters& parameters)
      : Network(parameters), spec_(spec) {
    const float* values = elements(parameters.values()).data();
    float* gradients = elements(parameters.gradients()).data();
    for (const LayerSpec& layer : spec.layers()) {
      const std::int64_t weight = parameters.layout().at(layer.weight()).offset;
      const std::int64_t bias = parameters.layout().at(layer.bias()).offset;
      layers_.push_back({Matrix::row_major(values + weight, layer.outputs, layer.inputs),
                         values + bias, gradients + weight, gradients + bias, layer.source});
      depth_ += layer.is_head ? 0 : 1;
    }
    for (Pass* pass : {&inferring_, &learning_}) {
      pass->hidden.resize(depth_);
      for (const int width : spec.linear_heads()) {
        pass->heads.push_back(host_matrix(0, width));
      }
      if (shows_features()) {
        pass->heads.push_back(host_matrix(0, spec.hidden.back()));
      }
    }
    deltas_.resize(depth_);
    plan_backward();
    action_gradient_ = host_matrix(0, spec.actions);
  }

  const Heads& infer(const Inputs& inputs) override { return run(inputs, inferring_, false); }

 private:
  struct Layer {
    Matrix weight;  // [outputs, inputs]
    const float* bias = nullptr;
    float* weight_gradient = nullptr;
    float* bias_gradient = nullptr;
    int source = LayerSpec::input;
    // Layers that share a source sum its gradient, from the first of them to the last.
    bool first = true;
    bool last = true;
    kernels::Packed transposed;
  };

  // The activations of one forward pass.
  struct Pass {
    Matrix input;
    kernels::Buffer joined_input;
    std::vector<kernels::Buffer> hidden;
    Heads heads;
  };

  bool shows_features() const { return spec_.spread != Spread::none; }

  // The heads in order, and then the hidden layers from the top down.
  void plan_backward() {
    for (int index = depth_; index < std::ssize(layers_); ++index) {
      backward_order_.push_back(index);
    }
    for (int index = depth_ - 1; index >= 0; --index) {
      backward_order_.push_back(index);
    }
    std::map<int, Layer*> latest_reader;
    for (const int index : backward_order_) {
      Layer& layer = layers_[index];
      if (Layer* earlier = std::exchange(latest_reader[layer.source], &layer)) {
        earlier->last = layer.first = false;
      }
    }
    if (shows_features()) {  // whose own gradient comes first
      layers_[depth_].first = false;
    }
  }

  const Heads& run_forward(const Inputs& inputs) override { return run(inputs, learning_, true); }

  const Heads& run(const Inputs& inputs, Pass& pass, bool keep_input) {
    read_input(inputs, pass, keep_input);
    if (packed_version_ != parameters().version()) {
      packed_version_ = parameters().version();
      for (Layer& layer : layers_) {
        layer.transposed.pack(layer.weight.transposed());
      }
    }
    const int rows = pass.input.rows;
    const Finish activate = spec_.activation == Activation::tanh ? Finish::tanh : Finish::relu;
    for (int index = 0; index < depth_; ++index) {
      const Layer& layer = layers_[index];
      float* output = pass.hidden[index].reserve(rows, layer.weight.rows);
      kernels::multiply(output_of(pass, layer.source), layer.transposed, output,
                        {.bias = layer.bias, .finish = activate});
    }
    for (std::size_t head = 0; depth_ + head < layers_.size(); ++head) {
      const Layer& layer = layers_[depth_ + head];
      set_rows(pass.heads[head], rows);
      kernels::multiply(output_of(pass, layer.source), layer.transposed,
                        elements(pass.heads[head]).data(), {.bias = layer.bias});
    }
    if (shows_features()) {
      set_rows(pass.heads.back(), rows);
      const std::span<float> features = elements(pass.heads.back());
      std::copy_n(pass.hidden.back().data(), features.size(), features.begin());
    }
    return pass.heads;
  }

  void read_input(const Inputs& inputs, Pass& pass, bool copy) const {
    TORCH_CHECK(inputs.obs.dim() == 2 && inputs.obs.size(1) == spec_.observations,
                "observations of the wrong shape");
    pass.input = matrix_of(inputs.obs);
    const int rows = pass.input.rows;
    const int width = spec_.observations + spec_.actions;
    if (!copy && spec_.actions == 0) {
      return;
    }
    float* joined = pass.joined_input.reserve(rows, width);
    pass.input = Matrix::row_major(joined, rows, width);
    const std::span<const float> obs = elements(inputs.obs);
    if (spec_.actions == 0) {
      std::ranges::copy(obs, joined);
      return;
    }
    TORCH_CHECK(inputs.actions.sizes().equals({rows, spec_.actions}), "actions of the wrong shape");
    const std::span<const float> actions = elements(inputs.actions);
    for (int row = 0; row < rows; ++row) {
      joined = std::ranges::copy(row_of(obs, row, spec_.observations), joined).out;
      joined = std::ranges::copy(row_of(actions, row, spec_.actions), joined).out;
    }
  }

  Matrix output_of(const Pass& pass, int index) const {
    return index == LayerSpec::input ? pass.input
                                     : Matrix::row_major(pass.hidden[index].data(), pass.input.rows,
                                                         layers_[index].weight.rows);
  }

  void run_backward(std::span<const Tensor> gradients) override { propagate(gradients, true); }

  const Tensor& run_input_gradient(std::span<const Tensor> gradients) override {
    set_rows(action_gradient_, learning_.input.rows);
    propagate(gradients, false);
    return action_gradient_;
  }

  // Walks down from the heads, to the parameters' gradients or else to the actions' gradient.
  void propagate(std::span<const Tensor> gradients, bool to_parameters) {
    const int rows = learning_.input.rows;
    if (shows_features()) {
      std::ranges::copy(elements(gradients.back()),
                        deltas_.back().reserve(rows, spec_.hidden.back()));
    }
    for (const int index : backward_order_) {
      const Layer& layer = layers_[index];
      step_back(layer,
                index >= depth_ ? matrix_of(gradients[index - depth_])
                                : Matrix::row_major(deltas_[index].data(), rows, layer.weight.rows),
                to_parameters);
    }
  }

  // `delta` is the gradient for the layer's output before its activation.
  void step_back(const Layer& layer, const Matrix& delta, bool to_parameters) {
    const Matrix input = output_of(learning_, layer.source);
    if (to_parameters) {
      kernels::multiply(delta.transposed(), operand_.view(input), layer.weight_gradient,
                        {.accumulate = true});
      kernels::add_column_sums(delta, layer.bias_gradient);
    }
    if (layer.source != LayerSpec::input) {
      const Finish slope =
          spec_.activation == Activation::tanh ? Finish::tanh_slope : Finish::relu_slope;
      kernels::multiply(delta, operand_.view(layer.weight),
                        deltas_[layer.source].reserve(input.rows, input.columns),
                        {.accumulate = !layer.first,
                         .finish = layer.last ? slope : Finish::none,
                         .activations = input.data});
    } else if (!to_parameters) {
      kernels::multiply(delta, operand_.view(layer.weight.last_columns(spec_.actions)),
                        elements(action_gradient_).data(), {.accumulate = !layer.first});
    }
  }

  NetworkSpec spec_;
  int depth_ = 0;  // hidden layers, which come before the heads
  std::vector<Layer> layers_;
  std::vector<int> backward_order_;
  std::uint64_t packed_version_ = 0;
  Pass inferring_;
  Pass learning_;
  std::vector<kernels::Buffer> deltas_;
  kernels::Packed operand_;
  Tensor action_gradient_;
};

}  // namespace

std::unique_ptr<Network> make_fused_network(const NetworkSpec& spec, const Parameters& parameters) {
  return std::make_unique<FusedNetwork>(spec, parameters);
}

}  // namespace hone
