#include "agents/nn/action_value_model.hpp"

#include "agents/nn/network_policy.hpp"

namespace hone {
namespace {

NetworkSpec squashed_actor(const ActionValueSettings& settings, ActionRule rule,
                           const Space& action, const ObservationEncoder& encoder) {
  NetworkSpec actor = settings.architecture.actor(
      "actor", encoder, std::vector(rule == ActionRule::squashed ? 1 : 2, action.size()));
  settings.sde.apply(actor, action, Spread::of_learned_features);
  return actor;
}

}  // namespace

void ActionValueSettings::declare(Settings& settings) {
  replay.declare(settings);
  architecture.declare(settings, true);
  settings
      .add("head_init", head_init, "Bound on the last layers' first weights; 0.003 in DDPG's paper")
      .above(0)
      .unset_as("auto");
  critics.declare(settings);
  optimizer.declare(settings);
}

ActionValueModel::ActionValueModel(const ActionValueSettings& settings, ActionRule action_rule,
                                   const EnvFactory& env, std::uint64_t seed,
                                   const Compute& compute)
    : rule(action_rule),
      gamma(settings.replay.gamma),
      action_space(require_bounded_box(env.spec().action)),
      collector(settings.replay, env, seed, compute),
      engine(start_engine(
          compute,
          squashed_actor(settings, rule, action_space, collector.encoder()).beyond_fused())),
      actor({squashed_actor(settings, rule, action_space, collector.encoder())}, settings.optimizer,
            engine, "the actor", rule == ActionRule::squashed),
      critics(settings.critics,
              settings.architecture.critic("critic", collector.encoder(), action_space.size()),
              settings.optimizer, engine),
      squashed(action_space.size(), engine),
      squashed_next(action_space.size(), engine),
      squashed_acting(action_space.size(), engine),
      rng(engine.team->own_seed(seed, {.purpose = Purpose::learning, .index = 1})) {
  require_room(actor.specs, settings.replay.batch_size);
  require_room(critics.networks().specs, settings.replay.batch_size);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  actor.initialize(weights, settings.head_init);
  critics.networks().initialize(weights, settings.head_init);
  if (settings.sde.use_sde) {
    actor.parameters.modify("actor.log_std").fill_(settings.log_std_init);
    sde_noise.emplace(settings.sde, actor.specs[0]);
  }
}

void ActionValueModel::act(std::span<float> actions) {
  const Heads& heads = actor.online[0]->infer({collector.obs()});
  const auto from_state = [&](std::span<float> scores) {
    std::ranges::copy(sde_noise->step(heads, actor.parameters, collector.rng()), scores.begin());
  };
  const Tensor chosen = to_host(squashed_acting
                                    .forward(heads, sde_noise ? NormalNoise(std::cref(from_state))
                                                              : normal_noise(collector.rng()))
                                    .actions);
  std::ranges::copy(elements(chosen), actions.begin());
}

void ActionValueModel::set_progress(Progress& progress) {
  progress.metrics.set("train/learning_rate", actor.optimizer.set_progress(progress.fraction()));
  critics.networks().optimizer.set_progress(progress.fraction());
}

void ActionValueModel::improve_actor(const Tensor& action_gradient, double log_probability_gradient,
                                     double loss, Metrics& metrics) {
  actor.online[0]->backward(squashed.backward(action_gradient, log_probability_gradient));
  metrics.add("train/actor_grad_norm", actor.optimizer.step());
  metrics.add("train/actor_loss", loss);
}

PolicySpec ActionValueModel::description() const {
  PolicySpec spec{.action = action_space, .rule = rule, .actor = actor.specs[0], .gamma = gamma};
  critics.describe(spec);
  return spec;
}

std::unique_ptr<Policy> ActionValueModel::policy() const {
  return make_policy(description(), collector.encoder(),
                     {&actor.parameters, &critics.networks().parameters});
}

void ActionValueModel::init_from(const TensorFile& saved) {
  critics.adopt(adopt_policy(saved, description(), collector.encoder(),
                             {&actor.parameters, &critics.networks().parameters}));
  actor.update_targets(1);
}

void ActionValueModel::archive(const Archive& archive) {
  collector.archive(archive.part("collector"));
  actor.archive(archive.part("actor"));
  critics.archive(archive.part("critics"));
  archive.stream("rng", rng);
}

}  // namespace hone
