#include "agents/backends/torch_recurrent.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/gru.h>
#include <ATen/ops/gru_cell.h>
#include <ATen/ops/lstm.h>
#include <ATen/ops/lstm_cell.h>
#include <c10/core/GradMode.h>

namespace hone {
namespace {

// Rows of sequences, cut wherever an episode starts. The pieces stand side by side from their first
// steps, so that one call runs them all; what fills up the short ones is never read back.
struct Pieces {
  Pieces(std::int64_t steps, std::int64_t sequences, std::span<const std::uint8_t> starts) {
    std::vector<std::int64_t> piece_of(steps * sequences);
    std::vector<std::int64_t> step_of(steps * sequences);
    for (std::int64_t row = 0; row < steps * sequences; ++row) {
      const bool begins = row < sequences || (!starts.empty() && starts[row] != 0);
      piece_of[row] = begins ? count++ : piece_of[row - sequences];
      step_of[row] = begins ? 0 : step_of[row - sequences] + 1;
      longest = std::max(longest, step_of[row] + 1);
    }
    rows = host_matrix(1, longest * count, at::kLong)[0];
    places = host_matrix(1, steps * sequences, at::kLong)[0];
    for (std::int64_t row = 0; row < steps * sequences; ++row) {
      const std::int64_t place = step_of[row] * count + piece_of[row];
      elements<std::int64_t>(places)[row] = place;
      elements<std::int64_t>(rows)[place] = row;
    }
  }

  // The first pieces are the sequences' own beginnings.
  std::int64_t count = 0;
  std::int64_t longest = 0;
  // The row for each place among the pieces, and the other way round.
  Tensor rows;
  Tensor places;
};

// The state is the output, and for an LSTM then the cell.
Heads run_cell(Recurrence kind, const Heads& w, const Tensor& x, const Heads& state) {
  if (kind == Recurrence::gru) {
    return {at::gru_cell(x, state[0], w[0], w[1], w[2], w[3])};
  }
  const auto [hidden, cell] = at::lstm_cell(x, state, w[0], w[1], w[2], w[3]);
  return {hidden, cell};
}

// A mask clears the state wherever an episode starts, so that no shape depends on the data. A
// device's graph needs that, while the CPU is faster with `Pieces`.
Tensor run_masked(Recurrence kind, const Heads& weights, const Tensor& x, const Inputs& inputs) {
  const std::int64_t sequences = inputs.state.size(0);
  const Heads steps = x.unflatten(0, {-1, sequences}).unbind();
  const Heads goes_on =
      inputs.starts.defined() ? inputs.starts.eq(0).to(x.dtype()).split(sequences) : Heads();
  Heads state = inputs.state.chunk(kind == Recurrence::lstm ? 2 : 1, 1);
  Heads outputs;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    for (Tensor& part : state) {
      part = step > 0 && !goes_on.empty() ? part.mul(goes_on[step]) : part;
    }
    state = run_cell(kind, weights, steps[step], state);
    outputs.push_back(state[0]);
  }
  return at::cat(outputs);
}

}  // namespace

RecurrentOutput run_recurrent(Recurrence kind, const Heads& weights, const Tensor& x,
                              const Inputs& inputs) {
  const Tensor& state = inputs.state;
  const int parts = kind == Recurrence::lstm ? 2 : 1;
  const std::int64_t state_size = weights[1].size(1) * parts;
  require_shape(state.defined() && state.size(1) == state_size && x.size(0) % state.size(0) == 0,
                "recurrent state");
  const std::int64_t sequences = state.size(0);
  if (x.size(0) == sequences) {
    const Heads next = run_cell(kind, weights, x, state.chunk(parts, 1));
    return {next[0], parts == 1 ? next[0] : at::cat(next, 1)};
  }
  if (!x.is_cpu()) {
    return {run_masked(kind, weights, x, inputs)};
  }
  const Pieces pieces(x.size(0) / sequences, sequences,
                      elements_if_defined<std::uint8_t>(inputs.starts));
  const Tensor padded = x.index_select(0, pieces.rows).view({pieces.longest, pieces.count, -1});
  const Tensor first = at::constant_pad_nd(state, {0, 0, 0, pieces.count - sequences}).unsqueeze(0);
  const at::TensorList list(weights.data(), weights.size());
  const bool learning = c10::GradMode::is_enabled();
  Tensor y;
  if (kind == Recurrence::gru) {
    y = std::get<0>(at::gru(padded, first, list, true, 1, 0, learning, false, false));
  } else {
    const std::vector<Tensor> halves = first.chunk(2, 2);
    y = std::get<0>(at::lstm(padded, {halves[0].contiguous(), halves[1].contiguous()}, list, true,
                             1, 0, learning, false, false));
  }
  return {y.flatten(0, 1).index_select(0, pieces.places)};
}

}  // namespace hone
