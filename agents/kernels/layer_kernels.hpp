#pragma once

// What layers need beyond matrix products, on one thread. All matrices are row-major.

#include "agents/kernels/matrix.hpp"

namespace hone::kernels {

// Layer normalisation. `statistics` has two floats for each row: its mean, and one over its
// standard deviation.
struct NormalizedRows {
  Matrix input;
  const float* weight = nullptr;
  float* statistics = nullptr;
};
void normalize(const NormalizedRows& rows, const float* bias, Finish finish, float* output);
// Writes the input's gradient. Unless it is null, `weight_gradient` is added to.
void normalize_backward(const NormalizedRows& rows, const float* delta, float* input_gradient,
                        float* weight_gradient);

// One step of some sequences through an LSTM or a GRU, with the gates in torch.nn's order. The
// forward pass replaces the gates' sums with the gates, and the backward pass replaces those with
// the sums' gradients.
struct CellRows {
  int rows = 0;
  int size = 0;
  bool is_lstm = false;
  // A GRU's hold only the input's share of the sums.
  float* gates = nullptr;
  // An LSTM keeps the tanh of its cell here. A GRU has the state's share of the sums here, and
  // after the backward pass that share's gradient.
  float* extra = nullptr;
  // From before the step.
  const float* state = nullptr;
};
void step_cells(const CellRows& cells, float* next_state, float* output);
// `carried_output` and `carried_cell` bring the gradient for the next state. They leave with that
// for `state`, but without what flows through the state's weights.
void step_cells_backward(const CellRows& cells, const float* delta, float* carried_output,
                         float* carried_cell);

// The inputs of a convolution's output pixels, as runs of floats within images.
struct Patches {
  // Where each patch starts in the images.
  std::span<const int> starts;
  // Where each run starts in a patch.
  std::span<const int> runs;
  int run_length = 0;
  // Of the matrix that has a row for each patch.
  std::ptrdiff_t stride = 0;
};
// It reads up to a vector past the images' end, and writes as far past each row's.
void gather_patches(const Patches& patches, const float* images, float* matrix);
void add_patches_back(const Patches& patches, const float* matrix, float* images);

}  // namespace hone::kernels
