#include "agents/nn/action_value_model.hpp"

#include "agents/nn/network_policy.hpp"

namespace hone {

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
      engine(start_engine(compute)),
      collector(settings.replay, env, seed, compute),
      actor({settings.architecture.actor(
                "actor", collector.encoder().width(),
                std::vector(rule == ActionRule::squashed ? 1 : 2, action_space.size()))},
            settings.optimizer, engine, "the actor"),
      critics(
          settings.critics,
          settings.architecture.critic("critic", collector.encoder().width(), action_space.size()),
          settings.optimizer, engine),
      squashed(action_space.size(), engine),
      squashed_next(action_space.size(), engine),
      squashed_acting(action_space.size(), engine),
      rng(derive_seed(seed, {.purpose = Purpose::learning, .index = 1})) {
  settings.optimizer.validate({});
  require_room(actor.specs, settings.replay.batch_size);
  require_room(critics.networks().specs, settings.replay.batch_size);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  actor.initialize(weights, settings.head_init);
  critics.networks().initialize(weights, settings.head_init);
}

void ActionValueModel::act(std::span<float> actions) {
  const Heads& heads = actor.online[0]->infer({collector.obs()});
  const Tensor chosen =
      to_host(squashed_acting.forward(heads, normal_noise(collector.rng())).actions);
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
  critics.adopt(
      adopt_policy(saved, description(), collector.encoder(),
                   {&actor.parameters, &actor.target_parameters, &critics.networks().parameters}));
}

void ActionValueModel::archive(const Archive& archive) {
  collector.archive(archive.part("collector"));
  actor.archive(archive.part("actor"));
  critics.archive(archive.part("critics"));
  archive.array("rng", rng.state());
}

}  // namespace hone
