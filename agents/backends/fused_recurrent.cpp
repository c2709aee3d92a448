// An LSTM or a GRU. Only the product with the state goes step by step. The inputs' share of the
// gates, and all the weights' gradients, are one product each for all steps.

#include "agents/backends/fused_layers.hpp"
#include "agents/kernels/flat_kernels.hpp"
#include "agents/kernels/layer_kernels.hpp"

namespace hone {
namespace {

class FusedRecurrent final : public FusedLayer {
 public:
  FusedRecurrent(const WeightSpecs& arrays, const Parameters& parameters)
      : input_weight_(parameters, arrays[0].name),
        state_weight_(parameters, arrays[1].name),
        input_bias_(parameters, arrays[2].name),
        state_bias_(parameters, arrays[3].name),
        size_(state_weight_.matrix.columns),
        gates_(state_weight_.matrix.rows),
        is_lstm_(gates_ == 4 * size_),
        state_size_(is_lstm_ ? 2 * size_ : size_),
        extra_size_(is_lstm_ ? size_ : gates_),
        bias_(gates_),
        next_state_(host_matrix(0, state_size_)) {}

  void read_weights() override {
    input_transposed_.pack(input_weight_.matrix.transposed());
    state_transposed_.pack(state_weight_.matrix.transposed());
    is_packed_ = false;
    kernels::copy(bias_, input_bias_.values);
    if (is_lstm_) {
      kernels::add(bias_, bias_.data(), state_bias_.values);
    }
  }

  void forward(const Forward& pass) override {
    const Tensor& state = pass.given->state;
    const int rows = pass.inputs[0].rows;
    require_shape(state.defined() && state.size(1) == state_size_ && rows % state.size(0) == 0,
                  "recurrent state");
    Trace& trace = pass.learns ? learning_ : inferring_;
    trace.rows = rows;
    trace.sequences = static_cast<int>(state.size(0));
    const auto starts = elements_if_defined<std::uint8_t>(pass.given->starts);
    trace.starts.assign(starts.begin(), starts.end());
    trace.extra.reserve(rows, extra_size_);
    float* states = trace.states.reserve(rows + trace.sequences, state_size_);
    kernels::copy({states, states + state.numel()}, elements(state).data());
    kernels::multiply(pass.inputs[0], input_transposed_, trace.gates.reserve(rows, gates_),
                      {.bias = bias_.data()});
    for_each_sequence(trace, [&](int first, int last) {
      for (int row = first; row < rows; row += trace.sequences) {
        step(trace, row, last - first, pass.output);
      }
    });
    if (!pass.learns) {
      set_rows(next_state_, trace.sequences);
      kernels::copy(elements(next_state_), states + std::ptrdiff_t{rows} * state_size_);
    }
  }

  void backward(const Backward& pass) override {
    if (!std::exchange(is_packed_, true)) {
      state_packed_.pack(state_weight_.matrix);
    }
    Trace& trace = learning_;
    for (kernels::Buffer& carried : carried_) {
      std::fill_n(carried.reserve(trace.sequences, size_), std::size_t{1} * trace.sequences * size_,
                  0.0F);
    }
    for_each_sequence(trace, [&](int first, int last) {
      for (int row = trace.rows - trace.sequences + first; row >= 0; row -= trace.sequences) {
        step_backward(trace, row, last - first, pass.delta);
      }
    });
    const auto for_input = kernels::Matrix::row_major(trace.gates.data(), trace.rows, gates_);
    if (pass.to_weights) {
      const kernels::Matrix for_state = state_delta(trace, 0, trace.rows);
      kernels::add_outer_products(for_input, pass.inputs[0], input_weight_.gradient);
      kernels::add_outer_products(for_state, outputs_before(trace, 0, trace.rows),
                                  state_weight_.gradient);
      kernels::add_column_sums(for_input, input_bias_.gradient);
      kernels::add_column_sums(for_state, state_bias_.gradient);
    }
    if (const GradientSink& sink = pass.sinks[0]; sink.data != nullptr) {
      kernels::multiply(for_input, input_weight_.matrix, sink.data, sink.fusion(pass.inputs[0]));
    }
  }

  Tensor next_state() const override { return next_state_; }

 private:
  // What one pass leaves behind, with rows as in `Inputs`.
  struct Trace {
    int rows = 0;
    int sequences = 0;
    std::vector<std::uint8_t> starts;
    // As in `kernels::CellRows`. The states have one step more, for the end.
    kernels::Buffer gates;
    kernels::Buffer extra;
    kernels::Buffer states;

    bool restarts(int row) const { return row >= sequences && !starts.empty() && starts[row] != 0; }
  };

  // A thread reads all the weights at each step, so it takes a whole tile of sequences.
  template <class Body>
  void for_each_sequence(const Trace& trace, const Body& body) const {
    constexpr int tile = 6;
    for_each_range(trace.sequences,
                   kernels::nanoseconds_for(1.0 * trace.rows / trace.sequences * gates_ * size_),
                   body, tile);
  }

  kernels::CellRows cells(Trace& trace, std::ptrdiff_t row, int count) const {
    return {count,
            size_,
            is_lstm_,
            trace.gates.data() + row * gates_,
            trace.extra.data() + row * extra_size_,
            trace.states.data() + row * state_size_};
  }

  kernels::Matrix outputs_before(Trace& trace, int row, int count) const {
    return {cells(trace, row, count).state, count, size_, state_size_, 1};
  }

  // After the backward step: the gradient for the state's share of the gates' sums.
  kernels::Matrix state_delta(Trace& trace, int row, int count) const {
    const kernels::CellRows rows = cells(trace, row, count);
    return kernels::Matrix::row_major(is_lstm_ ? rows.gates : rows.extra, count, gates_);
  }

  void step(Trace& trace, int row, int count, float* output) const {
    float* const states = trace.states.data() + std::ptrdiff_t{row} * state_size_;
    for (int i = 0; i < count; ++i) {
      if (trace.restarts(row + i)) {
        std::fill_n(states + std::ptrdiff_t{i} * state_size_, state_size_, 0.0F);
      }
    }
    const kernels::CellRows rows = cells(trace, row, count);
    kernels::multiply(outputs_before(trace, row, count), state_transposed_,
                      is_lstm_ ? rows.gates : rows.extra,
                      {.bias = is_lstm_ ? nullptr : state_bias_.values, .accumulate = is_lstm_});
    kernels::step_cells(rows, states + std::ptrdiff_t{trace.sequences} * state_size_,
                        output + std::ptrdiff_t{row} * size_);
  }

  void step_backward(Trace& trace, int row, int count, const kernels::Matrix& delta) {
    const std::ptrdiff_t first = std::ptrdiff_t{row % trace.sequences} * size_;
    float* const for_output = carried_[0].data() + first;
    float* const for_cell = carried_[1].data() + first;
    kernels::step_cells_backward(cells(trace, row, count), delta.row(row), for_output, for_cell);
    if (row >= trace.sequences) {
      kernels::multiply(state_delta(trace, row, count), state_packed_, for_output,
                        {.accumulate = true});
    }
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      if (trace.restarts(row + i)) {
        std::fill_n(for_output + i * size_, size_, 0.0F);
        std::fill_n(for_cell + i * size_, size_, 0.0F);
      }
    }
  }

  FusedArray input_weight_;
  FusedArray state_weight_;
  FusedArray input_bias_;
  FusedArray state_bias_;
  int size_;
  // Widths: of all gates together, of a state, and of `kernels::CellRows::extra`.
  int gates_;
  bool is_lstm_;
  int state_size_;
  int extra_size_;
  // What is added to the input's share. An LSTM has both biases here.
  std::vector<float> bias_;
  kernels::Packed input_transposed_;
  kernels::Packed state_transposed_;
  kernels::Packed state_packed_;
  bool is_packed_ = false;
  Trace learning_;
  Trace inferring_;
  // The gradients for each sequence's output and cell, on their way back through time.
  std::array<kernels::Buffer, 2> carried_;
  Tensor next_state_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_fused_recurrent(const WeightSpecs& arrays,
                                                 const Parameters& parameters) {
  return std::make_unique<FusedRecurrent>(arrays, parameters);
}

}  // namespace hone
