#include "agents/dqn.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/losses/choices.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/nn/network_policy.hpp"
#include "core/rows.hpp"

namespace hone {
namespace {

PolicySpec describe_dqn(const DqnSettings& settings, const EnvSpec& env,
                        const ObservationEncoder& encoder) {
  return {.action = require_discrete(env.action, "actions"),
          .rule = ActionRule::greedy,
          .actor = settings.network(encoder, env.action.options()),
          .gamma = settings.replay.gamma,
          .returns = settings.return_model(),
          .prior_scale = settings.bootstrap.prior_scale,
          .masked = env.masked};
}

}  // namespace

bool is_in_bootstrap(std::uint64_t seed, std::int64_t transition, int head, double probability) {
  const std::uint64_t bits = derive_seed(seed, {.purpose = Purpose::learning,
                                                .index = static_cast<std::uint64_t>(2 + head),
                                                .episode = static_cast<std::uint64_t>(transition)});
  return static_cast<double>(bits >> 11U) * 0x1p-53 < probability;
}

Dqn::Dqn(const DqnSettings& settings, const EnvFactory& env, std::uint64_t seed,
         const Compute& compute)
    : settings_(settings),
      seed_(seed),
      collector_(settings.replay, env, seed, compute),
      spec_(describe_dqn(settings, env.spec(), collector_.encoder())),
      q_({spec_.actor}, settings.optimizer, start_engine(compute, spec_.actor.beyond_fused()),
         "the Q-network"),
      prior_parameters_(spec_.prior() ? ParameterLayout().add(*spec_.prior()) : ParameterLayout(),
                        q_.parameters.engine()),
      rng_(team_of(compute).own_seed(seed, {.purpose = Purpose::learning, .index = 1})),
      heads_(settings.replay.n_envs),
      action_values_(spec_.action.options()),
      weights_(host_matrix(0, 1)) {
  require_room(q_.specs, settings.replay.batch_size);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  q_.initialize(weights);
  initialize_noise(q_.parameters, spec_.actor, settings.noisy_std);
  q_.update_targets(1);
  if (spec_.prior()) {
    initialize_uniform(prior_parameters_, *spec_.prior(), weights);
    prior_.emplace(*spec_.prior(), prior_parameters_, spec_.prior_scale);
  }
  for (int head = 0; head < settings.bootstrap.n_heads; ++head) {
    losses_.emplace_back(spec_.returns, settings.loss, q_.parameters.engine());
  }
  std::ranges::generate(heads_, [&] { return weights.below(settings.bootstrap.n_heads); });
}

void Dqn::advance(Progress& progress) {
  const Engine& engine = q_.parameters.engine();
  const int envs = settings_.replay.n_envs * engine.team->size();
  const std::int64_t interval = std::max<std::int64_t>(settings_.target_update_interval / envs, 1);
  for (int step = 0; step < settings_.replay.train_freq; ++step) {
    const double epsilon = settings_.epsilon.at(progress.fraction());
    pick_heads(
        collector_.step(progress, [&](std::span<float> actions) { choose(epsilon, actions); }));
    if (progress.steps / envs % interval == 0) {
      q_.update_targets(settings_.tau);
    }
  }
  progress.metrics.set("rollout/exploration_rate", settings_.epsilon.at(progress.fraction()));
  progress.metrics.set("train/learning_rate", q_.optimizer.set_progress(progress.fraction()));
  for (std::int64_t due = collector_.end_round(progress); due > 0; --due) {
    collector_.prioritize(learn(collector_.sample(progress.fraction(), engine.device), progress));
  }
}

// Epsilon-greedy among the legal actions. The network runs only if some environment needs it.
void Dqn::choose(double epsilon, std::span<float> actions) {
  Rng& rng = collector_.rng();
  const std::size_t options = action_values_.size();
  const Heads* outputs = nullptr;
  for (std::size_t env = 0; env < actions.size(); ++env) {
    const Mask legal = part_of(collector_.masks(), env * options, options);
    if (rng.uniform() < epsilon) {
      spec_.action.sample(rng, actions.subspan(env, 1), legal);
      continue;
    }
    if (outputs == nullptr) {
      const Inputs inputs{collector_.obs()};
      q_.online[0]->resample(rng);
      outputs = &q_.online[0]->infer(inputs);
      if (prior_) {
        prior_->add_to({outputs}, inputs);
      }
      host_outputs_ = *outputs;
      download(host_outputs_);
    }
    std::ranges::fill(action_values_, 0.0F);
    spec_.returns.add_expectations(
        row_of(elements(host_outputs_[heads_[env]]), env, options * spec_.returns.atoms),
        action_values_);
    actions[env] = static_cast<float>(best_option(action_values_, legal));
  }
}

void Dqn::pick_heads(const VecStep& step) {
  for (int env = 0; losses_.size() > 1 && env < std::ssize(heads_); ++env) {
    heads_[env] =
        step.ended(env) ? collector_.rng().below(settings_.bootstrap.n_heads) : heads_[env];
  }
}

// With double_q the online network picks the next action and the target network values it (van
// Hasselt et al. 2016). Each head has its own target.
std::span<const float> Dqn::learn(const Batch& batch, Progress& progress) {
  Network& online = *q_.online[0];
  Network& target = *q_.target[0];
  online.resample(rng_);
  target.resample(rng_);
  const Heads& next = target.infer({batch.next_obs});
  const Heads& chooser = settings_.double_q ? online.infer({batch.next_obs}) : next;
  if (settings_.double_q) {
    online.resample(rng_);
  }
  const Heads& predictions = online.forward({batch.obs});
  if (prior_) {
    prior_->add_to({&next, settings_.double_q ? &chooser : nullptr}, {batch.next_obs});
    prior_->add_to({&predictions}, {batch.obs});
  }

  double total = 0;
  gradients_.clear();
  errors_.clear();
  for (int head = 0; head < std::ssize(losses_); ++head) {
    const TdLoss& loss = losses_[head]({predictions[head], next[head], chooser[head]}, batch,
                                       weights_for(batch, head));
    if (!std::isfinite(loss.value)) {
      throw NumericError("the Q-network's loss is NaN or infinite");
    }
    gradients_.push_back(loss.gradient);
    errors_.add(loss, batch);
    total += loss.value;
    progress.metrics.add("train/q_mean", loss.prediction);
  }
  online.backward(gradients_);
  progress.metrics.add("train/loss", total);
  progress.metrics.add("train/grad_norm", q_.optimizer.step());
  ++progress.updates;
  return errors_.means();
}

// The loss is the mean over the heads, each on its own share of the transitions.
const Tensor& Dqn::weights_for(const Batch& batch, int head) {
  if (losses_.size() == 1) {
    return batch.weights;
  }
  const float share = 1 / static_cast<float>(losses_.size());
  set_rows(weights_, batch.size());
  const std::span<float> weights = elements(weights_);
  for (int row = 0; row < batch.size(); ++row) {
    const float importance = share * (batch.weights.defined() ? elements(batch.weights)[row] : 1);
    weights[row] =
        is_in_bootstrap(seed_, batch.ids[row], head, settings_.bootstrap.mask_probability)
            ? importance
            : 0;
  }
  return weights_;
}

std::unique_ptr<Policy> Dqn::policy() const {
  return make_policy(spec_, collector_.encoder(), {&q_.parameters, &prior_parameters_});
}

void Dqn::archive(const Archive& archive) {
  collector_.archive(archive.part("collector"));
  q_.archive(archive.part("q"));
  prior_parameters_.archive(archive.part("prior"));
  archive.stream("rng", rng_);
  archive.array<int>("heads", heads_);
  archive.require(std::ranges::min(heads_) >= 0 && std::ranges::max(heads_) < std::ssize(losses_),
                  "heads");
}

void Dqn::init_from(const TensorFile& saved) {
  adopt_policy(saved, spec_, collector_.encoder(),
               {&q_.parameters, &q_.target_parameters, &prior_parameters_});
}

}  // namespace hone
