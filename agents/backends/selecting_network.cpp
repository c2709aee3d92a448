// A recurrent network for sequences from replay. Its layers up to the recurrent one read every
// step, and the later ones only the rows that `Inputs::rows` selects.

#include "agents/backends/backends.hpp"
#include "agents/kernels/flat_kernels.hpp"
#include "core/base/rows.hpp"

namespace hone {
namespace {

int recurrent_layer_of(const LayerList& list) {
  const auto is_recurrent = [](const Layer& layer) {
    return layer.is<layers::Lstm, layers::Gru>();
  };
  return static_cast<int>(std::ranges::find_if(list.layers, is_recurrent) - list.layers.begin());
}

LayerList up_to_recurrence(const LayerList& list) {
  const int last = recurrent_layer_of(list);
  return {{list.layers.begin(), list.layers.begin() + last + 1}, {last}};
}

// The recurrent layer's place is taken by an input.
LayerList after_recurrence(LayerList list) {
  const int first = recurrent_layer_of(list);
  list.layers.erase(list.layers.begin(), list.layers.begin() + first);
  list.layers[0] = {layers::Observations{.are_features = true}, {}, list.layers[0].width};
  const auto renumber = [first](int& layer) { layer -= first; };
  for (Layer& layer : list.layers) {
    std::ranges::for_each(layer.inputs, renumber);
  }
  std::ranges::for_each(list.outputs, renumber);
  if (list.features) {
    renumber(*list.features);
  }
  list.selects_rows = false;
  return list;
}

class SelectingNetwork final : public Network {
 public:
  SelectingNetwork(const LayerList& list, const Parameters& parameters)
      : Network(parameters),
        front_(make_network(up_to_recurrence(list), parameters)),
        back_(make_network(after_recurrence(list), parameters)),
        selected_(host_matrix(0, list.layers[recurrent_layer_of(list)].width)),
        spread_(selected_.clone()) {}

  const Heads& infer(const Inputs& inputs) override {
    const Heads& recalled = front_->infer(inputs);
    inferred_ = back_->infer({select(recalled[0], inputs.rows), inputs.actions});
    if (!inputs.rows.defined()) {
      inferred_.push_back(recalled.back());
    }
    return inferred_;
  }

 private:
  const Heads& run_forward(const Inputs& inputs) override {
    const Tensor& features = front_->forward(inputs)[0];
    rows_ = inputs.rows;
    all_rows_ = features.size(0);
    return back_->forward({select(features, rows_), inputs.actions});
  }

  const Tensor& run_backward(std::span<const Tensor> gradients) override {
    return front_->backward(spread(back_->backward(gradients)));
  }

  const Tensor& run_input_gradient(std::span<const Tensor> gradients) override {
    return back_->input_gradient(gradients);
  }

  Tensor select(const Tensor& features, const Tensor& rows) {
    if (!rows.defined()) {
      return features;
    }
    if (!parameters().engine().fused()) {
      return features.index_select(0, rows.flatten());
    }
    set_rows(selected_, rows.size(0));
    const std::size_t width = features.size(1);
    float* target = elements(selected_).data();
    for (const std::int64_t row : elements<std::int64_t>(rows)) {
      target = std::ranges::copy(row_of(elements(features), row, width), target).out;
    }
    return selected_;
  }

  // The gradient for all rows, given that for the selected ones. A row may be selected twice.
  Tensor spread(const Tensor& gradient) {
    if (!rows_.defined()) {
      return gradient;
    }
    if (!parameters().engine().fused()) {
      return gradient.new_zeros({all_rows_, gradient.size(1)})
          .index_add_(0, rows_.flatten(), gradient);
    }
    set_rows(spread_, all_rows_);
    std::ranges::fill(elements(spread_), 0.0F);
    const std::size_t width = gradient.size(1);
    const float* source = elements(gradient).data();
    for (const std::int64_t row : elements<std::int64_t>(rows_)) {
      const std::span<float> sums = row_of(elements(spread_), row, width);
      kernels::add(sums, sums.data(), std::exchange(source, source + width));
    }
    return spread_;
  }

  std::unique_ptr<Network> front_;
  std::unique_ptr<Network> back_;
  Heads inferred_;
  // Of the last forward pass.
  Tensor rows_;
  std::int64_t all_rows_ = 0;
  // For the fused backend.
  Tensor selected_;
  Tensor spread_;
};

}  // namespace

std::unique_ptr<Network> make_selecting_network(const LayerList& list,
                                                const Parameters& parameters) {
  return std::make_unique<SelectingNetwork>(list, parameters);
}

}  // namespace hone
