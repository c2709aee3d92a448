#include "agents/kernels/layer_kernels.hpp"

#include <cmath>

#include "agents/kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/kernels/layer_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "agents/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// Each pass takes several rows, whose sums do not wait for each other.
constexpr int rows_together = 16;

void normalize_rows(const NormalizedRows& rows, const float* bias, Finish finish, float* output) {
  constexpr float epsilon = 1e-5F;  // PyTorch's
  const Matrix input = rows.input;
  const float* const weight = rows.weight;
  float* const statistics = rows.statistics;
  const float share = 1 / static_cast<float>(input.columns);
  for (int first = 0; first < input.rows; first += rows_together) {
    const int last = std::min(first + rows_together, input.rows);
    for (int row = first; row < last; ++row) {
      Vec sum = hn::Zero(tag);
      for_each_vector(input.columns, [&](const auto& at)
                                         HWY_ATTR { sum = hn::Add(sum, at.load(input.row(row))); });
      statistics[2 * row] = share * sum_of_lanes(sum);
    }
    for (int row = first; row < last; ++row) {
      const Vec mean = hn::Set(tag, statistics[2 * row]);
      Vec squares = hn::Zero(tag);
      for_each_vector(input.columns, [&](const auto& at) HWY_ATTR {
        const Vec centred = at.trim(hn::Sub(at.load(input.row(row)), mean));
        squares = hn::MulAdd(centred, centred, squares);
      });
      statistics[2 * row + 1] = 1 / std::sqrt(share * sum_of_lanes(squares) + epsilon);
    }
    for (int row = first; row < last; ++row) {
      const Vec mean = hn::Set(tag, statistics[2 * row]);
      const Vec scale = hn::Set(tag, statistics[2 * row + 1]);
      for_each_vector(input.columns, [&](const auto& at) HWY_ATTR {
        const Vec score = hn::Mul(hn::Sub(at.load(input.row(row)), mean), scale);
        const Vec y = hn::MulAdd(score, at.load(weight), at.load(bias));
        at.store(finish == Finish::relu ? finished<Finish::relu>(y, at, nullptr) : y,
                 output + row * input.row_stride);
      });
    }
    if (finish != Finish::relu) {
      finish_values(finish, output + first * input.row_stride, (last - first) * input.row_stride,
                    nullptr);
    }
  }
}

// With z the scores and g = delta * weight: dx = scale * (g - mean g - z * mean(g z)).
void normalize_rows_backward(const NormalizedRows& rows, const float* delta, float* input_gradient,
                             float* weight_gradient) {
  const Matrix input = rows.input;
  const float* const weight = rows.weight;
  const float share = 1 / static_cast<float>(input.columns);
  std::array<std::array<float, 2>, rows_together> means{};
  const auto for_each_score = [&](int row, const auto& body) HWY_ATTR {
    const Vec mean = hn::Set(tag, rows.statistics[2 * row]);
    const Vec scale = hn::Set(tag, rows.statistics[2 * row + 1]);
    for_each_vector(input.columns, [&](const auto& at) HWY_ATTR {
      body(at, hn::Mul(hn::Sub(at.load(input.row(row)), mean), scale),
           at.load(delta + row * input.row_stride), scale);
    });
  };
  for (int first = 0; first < input.rows; first += rows_together) {
    const int last = std::min(first + rows_together, input.rows);
    for (int row = first; row < last; ++row) {
      Vec sum = hn::Zero(tag);
      Vec product = hn::Zero(tag);
      for_each_score(row, [&](const auto& at, Vec z, Vec d, Vec /*scale*/) HWY_ATTR {
        const Vec g = hn::Mul(d, at.load(weight));
        sum = hn::Add(sum, g);
        product = hn::MulAdd(g, z, product);
      });
      means[row - first] = {share * sum_of_lanes(sum), share * sum_of_lanes(product)};
    }
    for (int row = first; row < last; ++row) {
      const Vec mean = hn::Set(tag, means[row - first][0]);
      const Vec product = hn::Set(tag, means[row - first][1]);
      for_each_score(row, [&](const auto& at, Vec z, Vec d, Vec scale) HWY_ATTR {
        const Vec centred = hn::MulSub(d, at.load(weight), mean);
        at.store(hn::Mul(scale, hn::NegMulAdd(z, product, centred)),
                 input_gradient + row * input.row_stride);
        if (weight_gradient != nullptr) {
          at.store(hn::MulAdd(d, z, at.load(weight_gradient)), weight_gradient);
        }
      });
    }
  }
}

HWY_INLINE Vec sigmoid(Vec x) {
  return hn::MulAdd(fast_tanh(hn::Mul(x, splat(0.5))), splat(0.5), splat(0.5));
}

// Each gives `delta` times the derivative, found from the function's value.
HWY_INLINE Vec through_sigmoid(Vec delta, Vec y) {
  return hn::Mul(delta, hn::NegMulAdd(y, y, y));
}
HWY_INLINE Vec through_tanh(Vec delta, Vec y) {
  return hn::Mul(delta, hn::NegMulAdd(y, y, splat(1)));
}

HWY_NOINLINE void apply_sigmoid(float* values, int size) {
  for_each_vector(size,
                  [&](const auto& at) HWY_ATTR { at.store(sigmoid(at.load(values)), values); });
}

// c' = f c + i g,  h' = o tanh c'
void step_lstm(const CellRows& row, float* next_state, float* output) {
  const int size = row.size;
  float* const gates = row.gates;
  apply_sigmoid(gates, 2 * size);
  finish_values(Finish::tanh, gates + 2 * size, size, nullptr);
  apply_sigmoid(gates + 3 * size, size);
  for_each_vector(size, [&](const auto& at) HWY_ATTR {
    const Vec cell = hn::MulAdd(at.load(gates + size), at.load(row.state + size),
                                hn::Mul(at.load(gates), at.load(gates + 2 * size)));
    const Vec squashed = fast_tanh(cell);
    const Vec shown = hn::Mul(at.load(gates + 3 * size), squashed);
    at.store(squashed, row.extra);
    at.store(cell, next_state + size);
    at.store(shown, next_state);
    at.store(shown, output);
  });
}

void step_lstm_backward(const CellRows& row, const float* delta, float* carried_output,
                        float* carried_cell) {
  const int size = row.size;
  float* const gates = row.gates;
  for_each_vector(size, [&](const auto& at) HWY_ATTR {
    const Vec i = at.load(gates);
    const Vec f = at.load(gates + size);
    const Vec g = at.load(gates + 2 * size);
    const Vec o = at.load(gates + 3 * size);
    const Vec squashed = at.load(row.extra);
    const Vec for_output = hn::Add(at.load(delta), at.load(carried_output));
    const Vec for_cell =
        hn::Add(at.load(carried_cell), through_tanh(hn::Mul(for_output, o), squashed));
    at.store(through_sigmoid(hn::Mul(for_cell, g), i), gates);
    at.store(through_sigmoid(hn::Mul(for_cell, at.load(row.state + size)), f), gates + size);
    at.store(through_tanh(hn::Mul(for_cell, i), g), gates + 2 * size);
    at.store(through_sigmoid(hn::Mul(for_output, squashed), o), gates + 3 * size);
    at.store(hn::Mul(for_cell, f), carried_cell);
    at.store(hn::Zero(tag), carried_output);
  });
}

// n = tanh(input's share + r * state's share),  h' = n + z (h - n)
void step_gru(const CellRows& row, float* next_state, float* output) {
  const int size = row.size;
  float* const gates = row.gates;
  for_each_vector(2 * size, [&](const auto& at) HWY_ATTR {
    at.store(sigmoid(hn::Add(at.load(gates), at.load(row.extra))), gates);
  });
  for_each_vector(size, [&](const auto& at) HWY_ATTR {
    const Vec n = fast_tanh(
        hn::MulAdd(at.load(gates), at.load(row.extra + 2 * size), at.load(gates + 2 * size)));
    const Vec shown = hn::MulAdd(at.load(gates + size), hn::Sub(at.load(row.state), n), n);
    at.store(n, gates + 2 * size);
    at.store(shown, next_state);
    at.store(shown, output);
  });
}

void step_gru_backward(const CellRows& row, const float* delta, float* carried_output) {
  const int size = row.size;
  float* const gates = row.gates;
  for_each_vector(size, [&](const auto& at) HWY_ATTR {
    const Vec r = at.load(gates);
    const Vec z = at.load(gates + size);
    const Vec n = at.load(gates + 2 * size);
    const Vec for_output = hn::Add(at.load(delta), at.load(carried_output));
    const Vec for_n = through_tanh(hn::NegMulAdd(for_output, z, for_output), n);
    const Vec for_r = through_sigmoid(hn::Mul(for_n, at.load(row.extra + 2 * size)), r);
    const Vec for_z = through_sigmoid(hn::Mul(for_output, hn::Sub(at.load(row.state), n)), z);
    for (float* sums : {gates, row.extra}) {
      at.store(for_r, sums);
      at.store(for_z, sums + size);
    }
    at.store(for_n, gates + 2 * size);
    at.store(hn::Mul(for_n, r), row.extra + 2 * size);
    at.store(hn::Mul(for_output, z), carried_output);
  });
}

CellRows row_of_cells(const CellRows& cells, std::ptrdiff_t row) {
  const std::ptrdiff_t first = row * cells.size;
  return cells.is_lstm ? CellRows{1,
                                  cells.size,
                                  true,
                                  cells.gates + 4 * first,
                                  cells.extra + first,
                                  cells.state + 2 * first}
                       : CellRows{1,
                                  cells.size,
                                  false,
                                  cells.gates + 3 * first,
                                  cells.extra + 3 * first,
                                  cells.state + first};
}

void step_rows(const CellRows& cells, float* next_state, float* output) {
  for (std::ptrdiff_t row = 0, first = 0; row < cells.rows; ++row, first += cells.size) {
    if (cells.is_lstm) {
      step_lstm(row_of_cells(cells, row), next_state + 2 * first, output + first);
    } else {
      step_gru(row_of_cells(cells, row), next_state + first, output + first);
    }
  }
}

void step_rows_backward(const CellRows& cells, const float* delta, float* carried_output,
                        float* carried_cell) {
  for (std::ptrdiff_t row = 0, first = 0; row < cells.rows; ++row, first += cells.size) {
    if (cells.is_lstm) {
      step_lstm_backward(row_of_cells(cells, row), delta + first, carried_output + first,
                         carried_cell + first);
    } else {
      step_gru_backward(row_of_cells(cells, row), delta + first, carried_output + first);
    }
  }
}

// What a run writes past its end, the next one overwrites.
void gather_runs(const Patches& patches, const float* images, float* matrix) {
  const auto [starts, runs, length, stride] = patches;
  for (const int start : starts) {
    const float* patch = images + start;
    float* to = std::exchange(matrix, matrix + stride);
    if (length <= lanes) {
      for (const int run : runs) {
        hn::StoreU(hn::LoadU(tag, patch + run), tag, std::exchange(to, to + length));
      }
      continue;
    }
    for (const int run : runs) {
      for (int i = 0; i < length; i += lanes) {
        hn::StoreU(hn::LoadU(tag, patch + run + i), tag, to + i);
      }
      to += length;
    }
  }
}

void add_runs_back(const Patches& patches, const float* matrix, float* images) {
  const int length = patches.run_length;
  for (const int start : patches.starts) {
    const float* from = std::exchange(matrix, matrix + patches.stride);
    for (const int run : patches.runs) {
      float* to = images + start + run;
      for_each_vector(length, [&](const auto& at)
                                  HWY_ATTR { at.store(hn::Add(at.load(to), at.load(from)), to); });
      from += length;
    }
  }
}

}  // namespace
}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(normalize_rows);
HWY_EXPORT(normalize_rows_backward);
HWY_EXPORT(step_rows);
HWY_EXPORT(step_rows_backward);
HWY_EXPORT(gather_runs);
HWY_EXPORT(add_runs_back);

void normalize(const NormalizedRows& rows, const float* bias, Finish finish, float* output) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(normalize_rows)(rows, bias, finish, output);
}

void normalize_backward(const NormalizedRows& rows, const float* delta, float* input_gradient,
                        float* weight_gradient) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(normalize_rows_backward)(rows, delta, input_gradient, weight_gradient);
}

void step_cells(const CellRows& cells, float* next_state, float* output) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(step_rows)(cells, next_state, output);
}

void step_cells_backward(const CellRows& cells, const float* delta, float* carried_output,
                         float* carried_cell) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(step_rows_backward)(cells, delta, carried_output, carried_cell);
}

void gather_patches(const Patches& patches, const float* images, float* matrix) {
  HWY_DYNAMIC_DISPATCH(gather_runs)(patches, images, matrix);
}

void add_patches_back(const Patches& patches, const float* matrix, float* images) {
  const FlushDenormals flush;
  HWY_DYNAMIC_DISPATCH(add_runs_back)(patches, matrix, images);
}

}  // namespace hone::kernels
#endif
