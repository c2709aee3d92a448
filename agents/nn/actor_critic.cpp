#include "agents/nn/actor_critic.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/nn/initialize.hpp"
#include "core/rows.hpp"
#include "core/statistics.hpp"

namespace hone {
namespace {

PolicySpec describe_actor_critic(const ActorCriticSettings& settings,
                                 const ObservationEncoder& encoder, const EnvSpec& env) {
  const Space& action = env.action;
  const bool remembers = settings.recurrent != Recurrence::none;
  if (action.is_choice() && settings.log_std_init != 0) {
    throw InputError("log_std_init needs continuous actions, not " + action.describe());
  }
  NetworkSpec actor = settings.architecture.actor(
      "actor", encoder, {action.is_choice() ? action.options() : action.size()});
  NetworkSpec critic = settings.architecture.critic("critic", encoder, 0);
  critic.heads.assign(settings.intrinsic ? 2 : 1, 1);
  actor.recurrence = critic.recurrence = settings.recurrent;
  actor.recurrent_size = critic.recurrent_size = remembers ? settings.recurrent_size : 0;
  settings.sde.apply(actor, action, Spread::of_features);
  return {.action = action,
          .rule = action.is_choice() ? ActionRule::softmax : ActionRule::gaussian,
          .actor = actor,
          .critics = {critic},
          .masked = env.masked};
}

}  // namespace

void ActorCriticSettings::declare(Settings& settings) {
  architecture.declare(settings, true);
  settings.add("ortho_init", ortho_init, "Orthogonal initial weights, in place of uniform ones");
  settings.add("log_std_init", log_std_init, "First log standard deviation of continuous actions")
      .between(-20, 20);
  settings.add_choice("recurrent", recurrent, recurrence_names,
                      "Memory for the actor and for the critic, before their hidden layers");
  settings.add("recurrent_size", recurrent_size, "Its units")
      .between(1, widest_layer)
      .only_if([this] { return recurrent != Recurrence::none; }, "recurrent");
  sde.declare(settings);
}

int ActorCriticSettings::state_size() const {
  return recurrent == Recurrence::none
             ? 0
             : NetworkSpec{.recurrence = recurrent, .recurrent_size = recurrent_size}.state_size();
}

ActorCritic::ActorCritic(const ActorCriticSettings& settings, const ObservationEncoder& encoder,
                         const EnvSpec& env, const Compute& compute)
    : settings_(settings),
      distribution_(make_distribution(env.action)),
      spec_(describe_actor_critic(settings, encoder, env)),
      parameters_(spec_.layout(), start_engine(compute, spec_.actor.beyond_fused())),
      actor_(make_network(spec_.actor, parameters_)),
      critic_(make_network(spec_.critics[0], parameters_)),
      loss_(env.action, parameters_.engine()),
      intrinsic_critic_(parameters_.engine()) {
  if (settings.sde.use_sde) {
    log_std_ = parameters_.value("actor.log_std");
    sde_noise_.emplace(settings.sde, spec_.actor);
  } else if (!env.action.is_choice()) {
    log_std_ = parameters_.value("log_std");
    log_std_gradient_ = parameters_.gradient("log_std");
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
    parameters_.modify(sde_noise_ ? "actor.log_std" : "log_std").fill_(settings_.log_std_init);
    centre_on_box(parameters_, spec_.actor, spec_.action);
  }
}

void ActorCritic::require_room_for(std::int64_t batch_size) const {
  require_room(std::array{spec_.actor, spec_.critics[0]}, batch_size);
}

void ActorCritic::start_rollout() {
  if (sde_noise_) {
    sde_noise_->restart();
  }
}

void ActorCritic::sample(const Tensor& obs, const Tensor& memory, Mask masks, Rng& rng,
                         const Drawn& drawn) {
  const Heads& inferred = actor_->infer({obs, {}, memory});
  std::array fetched{inferred[0], sde_noise_ ? inferred[1] : log_std_,
                     memory.defined() ? inferred.back() : Tensor()};
  download(fetched);
  const auto& [head, spread, next_memory] = fetched;
  const std::span<const float> heads = elements(head);
  const std::span<const float> log_std = spread.defined() ? elements(spread) : std::span<float>();
  if (sde_noise_) {
    std::ranges::copy(sde_noise_->step(inferred, parameters_, rng), drawn.actions.begin());
  }
  const std::size_t width = distribution_->head_width();
  for (std::size_t row = 0; row < drawn.log_probabilities.size(); ++row) {
    const std::span<float> action = row_of(drawn.actions, row, spec_.action.size());
    drawn.log_probabilities[row] =
        sde_noise_ ? place_gaussian(row_of(heads, row, width), row_of(log_std, row, width), action)
                   : distribution_->sample(row_of(heads, row, width), log_std,
                                           part_of(masks, row * width, width), rng, action);
  }
  if (memory.defined()) {
    memory.copy_(next_memory);
  }
}

const Heads& ActorCritic::appraise(const Tensor& obs, const Tensor& memory) {
  appraised_ = critic_->infer({obs, {}, memory});
  download(appraised_);
  return appraised_;
}

const PolicyGradientLoss& ActorCritic::loss(const Samples& batch, Objective objective) {
  const Engine& engine = parameters_.engine();
  if (Team& team = *engine.team; objective.normalize_advantage && team.size() > 1) {
    objective.whole_batch = advantage_spread(team.pool(moments_of(elements(batch.advantages))),
                                             team.size() * batch.size());
  }
  return engine.device.is_cpu() ? loss_on_device(batch, objective)
                                : loss_on_device(batch.to(engine.device), objective);
}

const PolicyGradientLoss& ActorCritic::loss_on_device(const Samples& batch,
                                                      const Objective& objective) {
  const Heads& decided = actor_->forward({batch.obs, {}, batch.memories.actor, batch.starts});
  const Heads& valued = critic_->forward({batch.obs, {}, batch.memories.critic, batch.starts});
  const PolicyGradientLoss& loss =
      loss_({decided[0], sde_noise_ ? decided[1] : log_std_, valued[0]}, batch, objective);
  if (settings_.intrinsic) {
    intrinsic_loss_ = &intrinsic_critic_.loss(valued[1], {}, batch.intrinsic_returns,
                                              TdLossKind::squared, objective.vf_coef);
  }
  if (!std::isfinite(loss.total)) {
    throw NumericError(std::string(std::isfinite(loss.value) ? "the policy" : "the value") +
                       " loss is NaN or infinite");
  }
  return loss;
}

void ActorCritic::backward(const PolicyGradientLoss& loss) {
  const std::array for_actor{loss.gradient.head, loss.gradient.log_std};
  const std::array for_critic{loss.gradient.values,
                              settings_.intrinsic ? intrinsic_loss_->gradient : Tensor()};
  actor_->backward(std::span(for_actor).first(sde_noise_ ? 2 : 1));
  critic_->backward(std::span(for_critic).first(settings_.intrinsic ? 2 : 1));
  if (log_std_gradient_.defined()) {
    accumulate(log_std_gradient_, loss.gradient.log_std, parameters_.engine());
  }
}

void ActorCritic::log(const PolicyGradientLoss& loss, std::string_view policy_tag,
                      Metrics& metrics) const {
  if (settings_.intrinsic) {
    metrics.add("train/intrinsic_value_loss", intrinsic_loss_->value);
  }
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
