#include "core/eval/speed.hpp"

#include "core/base/rows.hpp"
#include "core/base/stopwatch.hpp"
#include "core/eval/playthrough.hpp"

namespace hone {

Speed measure_speed(const EnvFactory& factory, double seconds) {
  Playthrough game(factory);
  Rng rng;
  std::int64_t steps = 0;
  double resets = 0;
  double reset_seconds = 0;
  const Stopwatch watch;
  // The clock is read ever more rarely, since it costs as much as a step of a small task.
  while (steps == 0 || (watch.seconds() - reset_seconds < seconds && reset_seconds < 4 * seconds)) {
    for (const std::int64_t end = steps + 1 + steps / 16; steps < end; ++steps) {
      if (game.ended()) {
        const Stopwatch reset;
        game.start(rng.bits());
        reset_seconds += reset.seconds();
        ++resets;
      }
      game.step_at_random(rng);
    }
  }
  const double total = watch.seconds();
  const auto taken = static_cast<double>(steps);
  return {taken / (total - reset_seconds), resets / reset_seconds, taken / total};
}

double measure_speed(const EnvFactory& factory, const VecEnvOptions& batch, double seconds) {
  const Space& space = factory.spec().action;
  const int mask_size = factory.spec().masked ? space.options() : 0;
  const std::unique_ptr<VecEnv> envs = factory.make_batch(batch);
  std::vector<float> actions(static_cast<std::size_t>(batch.size) * space.size());
  Rng rng;
  const auto rate_over = [&](double duration) {
    double steps = 0;
    const Stopwatch watch;
    for (; steps == 0 || watch.seconds() < duration; steps += batch.size) {
      for (int row = 0; row < batch.size; ++row) {
        space.sample(rng, row_of(actions, row, space.size()),
                     row_of(envs->current().masks, row, mask_size));
      }
      envs->step(actions);
    }
    return steps / watch.seconds();
  };
  rate_over(seconds / 4);  // a warm-up
  return rate_over(seconds);
}

double measure_search_speed(const GameFactory& game, double seconds) {
  constexpr int rollouts = 1000;
  const std::unique_ptr<Game> start = game.start();
  const std::unique_ptr<Player> player = rollout_player(*start, rollouts);
  Rng rng;
  std::vector<float> memory;
  double done = 0;
  const Stopwatch watch;
  while (done == 0 || watch.seconds() < seconds) {
    player->choose({*start, rng, memory});
    done += rollouts;
  }
  return done / watch.seconds();
}

}  // namespace hone
