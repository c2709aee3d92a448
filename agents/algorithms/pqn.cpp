#include "agents/algorithms/pqn.hpp"

#include <numbers>

#include "agents/algorithms/on_policy.hpp"
#include "agents/backends/backends.hpp"
#include "agents/nn/initialize.hpp"
#include "core/env/action_requirements.hpp"
#include "core/os/limits.hpp"

namespace hone {

// One gradient step on the loss of losses/q_lambda.hpp:
//   R_t = r_t + γ (λ R_t+1 + (1 - λ) max_a Q(s_t+1, a)),  loss = (Q(s_t, a_t) - R_t)²
// The returns are found once, with the network that played the rollout. They are those of
// generalised advantage estimation under V(s) = max_a Q(s, a).
void Pqn::update(const Samples& batch) {
  Network& network = *q_.online[0];
  const auto& loss =
      q_lambda_(network.forward({batch.obs, {}, batch.states.critic, batch.starts}), batch);
  metrics_.require_finite(loss.value, "the Q-network's loss");
  network.backward(loss.gradient);
  metrics_.add("train/grad_norm", q_.optimizer.step(metrics_));
  metrics_.add("train/loss", loss.value);
  metrics_.add("train/q_mean", loss.mean_q);
}

const Rollout& Pqn::collect(Progress& progress) {
  const double epsilon = settings_.epsilon.at(progress.fraction());
  progress.metrics.set("rollout/exploration_rate", epsilon);
  model_.set_epsilon(epsilon);
  return collector_.collect(model_, progress);
}

void Pqn::advance(Progress& progress) {
  // Before the steps are counted, so that a linear schedule leaves the last round a rate above 0.
  progress.metrics.set("train/learning_rate", q_.optimizer.set_progress(progress.fraction()));
  const Rollout& rollout = collect(progress);
  const std::size_t size = settings_.batch_size / rollout.sequence_length;
  rollout.list_sequences(size, model_.engine().team->size() > 1, order_);
  for (int epoch = 0; epoch < settings_.n_epochs; ++epoch) {
    shuffle_(order_, rng_);
    for (std::size_t first = 0; first < order_.size(); first += size) {
      minibatch_.gather(rollout,
                        std::span(order_).subspan(first, std::min(size, order_.size() - first)));
      updating_(minibatch_, [this](const Samples& batch) { update(batch); });
      ++progress.updates;
    }
  }
  metrics_.report(progress.metrics);
}

namespace {

NetworkSpec with_recurrence_of(const PqnSettings& settings, NetworkSpec network) {
  network.recurrence = settings.recurrent;
  network.recurrent_size = settings.recurrent == Recurrence::none ? 0 : settings.recurrent_size;
  return network;
}

SampleShape sequences_of(const PqnSettings& settings) {
  if (settings.recurrent == Recurrence::none) {
    return {};
  }
  return {.state = with_recurrence_of(settings, {}).state_size(),
          .sequence_length = fitting_sequence_length(
              settings.sequence_length, settings.rollout.n_steps, settings.batch_size)};
}

PolicySpec describe_pqn(const PqnSettings& settings, const EnvSpec& env,
                        const ObservationEncoder& encoder) {
  return {.action = require_discrete(env.action),
          .rule = ActionRule::greedy,
          .actor = with_recurrence_of(
              settings, settings.architecture.actor("q", encoder, {env.action.options()})),
          .gamma = settings.rollout.gamma,
          .masked = env.masked};
}

}  // namespace

Pqn::Pqn(const PqnSettings& settings, const EnvFactory& env, std::uint64_t seed,
         const Compute& compute)
    : settings_(settings),
      collector_(settings.rollout, env,
                 {.seed = seed, .threads = os::thread_count(compute.threads)},
                 sequences_of(settings), team_of(compute)),
      spec_(describe_pqn(settings, env.spec(), collector_.encoder())),
      q_({spec_.actor}, settings.optimizer, start_engine(compute, spec_.actor), "the Q-network",
         false),
      model_(spec_, *q_.online[0], q_.parameters.engine()),
      q_lambda_(make_q_lambda_loss(model_.engine())),
      rng_(team_of(compute).own_seed(seed, {Purpose::learning})),
      minibatch_(0, collector_.shape()),
      updating_(model_.engine()) {
  const std::int64_t rows = std::int64_t{settings.rollout.n_steps} * settings.rollout.n_envs;
  require_room(q_.specs, std::min<std::int64_t>(settings.batch_size, rows), model_.engine().device);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  initialize_orthogonal(q_.parameters, spec_.actor, weights, std::numbers::sqrt2);
}

std::unique_ptr<Policy> Pqn::policy() const {
  PolicySpec spec = spec_;
  spec.value_scale = collector_.reward_unit();
  return make_policy(spec, collector_.encoder(), {&q_.parameters});
}

void Pqn::archive(const Archive& archive) {
  collector_.archive(archive.part("collector"));
  q_.archive(archive.part("q"));
  archive.stream("rng", rng_);
}

void Pqn::init_from(const TensorFile& saved) {
  collector_.adopt(saved, spec_, q_.parameters, spec_.actor.layers().first_head());
}

void PqnSettings::declare(Settings& settings) {
  rollout.declare(settings, "q_lambda",
                  "λ of the Q(λ) returns: 0 is one-step Q-learning, 1 the rollout's whole return");
  settings.add("batch_size", batch_size, "Samples in a minibatch").at_least(1);
  settings.add("n_epochs", n_epochs, "Epochs of gradient steps on each rollout").at_least(1);
  epsilon.declare(settings);
  architecture.declare(settings, false);
  declare_recurrence(settings, recurrent, recurrent_size);
  declare_sequence_length(settings, sequence_length, recurrent);
  optimizer.declare(settings);
}

}  // namespace hone
