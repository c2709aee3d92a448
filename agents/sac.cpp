#include "agents/sac.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "core/statistics.hpp"

namespace hone {
namespace {

// A penalty or a clip meant for networks would only pull the temperature off its target.
OptimizerSettings for_temperature(OptimizerSettings settings) {
  settings.weight_decay = 0;
  settings.max_grad_norm = settings.max_grad_value = std::nullopt;
  return settings;
}

}  // namespace

void SacSettings::declare(Settings& settings) {
  settings.add("ent_coef", ent_coef, "The temperature; auto learns it")
      .at_least(0)
      .unset_as("auto");
  settings.add("ent_coef_init", ent_coef_init, "Where a learned temperature starts")
      .above(0)
      .only_if([this] { return !ent_coef; }, "ent_coef=auto");
  settings
      .add("target_entropy", target_entropy, "What it aims for; auto is minus the action's size")
      .unset_as("auto")
      .only_if([this] { return !ent_coef; }, "ent_coef=auto");
  settings.add("target_update_interval", target_update_interval, "Updates between target updates")
      .at_least(1);
  model.sde.declare(settings);
  settings
      .add("log_std_init", model.log_std_init,
           "First log standard deviation of that noise, for each feature")
      .between(-20, 20)
      .only_if([this] { return model.sde.use_sde; }, "use_sde=true");
  model.declare(settings);
}

Sac::Sac(const SacSettings& settings, const EnvFactory& env, std::uint64_t seed,
         const Compute& compute)
    : settings_(settings),
      model_(settings.model, ActionRule::squashed_gaussian, env, seed, compute),
      log_temperature_(ParameterLayout().add("log_temperature", {1}), {.team = model_.engine.team}),
      temperature_optimizer_(for_temperature(settings.model.optimizer), log_temperature_,
                             "the temperature") {
  settings.model.sde.validate(settings.model.replay.train_freq, "train_freq");
  elements(log_temperature_.modify())[0] = static_cast<float>(std::log(settings.ent_coef_init));
}

void Sac::advance(Progress& progress) {
  if (model_.sde_noise) {
    model_.sde_noise->restart();
  }
  for (int step = 0; step < settings_.model.replay.train_freq; ++step) {
    model_.collector.step(progress, [this](std::span<float> actions) { model_.act(actions); });
  }
  model_.set_progress(progress);
  temperature_optimizer_.set_progress(progress.fraction());
  for (std::int64_t due = model_.collector.end_round(progress); due > 0; --due) {
    learn(model_.collector.sample(progress.fraction(), model_.engine.device),
          normal_noise(model_.rng), progress);
    model_.collector.prioritize(model_.critics.errors());
  }
}

void Sac::learn(const Batch& batch, const NormalNoise& noise, Progress& progress) {
  Network& actor = *model_.actor.online[0];
  const auto& [actions, log_probabilities] =
      model_.squashed.forward(actor.forward({batch.obs}), noise);
  const double entropy = -moments_of(elements(to_host(log_probabilities))).mean;
  const double temperature = tune_temperature(entropy, progress.metrics);

  const auto& next = model_.squashed_next.forward(actor.infer({batch.next_obs}), noise);
  model_.critics.learn(batch, {next.actions, next.log_probabilities, temperature}, 0.5,
                       progress.metrics);

  const auto& [value, gradient] =
      model_.critics.appraise(batch.obs, actions, model_.critics.count());
  model_.improve_actor(gradient, temperature / batch.size(), -temperature * entropy - value,
                       progress.metrics);
  if (progress.updates++ % settings_.target_update_interval == 0) {
    model_.critics.update_targets();
  }
}

// Returns the temperature as it was before the step.
double Sac::tune_temperature(double entropy, Metrics& metrics) {
  const double log_temperature = elements(log_temperature_.values())[0];
  const double temperature = settings_.ent_coef.value_or(std::exp(log_temperature));
  metrics.add("train/entropy", entropy);
  metrics.add("train/ent_coef", temperature);
  if (!settings_.ent_coef) {
    const double surplus = entropy - settings_.target_entropy.value_or(-model_.action_space.size());
    metrics.add("train/ent_coef_loss", log_temperature * surplus);
    elements(log_temperature_.gradients())[0] = static_cast<float>(surplus);
    temperature_optimizer_.step();
  }
  return temperature;
}

void Sac::archive(const Archive& archive) {
  model_.archive(archive);
  log_temperature_.archive(archive.part("temperature"));
  temperature_optimizer_.archive(archive.part("temperature.optimizer"));
}

}  // namespace hone
