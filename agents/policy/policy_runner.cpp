#include "agents/policy/policy_runner.hpp"

#include <cmath>
#include <ranges>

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
      obs_(host_matrix(0, spec.actor.observations)),
      actions_(host_matrix(1, spec.action.size())),
      states_(1, spec.actor.state_size()),
      acting_(parameters.engine(), DeviceCall::Rows::padded),
      valuing_(parameters.engine()) {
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
  stack_frames(rows);
  set_rows(obs_, static_cast<std::int64_t>(rows_));
  std::ranges::copy(stacks_, elements(obs_).begin());
  read_states(rows);
  std::array inputs{obs_, states_.actor, states_.critic};
  acting_(inputs, [this](const auto& uploaded) {
    const auto& [obs, actor_state, critic_state] = uploaded;
    const Heads& heads = actor_->infer({obs, {}, actor_state});
    if (prior_) {
      prior_->add_to({&heads}, {obs});
    }
    results_.start(heads, critic_state.defined()
                              ? critics_[0]->infer({obs, {}, critic_state}).back()
                              : Tensor());
  });
  heads_ = results_.take();
}

void PolicyRunner::read_states(const Situation& rows) {
  const std::size_t size = spec_.actor.state_size();
  for (int network = 0; size > 0 && network < 2; ++network) {
    Tensor& states = network == 0 ? states_.actor : states_.critic;
    set_rows(states, static_cast<std::int64_t>(rows_));
    for (std::size_t row = 0; row < rows_; ++row) {
      std::ranges::copy(recurrent_state(rows, row, network),
                        row_of(elements(states), row, size).begin());
    }
  }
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

double PolicyRunner::run_critics() {
  std::array inputs{obs_, actions_, states_.critic};
  valuing_(inputs, [this](const auto& uploaded) {
    values_.clear();
    for (const auto& critic : critics_) {
      values_.push_back(critic->infer({uploaded[0], uploaded[1], uploaded[2]})[0]);
    }
    results_.start(values_);
  });
  const auto [lowest, highest] = std::ranges::minmax(
      std::span(results_.take()).first(critics_.size()) | std::views::transform(number_of));
  return std::lerp(highest, lowest, spec_.min_weight);
}

void PolicyRunner::advance(const Situation& rows) {
  if (rows.state.empty()) {
    return;
  }
  const std::size_t size = spec_.actor.state_size();
  for (std::size_t row = 0; row < rows_; ++row) {
    std::ranges::copy(row_of(stacks_, row, encoder_.width()).last(history_size()),
                      state_of(rows, row).begin());
    for (int network = 0; size > 0 && network < 2; ++network) {
      std::ranges::copy(row_of(elements(std::span(heads_).last(2)[network]), row, size),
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

}  // namespace hone
