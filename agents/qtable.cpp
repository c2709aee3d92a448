#include "agents/qtable.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/buffers/replay_collector.hpp"
#include "agents/nn/network_policy.hpp"
#include "core/rows.hpp"
#include "core/text.hpp"

namespace hone {
namespace {

constexpr int table_round_steps = 100;

NetworkSpec table_network(const Space& states, const Space& actions) {
  return {.name = "table", .observations = states.options(), .heads = {actions.options()}};
}

}  // namespace

void QTableSettings::declare(Settings& settings) {
  settings.add("double_q", double_q, "Two tables, each valuing the other's choice");
  settings.add("gamma", gamma, "Discount").between(0, 1);
  settings.add("learning_rate", learning_rate, "Share of the way to each target")
      .above(0)
      .at_most(1);
  schedule.declare(settings, "lr", "learning_rate");
  settings.add("initial_q", initial_q, "Every entry's first value").between(-1e30, 1e30);
  epsilon.declare(settings);
}

QTable::QTable(const QTableSettings& settings, const EnvFactory& env, std::uint64_t seed,
               const Compute& compute)
    : settings_(settings),
      states_(require_discrete(env.spec().observation, "observations")),
      actions_(require_discrete(env.spec().action, "actions")),
      engine_(start_engine(compute)),
      env_(env.make_batch({.seed = seed})),
      rng_(derive_seed(seed, {Purpose::acting})),
      scores_(actions_.options()),
      best_(actions_.options()) {
  settings.schedule.validate("lr");
  const std::size_t entries = scores_.size() * states_.options();
  require_memory(10.0 * sizeof(float) * static_cast<double>(entries), "the table and its copies");
  tables_.assign(settings.double_q ? 2 : 1,
                 std::vector(entries, static_cast<float>(settings.initial_q)));
}

void QTable::advance(Progress& progress) {
  const double epsilon = settings_.epsilon.at(progress.fraction());
  const double rate = settings_.learning_rate * settings_.schedule.factor(progress.fraction());
  for (int step = 0; step < table_round_steps; ++step) {
    const float obs = env_->current().obs[0];
    const int action = choose(obs, env_->current().masks, epsilon);
    const auto executed = static_cast<float>(action);
    const VecStep& result = env_->step({&executed, 1});
    progress.count(result);
    learn(obs, action, result, rate, progress.metrics);
    ++progress.updates;
  }
  progress.metrics.set("rollout/exploration_rate", epsilon);
  progress.metrics.set("train/learning_rate", rate);
}

std::span<float> QTable::row(int table, float obs) {
  if (!states_.contains({&obs, 1})) {
    throw std::runtime_error(concat("the observation ", obs, " is outside ", states_.describe()));
  }
  return row_of(tables_[table], static_cast<std::size_t>(obs), scores_.size());
}

// Ties are broken at random, or an untouched table would always pick the first action.
int QTable::choose(float obs, Mask legal, double epsilon) {
  if (rng_.uniform() >= epsilon) {
    std::ranges::transform(row(0, obs), row(settings_.double_q ? 1 : 0, obs), scores_.begin(),
                           std::plus());
    const float highest = scores_[best_option(scores_, legal)];
    for (std::size_t i = 0; i < best_.size(); ++i) {
      best_[i] = scores_[i] == highest && (legal.empty() || legal[i] != 0) ? 1 : 0;
    }
    legal = best_;
  }
  float action = 0;
  actions_.sample(rng_, {&action, 1}, legal);
  return static_cast<int>(action);
}

void QTable::learn(float obs, int action, const VecStep& result, double rate, Metrics& metrics) {
  const int learner = settings_.double_q ? rng_.below(2) : 0;
  const int judge = settings_.double_q ? 1 - learner : 0;
  double target = result.rewards[0];
  if (result.terminated[0] == 0) {
    const bool truncated = result.truncated[0] != 0;
    const float next = truncated ? result.final_obs[0] : result.obs[0];
    const int best = best_option(row(learner, next), truncated ? result.final_masks : result.masks);
    target += settings_.gamma * row(judge, next)[best];
  }
  float& q = row(learner, obs)[action];
  metrics.add("train/loss", (target - q) * (target - q));
  metrics.add("train/q_mean", q);
  q += static_cast<float>(rate * (target - q));
}

std::unique_ptr<Policy> QTable::policy() const {
  const PolicySpec spec{.action = actions_,
                        .rule = ActionRule::greedy,
                        .actor = table_network(states_, actions_),
                        .gamma = settings_.gamma};
  const Tensor mean = host_matrix(states_.options(), actions_.options());
  std::ranges::transform(tables_.front(), tables_.back(), elements(mean).begin(),
                         [](float one, float other) { return one / 2 + other / 2; });
  Parameters parameters(spec.layout(), engine_);
  parameters.modify(spec.actor.layers()[0].weight()).copy_(mean.t());
  return make_policy(spec, {states_, {}}, {&parameters});
}

void QTable::archive(const Archive& archive) {
  env_->archive(archive.part("env"));
  archive.array("rng", rng_.state());
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    archive.array<float>("table" + std::to_string(i), tables_[i]);
  }
}

void QTable::init_from(const TensorFile& saved) {
  const NetworkSpec network = table_network(states_, actions_);
  Parameters parameters(ParameterLayout().add(network), Engine());
  ObservationEncoder encoder(states_, {});
  adopt_policy(saved, {actions_, ActionRule::greedy, network}, encoder, {&parameters});
  const Tensor by_state = parameters.value(network.layers()[0].weight()).t().contiguous();
  for (std::vector<float>& table : tables_) {
    std::ranges::copy(elements(by_state), table.begin());
  }
}

}  // namespace hone
