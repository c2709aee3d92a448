#include "agents/policy/policy_runner.hpp"

#include <cmath>

#include "agents/tensor/transfer.hpp"
#include "core/base/rows.hpp"

namespace hone {

namespace {

bool is_table(const PolicySpec& spec, const ObservationEncoder& encoder) {
  return spec.tabular ||
         (encoder.space().kind() == Space::Kind::discrete && encoder.settings().frame_stack == 1 &&
          spec.critics.empty() && !spec.prior() && spec.actor.layers().layers.size() == 2 &&
          spec.actor.layers().layers[1].is<layers::Dense>());
}

}  // namespace

PolicyRunner::PolicyRunner(const PolicySpec& spec, const ObservationEncoder& encoder,
                           const Parameters& parameters)
    : spec_(spec),
      encoder_(encoder),
      log_std_(spec.has_free_log_std() ? to_host(parameters.value("log_std")) : Tensor()),
      inputs_{host_matrix(0, spec.actor.observations), host_matrix(1, spec.action.size()),
              host_matrix(1, spec.actor.state_size())} {
  if (is_table(spec, encoder)) {
    const layers::Dense head = spec.actor.layers().first_head();
    table_ = to_host(parameters.value(head.weight()));
    table_bias_ = to_host(parameters.value(head.bias()));
    heads_ = {host_matrix(1, head.outputs)};
    return;
  }
  actor_ = make_network(spec.actor.layers().without_noise(), parameters);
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

void PolicyRunner::run_actor(const Situation& rows) {
  rows_ = rows.obs.size() / encoder_.space().size();
  if (table_.defined()) {
    look_up(rows);
    return;
  }
  for (Tensor* input : {&inputs_.obs, &inputs_.actions, &inputs_.state}) {
    set_rows(*input, static_cast<std::int64_t>(rows_));
  }
  stack_frames(rows);
  std::ranges::copy(stacks_, elements(inputs_.obs).begin());
  const Heads& heads = infer(*actor_, rows, 0);
  if (prior_) {
    prior_->add_to({&heads}, inputs_);
  }
  heads_ = heads;
  download(heads_);
}

void PolicyRunner::stack_frames(const Situation& rows) {
  stacks_.resize(rows_ * encoder_.width());
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::span<float> stack = row_of(stacks_, row, encoder_.width());
    std::ranges::copy(state_of(rows, row).first(history_size()), stack.begin());
    encoder_.encode(row_of(rows.obs, row, encoder_.space().size()), stack.subspan(history_size()));
  }
}

void PolicyRunner::look_up(const Situation& rows) {
  if (spec_.tabular) {
    stack_frames(rows);
  }
  set_rows(heads_[0], static_cast<std::int64_t>(rows_));
  const std::span<const float> table = elements(table_);
  const std::span<const float> bias = elements(table_bias_);
  float* output = elements(heads_[0]).data();
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::size_t entry = spec_.tabular ? table_row(row_of(stacks_, row, encoder_.width()))
                                            : encoder_.option_in(rows.obs[row], 0);
    for (std::size_t column = 0; column < bias.size(); ++column) {
      *output++ = table[column * spec_.actor.observations + entry] + bias[column];
    }
  }
}

// As `table_rows` counts them.
std::size_t PolicyRunner::table_row(std::span<const float> stack) const {
  std::size_t entry = 0;
  for (int frame = 0; frame < encoder_.settings().frame_stack; ++frame) {
    const std::span<const float> one_hot = row_of(stack, frame, encoder_.frame_width());
    entry = entry * (one_hot.size() + 1) + (std::ranges::find(one_hot, 1) - one_hot.begin());
  }
  return entry;
}

std::span<const float> PolicyRunner::head(int index, std::size_t row) const {
  if (index == 1 && log_std_.defined()) {
    return elements(log_std_);
  }
  return row_of(elements(heads_[index]), row, heads_[index].size(1));
}

double PolicyRunner::run_critics(const Situation& situation) {
  double lowest = INFINITY;
  double highest = -INFINITY;
  for (const auto& critic : critics_) {
    const double value = number_of(infer(*critic, situation, 1)[0]);
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return std::lerp(highest, lowest, spec_.min_weight);
}

void PolicyRunner::advance(const Situation& rows) {
  if (rows.state.empty()) {
    return;
  }
  const std::size_t size = spec_.actor.state_size();
  const std::array next_states{size > 0 ? heads_.back() : Tensor(),
                               size > 0 ? to_host(infer(*critics_[0], rows, 1).back()) : Tensor()};
  for (std::size_t row = 0; row < rows_; ++row) {
    std::ranges::copy(row_of(stacks_, row, encoder_.width()).last(history_size()),
                      state_of(rows, row).begin());
    for (int network = 0; size > 0 && network < 2; ++network) {
      std::ranges::copy(row_of(elements(next_states[network]), row, size),
                        recurrent_state(rows, row, network).begin());
    }
  }
}

std::span<float> PolicyRunner::state_of(const Situation& rows, std::size_t row) const {
  return row_of(rows.state, row, state_size(spec_, encoder_));
}

std::span<float> PolicyRunner::recurrent_state(const Situation& rows, std::size_t row,
                                               int network) const {
  return row_of(state_of(rows, row).subspan(history_size()), network, spec_.actor.state_size());
}

const Heads& PolicyRunner::infer(Network& network, const Situation& rows, int number) {
  const std::size_t size = spec_.actor.state_size();
  for (std::size_t row = 0; size > 0 && row < rows_; ++row) {
    std::ranges::copy(recurrent_state(rows, row, number),
                      row_of(elements(inputs_.state), row, size).begin());
  }
  return network.infer(inputs_);
}

}  // namespace hone
