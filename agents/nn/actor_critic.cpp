#include "agents/nn/actor_critic.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/initialize.hpp"
#include "core/rows.hpp"
#include "core/statistics.hpp"

namespace hone {

void ActorCriticSettings::declare(Settings& settings) {
  architecture.declare(settings, true);
  settings.add("ortho_init", ortho_init, "Orthogonal initial weights, in place of uniform ones");
  settings.add("log_std_init", log_std_init, "First log standard deviation of continuous actions")
      .between(-20, 20);
}

ActorCritic::ActorCritic(const ActorCriticSettings& settings, int observation_width,
                         const Space& action, const Engine& engine)
    : settings_(settings),
      distribution_(make_distribution(action)),
      spec_{.action = action,
            .rule = action.is_choice() ? ActionRule::softmax : ActionRule::gaussian,
            .actor = settings.architecture.actor("actor", observation_width,
                                                 {distribution_->head_width()}),
            .critics = {settings.architecture.critic("critic", observation_width, 0)}},
      parameters_(spec_.layout(), engine),
      actor_(make_network(spec_.actor, parameters_)),
      critic_(make_network(spec_.critics[0], parameters_)),
      loss_(action, engine),
      chunk_(host_matrix(0, observation_width)) {
  if (!action.is_choice()) {
    log_std_ = parameters_.value("log_std");
    log_std_gradient_ = parameters_.gradient("log_std");
  } else if (settings.log_std_init != 0) {
    throw InputError("log_std_init needs continuous actions, not " + action.describe());
  }
}

void ActorCritic::initialize(std::uint64_t run_seed) {
  Rng rng(derive_seed(run_seed, {Purpose::weights}));
  if (settings_.ortho_init) {
    // A small gain starts the policy close to uniform, or to a mean of zero.
    initialize_orthogonal(parameters_, spec_.actor, rng, 0.01);
    initialize_orthogonal(parameters_, spec_.critics[0], rng, 1);
  } else {
    initialize_uniform(parameters_, spec_.actor, rng);
    initialize_uniform(parameters_, spec_.critics[0], rng);
  }
  if (log_std_.defined()) {
    parameters_.modify("log_std").fill_(settings_.log_std_init);
  }
}

void ActorCritic::sample(const Tensor& obs, Mask masks, Rng& rng, std::span<float> actions,
                         std::span<float> log_probabilities) {
  const Tensor head = to_host(actor_->infer({obs})[0]);
  const Tensor spread = to_host(log_std_);
  const std::span<const float> heads = elements(head);
  const std::span<const float> log_std = spread.defined() ? elements(spread) : std::span<float>();
  const std::size_t width = distribution_->head_width();
  for (std::size_t row = 0; row < log_probabilities.size(); ++row) {
    log_probabilities[row] = distribution_->sample(row_of(heads, row, width), log_std,
                                                   part_of(masks, row * width, width), rng,
                                                   row_of(actions, row, spec_.action.size()));
  }
}

void ActorCritic::estimate_values(std::span<const float> obs, std::span<float> values) {
  constexpr std::size_t rows_in_cache = 240;
  const std::size_t width = chunk_.size(1);
  for (std::size_t first = 0; first < values.size(); first += rows_in_cache) {
    const std::size_t rows = std::min(rows_in_cache, values.size() - first);
    set_rows(chunk_, static_cast<std::int64_t>(rows));
    std::ranges::copy(obs.subspan(first * width, rows * width), elements(chunk_).begin());
    const Tensor estimates = to_host(critic_->infer({chunk_})[0]);
    std::ranges::copy(elements(estimates), values.subspan(first).begin());
  }
}

const PolicyGradientLoss& ActorCritic::loss(const Samples& batch, const Objective& objective) {
  const Inputs inputs{batch.obs};
  const PolicyGradientLoss& loss =
      loss_({actor_->forward(inputs)[0], log_std_, critic_->forward(inputs)[0]}, batch, objective);
  if (!std::isfinite(loss.total)) {
    throw NumericError(std::string(std::isfinite(loss.value) ? "the policy" : "the value") +
                       " loss is NaN or infinite");
  }
  return loss;
}

void ActorCritic::backward(const PolicyGradientLoss& loss) {
  actor_->backward(loss.gradient.head);
  critic_->backward(loss.gradient.values);
  if (log_std_.defined()) {
    accumulate(log_std_gradient_, loss.gradient.log_std, parameters_.engine());
  }
}

void ActorCritic::log(const PolicyGradientLoss& loss, std::string_view policy_tag,
                      Metrics& metrics) {
  metrics.add(policy_tag, loss.policy);
  metrics.add("train/value_loss", loss.value);
  metrics.add("train/entropy_loss", -loss.entropy);
  metrics.add("train/entropy", loss.entropy);
  metrics.add("train/loss", loss.total);
}

void ActorCritic::log_spread(Metrics& metrics) const {
  if (log_std_.defined()) {
    const Tensor log_std = to_host(log_std_);
    metrics.set("train/std",
                moments_of(elements(log_std), [](float x) { return std::exp(x); }).mean);
  }
}

std::unique_ptr<Policy> ActorCritic::policy(const ObservationEncoder& encoder, double gamma,
                                            double reward_unit) const {
  PolicySpec spec = spec_;
  spec.gamma = gamma;
  spec.value_scale = reward_unit;
  return make_policy(spec, encoder, {&parameters_});
}

}  // namespace hone
