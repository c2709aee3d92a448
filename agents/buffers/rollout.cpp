#include "agents/buffers/rollout.hpp"

#include <cmath>
#include <hone/core/error.hpp>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/rows.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

constexpr std::array loss_fields{&Samples::actions, &Samples::log_probabilities,
                                 &Samples::values,  &Samples::advantages,
                                 &Samples::returns, &Samples::intrinsic_returns};

template <class T = float>
void gather_rows(const Tensor& source, std::span<const int> rows, Tensor& target) {
  if (!source.defined()) {
    return;
  }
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
  const double row_bytes =
      4.0 * (shape.obs + shape.actions + 10 + 2.0 * shape.state / shape.sequence_length) +
      shape.mask;
  require_memory(static_cast<double>(rows) * row_bytes,
                 concat("a rollout of n_steps=", steps, " times n_envs=", envs));
  if (rows + envs > std::numeric_limits<int>::max()) {
    throw InputError("n_steps times n_envs must be below 2,147,483,648");
  }
  return rows;
}

SampleShape stored_part(SampleShape shape, bool has_frames) {
  shape.obs = has_frames ? 0 : shape.obs;
  return shape;
}

}  // namespace

Memories::Memories(std::int64_t rows, int width)
    : actor(width > 0 ? host_matrix(rows, width) : Tensor()),
      critic(width > 0 ? host_matrix(rows, width) : Tensor()) {}

Samples::Samples(std::int64_t rows, const SampleShape& shape)
    : obs(host_matrix(rows, shape.obs)),
      actions(host_matrix(rows, shape.actions)),
      masks(shape.mask > 0 ? host_matrix(rows, shape.mask, at::kByte) : Tensor()),
      log_probabilities(host_matrix(rows, 1)),
      values(host_matrix(rows, 1)),
      advantages(host_matrix(rows, 1)),
      returns(host_matrix(rows, 1)),
      intrinsic_returns(shape.intrinsic ? host_matrix(rows, 1) : Tensor()),
      memories(rows / shape.sequence_length, shape.state),
      starts(shape.state > 0 ? rows : 0) {}

void Samples::gather(const Rollout& source, std::span<const int> sequences) {
  const std::vector<int>& rows = source_rows;
  if (source.starts.empty()) {
    source_rows.assign(sequences.begin(), sequences.end());
  } else {
    source_rows.clear();
    starts.clear();
    for (int step = 0; step < source.sequence_length; ++step) {
      for (const int sequence : sequences) {
        const int first_step = sequence / source.envs * source.sequence_length;
        source_rows.push_back((first_step + step) * source.envs + sequence % source.envs);
        starts.push_back(source.starts[source_rows.back()]);
      }
    }
    gather_rows(source.memories.actor, sequences, memories.actor);
    gather_rows(source.memories.critic, sequences, memories.critic);
  }
  source.read_obs(rows, obs);
  for (const auto field : loss_fields) {
    gather_rows(source.*field, rows, this->*field);
  }
  gather_rows<std::uint8_t>(source.masks, rows, masks);
}

Samples Samples::to(at::Device device) const {
  Samples moved = *this;
  std::vector tensors{&moved.obs, &moved.masks, &moved.memories.actor, &moved.memories.critic};
  for (const auto field : loss_fields) {
    tensors.push_back(&(moved.*field));
  }
  upload(tensors, device);
  return moved;
}

void estimate_advantages(const Trajectories& steps, double gamma, double lambda,
                         std::span<float> advantages) {
  const auto discount = static_cast<float>(gamma);
  const auto trace = static_cast<float>(gamma * lambda);
  const auto envs = static_cast<int>(steps.last_values.size());
  const int last_step = static_cast<int>(advantages.size()) - envs;
  for (int row = last_step + envs - 1; row >= 0; --row) {
    float next_value = 0;
    float next_advantage = 0;
    if (!steps.ended.empty() && steps.ended[row] != 0) {
      next_value = steps.final_values[row];
    } else if (row >= last_step) {
      next_value = steps.last_values[row - last_step];
    } else {
      next_value = steps.values[row + envs];
      next_advantage = advantages[row + envs];
    }
    advantages[row] =
        steps.rewards[row] + discount * next_value - steps.values[row] + trace * next_advantage;
  }
}

Rollout::Rollout(int step_count, int env_count, const SampleShape& shape,
                 std::optional<RolloutFrames> stored_frames)
    : Samples(checked_rows(step_count, env_count, stored_part(shape, stored_frames.has_value())),
              stored_part(shape, stored_frames.has_value())),
      steps(step_count),
      envs(env_count),
      sequence_length(shape.sequence_length),
      frames(std::move(stored_frames)),
      rewards(size()),
      ended(size()),
      final_values(size()),
      last_obs(host_matrix(env_count, shape.obs)),
      last_values(env_count),
      intrinsic_values(shape.intrinsic ? size() + env_count : 0) {}

const Samples& Rollout::whole() const {
  if (!frames) {
    return *this;
  }
  const Tensor stacks = with_stacks_ ? with_stacks_->obs : host_matrix(size(), last_obs.size(1));
  with_stacks_.emplace(static_cast<const Samples&>(*this)).obs = stacks;
  for (int row = 0; row < size(); ++row) {
    frames->read(row, row_of(elements(stacks), row, stacks.size(1)));
  }
  return *with_stacks_;
}

void Rollout::read_obs(std::span<const int> rows, Tensor& target) const {
  if (!frames) {
    gather_rows(obs, rows, target);
    return;
  }
  set_rows(target, std::ssize(rows));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    frames->read(rows[i], row_of(elements(target), i, target.size(1)));
  }
}

void Rollout::read_next_obs(std::span<const int> rows, Tensor& target) const {
  set_rows(target, std::ssize(rows));
  const std::size_t width = target.size(1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span<float> next = row_of(elements(target), i, width);
    const int row = rows[i] + envs;
    if (ended[rows[i]] != 0) {
      std::ranges::copy(final_obs.at(rows[i]), next.begin());
    } else if (frames) {
      frames->read(row, next);
    } else {
      std::ranges::copy(row < size() ? row_of(elements(obs), row, width)
                                     : row_of(elements(last_obs), row - size(), width),
                        next.begin());
    }
  }
}

void Rollout::for_each_chunk(const std::function<void(std::span<const int>)>& visit) {
  constexpr int rows_in_cache = 240;
  for (int first = 0; first < size(); first += static_cast<int>(chunk_rows_.size())) {
    chunk_rows_.resize(std::min(rows_in_cache, size() - first));
    std::iota(chunk_rows_.begin(), chunk_rows_.end(), first);
    visit(chunk_rows_);
  }
}

void Rollout::estimate_advantages(double gamma, double lambda) {
  hone::estimate_advantages({rewards, elements(values), last_values, ended, final_values}, gamma,
                            lambda, elements(advantages));
  std::ranges::transform(elements(advantages), elements(values), elements(returns).begin(),
                         std::plus());
}

double Rollout::explained_variance() const {
  const std::span<const float> wanted = elements(returns);
  const std::span<const float> predicted = elements(values);
  const auto miss = [&](int row) { return wanted[row] - predicted[row]; };
  const double total = moments_of(wanted).variance;
  return total > 0 ? 1 - moments_of(std::views::iota(0, size()), miss).variance / total : NAN;
}

}  // namespace hone
