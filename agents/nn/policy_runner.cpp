#include "agents/nn/policy_runner.hpp"

#include <cmath>

#include "core/rows.hpp"

namespace hone {

PolicyRunner::PolicyRunner(const PolicySpec& spec, const ObservationEncoder& encoder,
                           const Parameters& parameters)
    : spec_(spec),
      encoder_(encoder),
      actor_(make_network(spec.actor, parameters)),
      log_std_(spec.has_free_log_std() ? to_host(parameters.value("log_std")) : Tensor()),
      stack_(encoder.width()),
      inputs_{host_matrix(1, spec.actor.observations), host_matrix(1, spec.action.size()),
              host_matrix(1, spec.actor.state_size())} {
  if (spec.prior()) {
    prior_.emplace(*spec.prior(), parameters, spec.prior_scale);
  }
  for (const NetworkSpec& critic : spec.critics) {
    critics_.push_back(make_network(critic, parameters));
  }
}

int PolicyRunner::state_size(const PolicySpec& spec, const ObservationEncoder& encoder) {
  return encoder.width() - encoder.frame_width() + 2 * spec.actor.state_size();
}

void PolicyRunner::look(const Situation& situation) {
  const std::size_t history = stack_.size() - encoder_.frame_width();
  std::ranges::copy(situation.state.first(history), stack_.begin());
  encoder_.encode(situation.obs, std::span(stack_).subspan(history));
  const std::span<float> input = elements(inputs_.obs);
  if (spec_.tabular) {
    // As `table_rows` counts them.
    std::size_t row = 0;
    for (int frame = 0; frame < encoder_.settings().frame_stack; ++frame) {
      const std::span<const float> one_hot = row_of(stack_, frame, encoder_.frame_width());
      row = row * (one_hot.size() + 1) + (std::ranges::find(one_hot, 1) - one_hot.begin());
    }
    std::ranges::fill(input, 0.0F);
    input[row] = 1;
  } else {
    std::ranges::copy(stack_, input.begin());
  }
  const Heads& heads = run(*actor_, memory_in(situation, 0));
  if (prior_) {
    prior_->add_to({&heads}, inputs_);
  }
  heads_ = heads;
  download(heads_);
  next_memory_ = heads_.back();
  if (log_std_.defined()) {
    heads_.insert(heads_.begin() + 1, log_std_);
  }
}

double PolicyRunner::ask_critics(const Situation& situation) {
  double lowest = INFINITY;
  double highest = -INFINITY;
  for (const auto& critic : critics_) {
    const auto value = run(*critic, memory_in(situation, 1))[0].item<double>();
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return std::lerp(highest, lowest, spec_.min_weight);
}

void PolicyRunner::advance(const Situation& situation) {
  std::ranges::copy(std::span(stack_).subspan(encoder_.frame_width()), situation.state.begin());
  if (spec_.actor.state_size() > 0) {
    std::ranges::copy(elements(next_memory_), memory_in(situation, 0).begin());
    const Tensor critic_memory = to_host(run(*critics_[0], memory_in(situation, 1)).back());
    std::ranges::copy(elements(critic_memory), memory_in(situation, 1).begin());
  }
}

std::span<float> PolicyRunner::memory_in(const Situation& situation, int network) const {
  const std::size_t size = spec_.actor.state_size();
  return row_of(situation.state.last(2 * size), network, size);
}

const Heads& PolicyRunner::run(Network& network, std::span<const float> memory) {
  std::ranges::copy(memory, elements(inputs_.state).begin());
  return network.infer(inputs_);
}

}  // namespace hone
