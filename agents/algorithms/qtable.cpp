#include "agents/algorithms/qtable.hpp"

#include <cmath>
#include <hone/core/error.hpp>

#include "agents/policy/adoption.hpp"
#include "agents/policy/network_policy.hpp"
#include "core/base/rows.hpp"
#include "core/base/text.hpp"
#include "core/env/action_requirements.hpp"

namespace hone {

// One step of Q-learning at the learning rate α:
//   Q(s, a) += α (r + γ Q'(s', argmax_b Q(s', b)) - Q(s, a))
// With one table, Q' is Q. With double_q, a coin decides which of the two is Q and which is Q'.
QTable::Estimate QTable::update(int state, int action, const VecStep& result, double rate) {
  const int learner = settings_.double_q ? rng_.below(2) : 0;
  const int evaluator = settings_.double_q ? 1 - learner : 0;
  double target = result.rewards[0];
  if (result.terminated[0] == 0) {
    const bool truncated = result.truncated[0] != 0;
    const int next = state_of(state % histories_, truncated ? result.final_obs : result.obs);
    const int best = best_option(row(learner, next), truncated ? result.final_masks : result.masks);
    target += settings_.gamma * row(evaluator, next)[best];
  }
  float& q = row(learner, state)[action];
  const Estimate before{q, target - q};
  q += static_cast<float>(rate * before.error);
  return before;
}

namespace {

constexpr int table_round_steps = 100;

PolicySpec describe_table(const ObservationEncoder& encoder, const EnvSpec& env, double gamma) {
  const Space& actions = env.action;
  return {
      .action = require_discrete(actions),
      .rule = ActionRule::greedy,
      .actor = {.name = "table", .observations = table_rows(encoder), .heads = {actions.options()}},
      .gamma = gamma,
      .tabular = encoder.settings().frame_stack > 1 || encoder.space().size() > 1,
      .masked = env.masked};
}

}  // namespace

QTable::QTable(const QTableSettings& settings, const EnvFactory& env, std::uint64_t seed,
               const Compute& compute)
    : settings_(settings),
      encoder_(env.spec().observation, {.frame_stack = settings.frame_stack}),
      spec_(describe_table(encoder_, env.spec(), settings.gamma)),
      digits_(table_states(encoder_.space()) + 1),
      histories_(std::max(spec_.actor.observations / digits_, 1)),
      history_(histories_ - 1),
      engine_(start_engine(compute)),
      env_(env.make_batch({.seed = seed})),
      rng_(derive_seed(seed, {Purpose::acting})),
      scores_(spec_.action.options()),
      best_(spec_.action.options()) {
  settings.schedule.validate("lr");
  if (engine_.team->size() > 1) {
    throw InputError("a table has no gradient to share, so it trains on one rank only");
  }
  const std::size_t entries = scores_.size() * spec_.actor.observations;
  require_memory(10.0 * sizeof(float) * static_cast<double>(entries), "the table and its copies");
  tables_.assign(settings.double_q ? 2 : 1,
                 std::vector(entries, static_cast<float>(settings.initial_q)));
}

void QTable::advance(Progress& progress) {
  const double epsilon = settings_.epsilon.at(progress.fraction());
  const double rate = settings_.learning_rate * settings_.schedule.factor(progress.fraction());
  double squared_errors = 0;
  double values = 0;
  for (int step = 0; step < table_round_steps; ++step) {
    const int state = state_of(history_, env_->current().obs);
    const int action = choose(state, env_->current().masks, epsilon);
    const auto executed = static_cast<float>(action);
    env_->set_progress(progress.fraction());
    const VecStep& result = env_->step({&executed, 1});
    progress.count(result);
    const auto [q, error] = update(state, action, result, result.was_skipped(0) ? 0 : rate);
    squared_errors += error * error;
    values += q;
    history_ = result.ended(0) ? histories_ - 1 : state % histories_;
    ++progress.updates;
  }
  progress.metrics.add_sum("train/loss", squared_errors, table_round_steps);
  progress.metrics.add_sum("train/q_mean", values, table_round_steps);
  progress.metrics.set("rollout/exploration_rate", epsilon);
  progress.metrics.set("train/learning_rate", rate);
}

int QTable::state_of(int history, std::span<const float> obs) const {
  const Space& space = encoder_.space();
  if (!space.contains(obs)) {
    throw std::runtime_error(
        concat("the observation ", join(obs, ", "), " is outside ", space.describe()));
  }
  int state = 0;
  for (std::size_t choice = 0; choice < obs.size(); ++choice) {
    state = state * space.counts()[choice] + static_cast<int>(obs[choice]);
  }
  return history * digits_ + state;
}

std::span<float> QTable::row(int table, int state) {
  return row_of(tables_[table], state, scores_.size());
}

// Ties are broken at random, or an untouched table would always pick the first action.
int QTable::choose(int state, Mask legal, double epsilon) {
  if (rng_.uniform() >= epsilon) {
    std::ranges::transform(row(0, state), row(settings_.double_q ? 1 : 0, state), scores_.begin(),
                           std::plus());
    const float highest = scores_[best_option(scores_, legal)];
    for (std::size_t i = 0; i < best_.size(); ++i) {
      best_[i] = scores_[i] == highest && (legal.empty() || legal[i] != 0) ? 1 : 0;
    }
    legal = best_;
  }
  float action = 0;
  spec_.action.sample(rng_, {&action, 1}, legal);
  return static_cast<int>(action);
}

std::unique_ptr<Policy> QTable::policy() const {
  const Tensor mean = host_matrix(spec_.actor.observations, spec_.action.options());
  std::ranges::transform(tables_.front(), tables_.back(), elements(mean).begin(),
                         [](float one, float other) { return one / 2 + other / 2; });
  Parameters parameters(spec_.layout(), engine_);
  parameters.modify(spec_.actor.layers().first_head().weight()).copy_(mean.t());
  return make_policy(spec_, encoder_, {&parameters});
}

void QTable::archive(const Archive& archive) {
  env_->archive(archive.part("env"));
  archive.stream("rng", rng_);
  archive.value("history", history_);
  archive.require(history_ >= 0 && history_ < histories_, "history");
  history_ = env_->current().ended(0) ? histories_ - 1 : history_;
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    archive.array<float>("table" + std::to_string(i), tables_[i]);
  }
}

void QTable::init_from(const TensorFile& saved) {
  Parameters parameters(spec_.layout(), Engine());
  adopt_policy(saved, spec_, encoder_, {&parameters});
  const Tensor by_state =
      parameters.value(spec_.actor.layers().first_head().weight()).t().contiguous();
  for (std::vector<float>& table : tables_) {
    std::ranges::copy(elements(by_state), table.begin());
  }
}

void QTableSettings::declare(Settings& settings) {
  settings.add("double_q", double_q,
               "Double Q-learning: two tables, each of which evaluates the other's action");
  settings.add("gamma", gamma, "Discount factor").between(0, 1);
  settings.add("learning_rate", learning_rate, "Learning rate of the table").above(0).at_most(1);
  schedule.declare(settings, "lr", "learning_rate");
  schedule.declare_points(settings, "lr", "learning_rate");
  settings.add("initial_q", initial_q, "Initial Q-value of every entry").between(-1e30, 1e30);
  epsilon.declare(settings);
  declare_frame_stack(settings, frame_stack);
}

}  // namespace hone
