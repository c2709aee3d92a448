#include "agents/ppo.hpp"

#include <hone/core/error.hpp>
#include <numeric>

#include "core/os.hpp"

namespace hone {
namespace {

int sequence_length_of(const PpoSettings& settings) {
  const int n_steps = settings.rollout.n_steps;
  if (settings.model.recurrent == Recurrence::none) {
    return 1;
  }
  int length = settings.sequence_length;
  if (length == 0) {
    for (length = std::min(n_steps, settings.batch_size); n_steps % length != 0;) {
      --length;
    }
  }
  const bool is_accidental = settings.sequence_length == 0 && length == 1 && n_steps > 1;
  if (n_steps % length != 0 || length > settings.batch_size || is_accidental) {
    throw InputError(
        "recurrent needs a sequence_length that divides n_steps and fits in batch_size");
  }
  return length;
}

ActorCriticSettings model_of(const PpoSettings& settings) {
  ActorCriticSettings model = settings.model;
  model.intrinsic = settings.distillation.rnd;
  return model;
}

}  // namespace

void PpoSettings::declare(Settings& settings) {
  rollout.declare(settings);
  settings.add("batch_size", batch_size, "Samples in a minibatch").at_least(1);
  settings.add("n_epochs", n_epochs, "Passes over each rollout").at_least(1);
  settings.add("clip_range", objective.clip_range, "How far the probability ratio may gain from 1")
      .above(0);
  clip_schedule.declare(settings, "clip", "clip_range")
      .only_if([this] { return objective.clip_range.has_value(); }, "clip_range");
  settings.add("clip_range_vf", objective.clip_range_vf, "How far a value may move in an update")
      .above(0);
  settings.add("target_kl", target_kl, "Ends an update when the KL passes 1.5 times this").above(0);
  objective.declare(settings);
  model.declare(settings);
  settings
      .add("sequence_length", sequence_length,
           "Steps that gradients pass back through memory; 0 is as many as fit")
      .at_least(0)
      .only_if([this] { return model.recurrent != Recurrence::none; }, "recurrent");
  distillation.declare(settings);
  optimizer.declare(settings);
}

Ppo::Ppo(const PpoSettings& settings, const EnvFactory& env, std::uint64_t seed,
         const Compute& compute)
    : settings_(settings),
      collector_(settings.rollout, env,
                 {.seed = seed, .threads = os::thread_count(compute.threads)},
                 {.state = settings.model.state_size(),
                  .sequence_length = sequence_length_of(settings),
                  .intrinsic = settings.distillation.rnd},
                 team_of(compute)),
      model_(model_of(settings), collector_.encoder(), env.spec(), compute),
      optimizer_(settings.optimizer, model_.parameters(), "the actor and critic"),
      rng_(team_of(compute).own_seed(seed, {Purpose::learning})),
      minibatch_(0, collector_.shape()) {
  settings.clip_schedule.validate("clip");
  settings.model.sde.validate(settings.rollout.n_steps, "n_steps");
  model_.require_room_for(std::min<std::int64_t>(
      settings.batch_size, std::int64_t{settings.rollout.n_steps} * settings.rollout.n_envs));
  model_.initialize(seed);
  if (settings.distillation.rnd) {
    distillation_.emplace(settings.distillation, settings.model.architecture, collector_.encoder(),
                          settings.rollout.n_envs, model_.parameters().engine(), seed);
  }
}

void Ppo::advance(Progress& progress) {
  Rollout& rollout = collector_.collect(model_, progress);
  if (distillation_) {
    distillation_->reward(rollout, settings_.rollout.gae_lambda, progress.metrics);
  }
  learn(rollout, [this](std::span<int> rows) { rng_.shuffle(rows); }, progress);
}

void Ppo::learn(const Rollout& rollout, const Shuffle& shuffle, Progress& progress) {
  Metrics& metrics = progress.metrics;
  metrics.set("train/learning_rate", optimizer_.set_progress(progress.fraction()));
  // Without a range the objective is still the ratio's, only never clipped.
  Objective objective = settings_.objective;
  objective.clip_range =
      objective.clip_range.value_or(INFINITY) * settings_.clip_schedule.factor(progress.fraction());
  metrics.set("train/clip_range", *objective.clip_range);

  order_.resize(rollout.sequences());
  std::iota(order_.begin(), order_.end(), 0);
  bool near_old_policy = true;
  for (int epoch = 0; epoch < settings_.n_epochs && near_old_policy; ++epoch) {
    shuffle(order_);
    for (std::span<const int> rest = order_; !rest.empty() && near_old_policy;) {
      const std::size_t size =
          std::min<std::size_t>(settings_.batch_size / rollout.sequence_length, rest.size());
      minibatch_.gather(rollout, rest.first(size));
      rest = rest.subspan(size);
      near_old_policy = learn_from_minibatch(objective, progress);
      if (distillation_) {
        distillation_->learn(rollout, minibatch_.source_rows, metrics);
      }
    }
  }
  metrics.add("train/explained_variance", rollout.explained_variance());
  model_.log_spread(metrics);
}

// Returns false, without a step, once the policy has moved as far as target_kl allows.
bool Ppo::learn_from_minibatch(const Objective& objective, Progress& progress) {
  const PolicyGradientLoss& loss = model_.loss(minibatch_, objective);
  Metrics& metrics = progress.metrics;
  model_.log(loss, "train/policy_gradient_loss", metrics);
  metrics.add("train/approx_kl", loss.approx_kl);
  metrics.raise("train/max_kl", loss.approx_kl);
  metrics.add("train/clip_fraction", loss.clip_fraction);
  Team& team = *model_.parameters().engine().team;
  if (settings_.target_kl && team.mean(loss.approx_kl) > 1.5 * *settings_.target_kl) {
    return false;
  }
  model_.backward(loss);
  metrics.add("train/grad_norm", optimizer_.step());
  ++progress.updates;
  return true;
}

std::unique_ptr<Policy> Ppo::policy() const {
  return model_.policy(collector_.encoder(), settings_.rollout.gamma, collector_.reward_unit());
}

void Ppo::archive(const Archive& archive) {
  collector_.archive(archive.part("collector"));
  model_.parameters().archive(archive.part("model"));
  optimizer_.archive(archive.part("optimizer"));
  archive.stream("rng", rng_);
  if (distillation_) {
    distillation_->archive(archive.part("distillation"));
  }
}

void Ppo::init_from(const TensorFile& saved) {
  collector_.adopt(saved, model_);
}

}  // namespace hone
