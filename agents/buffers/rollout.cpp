#include "agents/buffers/rollout.hpp"

#include <cmath>
#include <hone/core/error.hpp>
#include <limits>
#include <ranges>

#include "core/statistics.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

constexpr std::array float_fields{
    &Samples::obs,    &Samples::actions,    &Samples::log_probabilities,
    &Samples::values, &Samples::advantages, &Samples::returns};

template <class T>
void gather_rows(const Tensor& source, std::span<const int> rows, Tensor& target) {
  set_rows(target, std::ssize(rows));
  const std::int64_t width = source.size(1);
  const T* from = elements<T>(source).data();
  T* to = elements<T>(target).data();
  for (const int row : rows) {
    if (width == 1) {
      *to++ = from[row];
    } else {
      to = std::copy_n(from + row * width, width, to);
    }
  }
}

std::int64_t checked_rows(int steps, int envs, const SampleShape& shape) {
  const std::int64_t rows = std::int64_t{steps} * envs;
  const double row_bytes = 4.0 * (shape.obs + shape.actions + 8) + shape.mask;
  require_memory(static_cast<double>(rows) * row_bytes,
                 concat("a rollout of n_steps=", steps, " times n_envs=", envs));
  if (rows > std::numeric_limits<int>::max()) {
    throw InputError("n_steps times n_envs must be below 2,147,483,648");
  }
  return rows;
}

}  // namespace

Samples::Samples(std::int64_t rows, const SampleShape& shape)
    : obs(host_matrix(rows, shape.obs)),
      actions(host_matrix(rows, shape.actions)),
      masks(shape.mask > 0 ? host_matrix(rows, shape.mask, at::kByte) : Tensor()),
      log_probabilities(host_matrix(rows, 1)),
      values(host_matrix(rows, 1)),
      advantages(host_matrix(rows, 1)),
      returns(host_matrix(rows, 1)) {}

void Samples::gather(const Samples& source, std::span<const int> rows) {
  for (const auto field : float_fields) {
    gather_rows<float>(source.*field, rows, this->*field);
  }
  if (masks.defined()) {
    gather_rows<std::uint8_t>(source.masks, rows, masks);
  }
}

Samples Samples::to(at::Device device) const {
  Samples moved;
  for (const auto field : float_fields) {
    moved.*field = to_device(this->*field, device);
  }
  moved.masks = to_device(masks, device);
  return moved;
}

Rollout::Rollout(int step_count, int env_count, const SampleShape& shape)
    : Samples(checked_rows(step_count, env_count, shape), shape),
      steps(step_count),
      envs(env_count),
      rewards(size()),
      ended(size()),
      final_values(size()),
      last_values(env_count) {}

void Rollout::estimate_advantages(double gamma, double lambda) {
  const std::span<const float> value = elements(values);
  const std::span<float> advantage = elements(advantages);
  const std::span<float> target = elements(returns);
  const auto discount = static_cast<float>(gamma);
  const auto trace = static_cast<float>(gamma * lambda);
  const int last_step = size() - envs;
  for (int row = size() - 1; row >= 0; --row) {
    float next_value = final_values[row];
    float next_advantage = 0;
    if (ended[row] == 0) {
      next_value = row >= last_step ? last_values[row - last_step] : value[row + envs];
      next_advantage = row >= last_step ? 0 : advantage[row + envs];
    }
    advantage[row] = rewards[row] + discount * next_value - value[row] + trace * next_advantage;
    target[row] = advantage[row] + value[row];
  }
}

double Rollout::explained_variance() const {
  const double total = moments_of(elements(returns)).variance;
  return total > 0 ? 1 - moments_of(elements(advantages)).variance / total : NAN;
}

}  // namespace hone
