#include "agents/algorithms/off_policy_agent.hpp"

#include "agents/backends/backends.hpp"
#include "agents/policy/adoption.hpp"
#include "agents/policy/network_policy.hpp"
#include "core/env/action_requirements.hpp"

namespace hone {
namespace {

NetworkSpec squashed_actor(const OffPolicyAgentSettings& settings, ActionRule rule,
                           const EnvSpec& env, const ObservationEncoder& encoder) {
  const Space& action = env.action;
  NetworkSpec actor = settings.architecture.actor(
      "actor", encoder, std::vector(rule == ActionRule::squashed ? 1 : 2, action.size()));
  settings.sde.apply(actor, action, SdeMode::trained_features);
  actor.clip_mean = static_cast<float>(settings.clip_mean);
  return settings.replay.with_recurrence(actor);
}

NetworkSpec action_critic(const OffPolicyAgentSettings& settings, const EnvSpec& env,
                          const ObservationEncoder& encoder) {
  NetworkSpec critic = settings.architecture.critic("critic", encoder, env.action.size());
  critic.heads = {std::max(settings.critics.n_quantiles, 1)};
  return settings.replay.with_recurrence(critic);
}

// Before the replay buffer is made for it.
const EnvFactory& with_bounded_actions(const EnvFactory* env) {
  require_bounded_box(env->spec().action);
  return *env;
}

}  // namespace

void OffPolicyAgentSettings::declare(Settings& settings) {
  replay.declare(settings);
  architecture.declare(settings, true);
  settings
      .add("head_init", head_init,
           "Bound on the initial weights of the output layers; 0.003 in DDPG's paper")
      .above(0)
      .unset_as("auto");
  critics.declare(settings);
  optimizer.declare(settings);
}

OffPolicyAgent::OffPolicyAgent(const OffPolicyAgentSettings& settings, ActionRule rule,
                               const EnvFactory& env, std::uint64_t seed, const Compute& compute)
    : collector(settings.replay, with_bounded_actions(&env), seed, compute),
      engine(
          start_engine(compute, squashed_actor(settings, rule, env.spec(), collector.encoder()))),
      actor({squashed_actor(settings, rule, env.spec(), collector.encoder())}, settings.optimizer,
            engine, "the actor", rule == ActionRule::squashed),
      critics(settings.critics, action_critic(settings, env.spec(), collector.encoder()),
              settings.optimizer, actor.parameters),
      rule_(rule),
      gamma_(settings.replay.gamma),
      anchor_settings_(settings.anchor),
      action_space_(env.spec().action),
      acting_squash_(make_squash(engine.device.is_cpu() ? engine : Engine())),
      rng_(engine.team->own_seed(seed, {.purpose = Purpose::learning, .index = 1})),
      acting_(engine),
      updating_(engine) {
  require_room(actor.specs, settings.replay.rows_in_batch(), engine.device);
  require_room(critics.networks().specs, settings.replay.rows_in_batch(), engine.device);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  actor.initialize(weights, settings.head_init);
  critics.initialize(weights, settings.head_init);
  if (rule == ActionRule::squashed_gaussian) {
    acting_noise_ = host_matrix(settings.replay.n_envs, action_space_.size());
  }
  if (settings.sde.use_sde) {
    actor.parameters.modify("actor.log_std").fill_(settings.log_std_init);
    sde_noise_.emplace(settings.sde, actor.parameters, actor.specs[0]);
  }
}

void OffPolicyAgent::start_round() {
  if (sde_noise_) {
    sde_noise_->restart();
  }
}

void OffPolicyAgent::act(std::span<float> actions) {
  std::array inputs{collector.obs(), collector.state()};
  acting_(inputs, [this](const auto& uploaded) {
    heads_.start(actor.online[0]->infer({uploaded[0], {}, uploaded[1]}),
                 sde_noise_ ? sde_noise_->log_sigma() : Tensor());
  });
  const Heads& heads = heads_.take();
  write_state(heads, collector.state());
  if (sde_noise_) {
    std::ranges::copy(sde_noise_->step(heads, collector.rng()), elements(acting_noise_).begin());
  } else {
    fill_normal(elements_if_defined(acting_noise_), collector.rng());
  }
  std::ranges::copy(elements(acting_squash_->forward(heads, acting_noise_).actions),
                    actions.begin());
}

void OffPolicyAgent::learn(Progress& progress, Noise noise) {
  progress.metrics.set("train/learning_rate", actor.optimizer.set_progress(progress.fraction()));
  critics.networks().optimizer.set_progress(progress.fraction());
  for (std::int64_t due = collector.end_round(progress); due > 0; --due) {
    Batch& batch = collector.sample(progress.fraction());
    if (noise == Noise::both_actions) {
      draw_noise(batch.noise, batch.size());
    }
    if (noise != Noise::none) {
      draw_noise(batch.next_noise, batch.size());
    }
    const bool with_targets = moves_targets(progress.updates);
    phase_ = anchor_ ? anchor_->next_step() : CloneAnchor::Phase::free;
    updating_(
        batch, [&](const Batch& uploaded) { collector.prioritize(update(uploaded, with_targets)); },
        (with_targets ? 1 : 0) + 2 * static_cast<int>(phase_));
    ++progress.updates;
  }
  metrics.report(progress.metrics);
}

void OffPolicyAgent::draw_noise(Tensor& noise, std::int64_t rows) {
  if (!noise.defined()) {
    noise = host_matrix(rows, action_space_.size());
  }
  fill_normal(elements(noise), rng_);
}

void OffPolicyAgent::log_critic_terms(const TdTerms& loss) {
  metrics.require_finite(loss.value, "the critic loss");
  metrics.add("train/critic_loss", loss.value);
  metrics.add("train/q_mean", loss.mean_q);
}

void OffPolicyAgent::pull_towards_clone(const Batch& batch, const Tensor& mean,
                                        const Tensor& gradient) {
  if (anchor_ && phase_ == CloneAnchor::Phase::pulled) {
    anchor_->pull(batch.now(), mean, gradient);
  }
}

void OffPolicyAgent::step_actor(const Heads& gradient, const Tensor& loss) {
  actor.online[0]->backward(gradient);
  metrics.add("train/actor_grad_norm", actor.optimizer.step(metrics));
  metrics.add("train/actor_loss", loss);
}

PolicySpec OffPolicyAgent::description() const {
  PolicySpec spec{.action = action_space_, .rule = rule_, .actor = actor.specs[0], .gamma = gamma_};
  critics.describe(spec);
  spec.value_scale *= collector.reward_unit();
  spec.value_shift *= collector.reward_unit();
  return spec;
}

std::unique_ptr<Policy> OffPolicyAgent::policy() const {
  return make_policy(description(), collector.encoder(),
                     {&actor.parameters, &critics.networks().parameters});
}

void OffPolicyAgent::init_from(const TensorFile& saved) {
  PolicySpec source = adopt_policy(saved, description(), collector.encoder(),
                                   {&actor.parameters, &critics.networks().parameters});
  if (is_clone(source)) {
    squash_clone(saved, source, actor.specs[0], actor.parameters);
    anchor_actor();
  }
  collector.assume_reward_unit(source.value_scale);
  source.value_scale /= collector.reward_unit();
  source.value_shift /= collector.reward_unit();
  critics.adopt(source);
  actor.update_targets(1);
}

void OffPolicyAgent::anchor_actor() {
  anchor_.emplace(anchor_settings_, actor.specs[0], actor.parameters);
  collector.skip_uniform_actions();
}

void OffPolicyAgent::archive(const Archive& archive) {
  collector.archive(archive.part("collector"));
  actor.archive(archive.part("actor"));
  critics.archive(archive.part("critics"));
  archive.stream("rng", rng_);
  if (archive.is_loading() && !anchor_ && archive.has("clone.steps")) {
    anchor_actor();
  }
  if (anchor_) {
    anchor_->archive(archive.part("clone"));
  }
}

}  // namespace hone
