#include "agents/algorithms/alphazero.hpp"

#include <hone/core/error.hpp>

#include "agents/backends/backends.hpp"
#include "agents/losses/fused/twins.hpp"
#include "agents/nn/initialize.hpp"
#include "agents/policy/adoption.hpp"
#include "agents/policy/network_policy.hpp"
#include "core/base/text.hpp"

namespace hone {

// One gradient step on the loss of losses/alphazero.cpp. For the search's policy π and the value
// target z:
//   loss = -π · log p(s) + vf_coef · cross_entropy((1 + z) / 2, (1 + v(s)) / 2)
void AlphaZero::update(const SelfPlayTargets& targets) {
  const auto& loss = loss_(network_->forward({targets.obs}), targets);
  metrics_.require_finite(loss.value, "the network's loss");
  network_->backward(loss.gradient);
  metrics_.add("train/grad_norm", optimizer_.step(metrics_));
  metrics_.add("train/policy_loss", loss.policy_loss);
  metrics_.add("train/value_loss", loss.value_loss);
}

namespace {

const GameFactory& require_self_play(const EnvFactory& env) {
  const GameFactory* game = as_game(env);
  if (game == nullptr) {
    throw InputError("this agent needs a board game, whose rules it can search");
  }
  const GameOptions& options = game->options();
  if (options.self_play != SelfPlayOptions() || options.random_move_chance != 0) {
    throw InputError(
        "this agent plays only its latest self, which does not combine with env.opponent, "
        "env.pool_size, env.pool_every or env.random_move_chance");
  }
  return *game;
}

}  // namespace

AlphaZero::AlphaZero(const AlphaZeroSettings& settings, const EnvFactory& env, std::uint64_t seed,
                     const Compute& compute)
    : AlphaZero(settings, require_self_play(env), *require_self_play(env).start(), seed, compute) {}

AlphaZero::AlphaZero(const AlphaZeroSettings& settings, const GameFactory& game, const Game& start,
                     std::uint64_t seed, const Compute& compute)
    : settings_(settings),
      encoder_(game.spec().observation, {}),
      spec_{.action = game.spec().action,
            .rule = ActionRule::search,
            .actor =
                settings.architecture.actor("network", encoder_, {game.spec().action.options(), 1}),
            .simulations = settings.eval_simulations,
            .c_puct = settings.self_play.search.c_puct,
            .masked = true},
      parameters_(spec_.layout(), start_engine(compute, spec_.actor)),
      network_(make_network(spec_.actor, parameters_)),
      optimizer_(settings.optimizer, parameters_, "the network"),
      loss_(make_alphazero_loss({settings.vf_coef}, parameters_.engine())),
      buffer_(settings.buffer_size, start, settings.symmetries),
      updating_(parameters_.engine()),
      rng_(team_of(compute).own_seed(seed, {Purpose::learning})),
      playing_(parameters_.layout(), parameters_.engine()) {
  require_room({&spec_.actor, 1}, settings.batch_size, parameters_.engine().device);
  require_memory(static_cast<double>(sizeof(Tree::Node)) * settings.n_envs *
                     settings.self_play.search.simulations * spec_.action.options(),
                 "the trees of n_envs games");
  Rng weights(derive_seed(seed, {Purpose::weights}));
  initialize_orthogonal(parameters_, spec_.actor, weights, 0.01);
  for (int first = 0; first < settings.n_envs; first += settings.search_batch) {
    const int size = std::min(settings.search_batch, settings.n_envs - first);
    collectors_.emplace_back(
        settings.self_play, start, game.options().opening_moves,
        VecEnvOptions{
            .size = size, .seed = seed, .rank = team_of(compute).rank(), .first_index = first});
  }
}

// Learning and playing go on at once. Neither sees the other's work before the round ends, so the
// result is the same on any number of threads.
void AlphaZero::advance(Progress& progress) {
  playing_.blend_from(parameters_, 1);
  progress.metrics.set("train/learning_rate", optimizer_.set_progress(progress.fraction()));
  const Engine& engine = parameters_.engine();
  Team& team = *engine.team;
  const bool learning =
      progress.steps >= settings_.learning_starts && !team.any(buffer_.size() == 0);
  const auto learn = [&] {
    for (int step = 0; learning && step < settings_.gradient_steps; ++step) {
      updating_(buffer_.sample(settings_.batch_size, encoder_, rng_),
                [this](const SelfPlayTargets& targets) { update(targets); });
      ++progress.updates;
    }
  };
  evaluators_.resize(thread_slots());
  if (engine.device.is_cpu()) {
    const int threads = thread_slots() / engine.threads;
    for_each_on_threads(1 + static_cast<int>(collectors_.size()), threads, [&](int job) {
      const TorchScope scope = engine.scope();
      job == 0 ? learn() : collectors_[job - 1].step(own_evaluator());
    });
  } else {
    learn();
    play_in_one_batch();
  }
  progress.steps += std::int64_t{settings_.n_envs} * team.size();
  metrics_.report(progress.metrics);
  keep_finished_games(progress.metrics);
}

// The threads share the trees, and the device evaluates a leaf of every game at once.
void AlphaZero::play_in_one_batch() {
  for (GameCollector& collector : collectors_) {
    runner_.add(collector.start_searches());
  }
  runner_.finish(own_evaluator());
  for_each_item(static_cast<int>(collectors_.size()), 500.0 * settings_.search_batch,
                [this](int index) { collectors_[index].play_moves(); });
}

NetworkEvaluator& AlphaZero::own_evaluator() {
  std::unique_ptr<NetworkEvaluator>& own = evaluators_[thread_slot()];
  if (!own) {
    own = std::make_unique<NetworkEvaluator>(spec_.actor, playing_, encoder_);
  }
  return *own;
}

void AlphaZero::keep_finished_games(Metrics& metrics) {
  for (GameCollector& collector : collectors_) {
    for (GameRecord& record : collector.finished()) {
      metrics.add("rollout/game_length", static_cast<double>(record.moves.size()));
      buffer_.add(std::move(record));
    }
    collector.finished().clear();
  }
}

std::unique_ptr<Policy> AlphaZero::policy() const {
  return make_policy(spec_, encoder_, {&parameters_});
}

void AlphaZero::archive(const Archive& archive) {
  for (std::size_t i = 0; i < collectors_.size(); ++i) {
    collectors_[i].archive(archive.part(concat("games", i)));
  }
  buffer_.archive(archive.part("buffer"));
  parameters_.archive(archive.part("network"));
  optimizer_.archive(archive.part("optimizer"));
  archive.stream("rng", rng_);
}

void AlphaZero::init_from(const TensorFile& saved) {
  adopt_policy(saved, spec_, encoder_, {&parameters_});
}

void AlphaZeroSettings::declare(Settings& settings) {
  SearchSettings& search = self_play.search;
  settings.add("n_envs", n_envs, "Number of parallel self-play games").between(1, 65'536);
  settings
      .add("search_batch", search_batch,
           "Games whose leaves the network evaluates in one batch; on a GPU all do")
      .between(1, 65'536);
  settings
      .add("simulations", search.simulations, "Tree search simulations for each move of self-play")
      .between(1, 100'000);
  settings
      .add("eval_simulations", eval_simulations,
           "Tree search simulations for each move of the policy; 0 is no search")
      .between(0, most_simulations);
  settings
      .add("c_puct", search.c_puct,
           "PUCT's exploration constant: the weight of the prior against values")
      .between(0, 1000);
  settings
      .add("considered_moves", search.considered_moves,
           "Moves that Gumbel search considers at the root in self-play")
      .at_least(2);
  settings
      .add("c_scale", search.c_scale,
           "Weight of values against the prior at the root of Gumbel search")
      .between(0, 1000);
  settings
      .add("temperature", self_play.temperature,
           "Sampling temperature of self-play's moves; 0 always takes the best")
      .between(0, 1000);
  settings
      .add("value_lambda", self_play.value_lambda,
           "λ of the value targets: 0 is the search's value, and 1 the game's result")
      .between(0, 1);
  settings.add("buffer_size", buffer_size, "Positions that the replay buffer holds")
      .between(1, 2e9);
  settings.add("learning_starts", learning_starts, "Moves before learning").at_least(0);
  settings.add("batch_size", batch_size, "Positions in a minibatch").between(1, 1e6);
  settings.add("gradient_steps", gradient_steps, "Gradient steps for each move of all games")
      .at_least(0);
  settings.add("symmetries", symmetries,
               "Data augmentation: rotate or reflect each sampled position");
  settings.add("vf_coef", vf_coef, "Weight of the value loss").at_least(0);
  architecture.declare(settings, false);
  optimizer.declare(settings);
}

}  // namespace hone
