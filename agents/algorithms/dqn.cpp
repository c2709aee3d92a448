#include "agents/algorithms/dqn.hpp"

#include "agents/distributions/categorical.hpp"
#include "agents/losses/fused/twins.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/policy/adoption.hpp"
#include "agents/policy/network_policy.hpp"
#include "core/base/rows.hpp"
#include "core/env/action_requirements.hpp"

namespace hone {

// One gradient step on the loss of losses/q_learning.cpp (Mnih et al. 2015):
//   y = r + γ Q_target(s', argmax_a Q_target(s', a)),  loss = huber(Q(s, a) - y)
// With double_q the online network selects the next action (van Hasselt et al. 2016). Each pass of
// a noisy network has noise of its own.
Tensor Dqn::update(const Batch& batch) {
  Network& online = *q_.online[0];
  Network& target = *q_.target[0];
  target.set_noise(batch.next_noise);
  const Heads& next_q = target.infer(batch.next());
  if (settings_.double_q) {
    online.set_noise(batch.selector_noise);
  }
  const Heads& selector = settings_.double_q ? online.infer(batch.next()) : next_q;
  online.set_noise(batch.noise);
  const Heads& q = online.forward(batch.now());
  if (prior_) {
    prior_->add_to({&next_q, settings_.double_q ? &selector : nullptr}, batch.next());
    prior_->add_to({&q}, batch.now());
  }

  const auto& loss = q_learning_(q, {.next_q = next_q, .selector = selector, .batch = batch});
  metrics_.require_finite(loss.value, "the Q-network's loss");
  online.backward(loss.gradient);
  metrics_.add("train/grad_norm", q_.optimizer.step(metrics_));
  metrics_.add("train/loss", loss.value);
  metrics_.add("train/q_mean", loss.mean_q);
  return loss.errors;
}

namespace {

PolicySpec describe_dqn(const DqnSettings& settings, const EnvSpec& env,
                        const ObservationEncoder& encoder) {
  return {.action = require_discrete(env.action),
          .rule = ActionRule::greedy,
          .actor = settings.network(encoder, env.action.options()),
          .gamma = settings.replay.gamma,
          .returns = settings.return_distribution(),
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
      q_({spec_.actor}, settings.optimizer, start_engine(compute, spec_.actor), "the Q-network"),
      prior_parameters_(spec_.prior() ? ParameterLayout().add(*spec_.prior()) : ParameterLayout(),
                        q_.parameters.engine()),
      q_learning_(make_q_learning_loss({spec_.returns, settings.loss.kind, settings.loss.kappa},
                                       q_.parameters.engine())),
      acting_(q_.parameters.engine()),
      updating_(q_.parameters.engine()),
      rng_(team_of(compute).own_seed(seed, {.purpose = Purpose::learning, .index = 1})),
      heads_(settings.replay.n_envs),
      action_values_(heads_.size() * spec_.action.options()) {
  require_room(q_.specs, settings.replay.rows_in_batch(), q_.parameters.engine().device);
  Rng weights(derive_seed(seed, {Purpose::weights}));
  q_.initialize(weights);
  initialize_noise(q_.parameters, spec_.actor, settings.noisy_std);
  q_.update_targets(1);
  if (spec_.prior()) {
    initialize_uniform(prior_parameters_, *spec_.prior(), weights);
    prior_.emplace(*spec_.prior(), prior_parameters_, spec_.prior_scale);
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
    Batch& batch = collector_.sample(progress.fraction());
    if (settings_.bootstrap.n_heads > 1) {
      weigh_heads(batch);
    }
    draw_noise(batch);
    updating_(batch, [this](const Batch& uploaded) { collector_.prioritize(update(uploaded)); });
    ++progress.updates;
  }
  metrics_.report(progress.metrics);
}

// Epsilon-greedy among the legal actions. The network runs only if some environment needs it, or
// to advance its recurrent state.
void Dqn::choose(double epsilon, std::span<float> actions) {
  Rng& rng = collector_.rng();
  const std::size_t options = spec_.action.options();
  const auto legal = [&](std::size_t env) {
    return part_of(collector_.masks(), env * options, options);
  };
  constexpr float greedy = -1;
  Blocks(std::ssize(actions), 1024).draw(10, rng, [&](auto first, auto last, Rng& stream) {
    for (auto env = first; env < last; ++env) {
      actions[env] = greedy;
      if (stream.uniform() < epsilon) {
        spec_.action.sample(stream, actions.subspan(env, 1), legal(env));
      }
    }
  });
  if (std::ranges::find(actions, greedy) == actions.end() && !collector_.state().defined()) {
    return;
  }
  const Heads& outputs = infer_heads();
  const std::size_t width = options * spec_.returns.atoms;
  for_each_range(actions.size(), 20 + 3 * static_cast<double>(width), [&](auto first, auto last) {
    for (std::size_t env = first; env < last; ++env) {
      if (actions[env] == greedy) {
        const std::span<float> values = row_of(action_values_, env, options);
        std::ranges::fill(values, 0.0F);
        spec_.returns.add_expectations(row_of(elements(outputs[heads_[env]]), env, width), values);
        actions[env] = static_cast<float>(best_option(values, legal(env)));
      }
    }
  });
}

// For the environments as they stand, and on the host.
const Heads& Dqn::infer_heads() {
  Network& online = *q_.online[0];
  online.draw_noise(acting_noise_, collector_.rng());
  std::array inputs{collector_.obs(), collector_.state(), acting_noise_};
  acting_(inputs, [&](const auto& uploaded) {
    const auto& [obs, state, noise] = uploaded;
    online.set_noise(noise);
    const Heads& outputs = online.infer({obs, {}, state});
    if (prior_) {
      prior_->add_to({&outputs}, {obs});
    }
    outputs_.start(outputs);
  });
  const Heads& outputs = outputs_.take();
  write_state(outputs, collector_.state());
  return outputs;
}

void Dqn::draw_noise(Batch& batch) {
  q_.online[0]->draw_noise(settings_.double_q ? batch.selector_noise : batch.noise, rng_);
  q_.target[0]->draw_noise(batch.next_noise, rng_);
  if (settings_.double_q) {
    q_.online[0]->draw_noise(batch.noise, rng_);
  }
}

void Dqn::pick_heads(const VecStep& step) {
  for (int env = 0; settings_.bootstrap.n_heads > 1 && env < std::ssize(heads_); ++env) {
    heads_[env] =
        step.ended(env) ? collector_.rng().below(settings_.bootstrap.n_heads) : heads_[env];
  }
}

// The loss is the mean over the heads, each on its own share of the transitions.
void Dqn::weigh_heads(Batch& batch) const {
  const int heads = settings_.bootstrap.n_heads;
  if (!batch.head_weights.defined()) {
    batch.head_weights = host_matrix(batch.size(), heads);
  }
  const float share = 1 / static_cast<float>(heads);
  const std::span<const float> importance = elements_if_defined(batch.weights);
  const std::span<float> weights = elements(batch.head_weights);
  for_each_range(batch.size(), 10 * heads, [&](int first, int last) {
    for (int row = first; row < last; ++row) {
      for (int head = 0; head < heads; ++head) {
        const bool learns =
            is_in_bootstrap(seed_, batch.ids[row], head, settings_.bootstrap.mask_probability);
        row_of(weights, row, heads)[head] =
            learns ? share * (importance.empty() ? 1 : importance[row]) : 0;
      }
    }
  });
}

std::unique_ptr<Policy> Dqn::policy() const {
  PolicySpec spec = spec_;
  spec.value_scale = collector_.reward_unit();
  return make_policy(spec, collector_.encoder(), {&q_.parameters, &prior_parameters_});
}

void Dqn::archive(const Archive& archive) {
  collector_.archive(archive.part("collector"));
  q_.archive(archive.part("q"));
  prior_parameters_.archive(archive.part("prior"));
  archive.stream("rng", rng_);
  archive.array<int>("heads", heads_);
  archive.require(
      std::ranges::min(heads_) >= 0 && std::ranges::max(heads_) < settings_.bootstrap.n_heads,
      "heads");
}

void Dqn::init_from(const TensorFile& saved) {
  const PolicySpec source =
      adopt_policy(saved, spec_, collector_.encoder(),
                   {&q_.parameters, &q_.target_parameters, &prior_parameters_});
  collector_.assume_reward_unit(source.value_scale);
}

}  // namespace hone
