// A T-maze after Bakker (2001). The first observation says which way to turn at the far end. The
// walk there is automatic, so actions cannot store the cue: without memory the expected return is
// 0.

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

class MemoryCorridor final : public Env {
 public:
  struct Options {
    int length = 8;

    void declare(Settings& settings) {
      settings.add("length", length, "Steps from the cue to the turn").between(1, 1000);
    }
  };

  explicit MemoryCorridor(const Options& options) : length_(options.length) {}

  // An observation is the cue (1 for up, -1 for down, then 0), and whether this is the turn.
  EnvSpec spec() const override {
    return {.observation = Space::box({-1, 0}, {1, 1}),
            .action = Space::discrete(2),
            .reward_threshold = 0.9,
            .frames_per_second = 4,
            .action_names = {"down", "up"},
            .controls = {{"Down", "down", 0, 0}, {"Up", "up", 0, 1}}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    cue_ = 2 * Rng(seed).below(2) - 1;
    position_ = 0;
    turn_ = 0;
    obs[0] = static_cast<float>(cue_);
    obs[1] = 0;
  }

  StepResult step(Action action, std::span<float> obs) override {
    if (position_ < length_) {
      ++position_;
    } else {
      turn_ = 2 * action.index() - 1;
    }
    obs[0] = 0;
    obs[1] = position_ == length_ ? 1 : 0;
    return {1.0 * turn_ * cue_, turn_ != 0};
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    frame_grid(scene, length_ + 1, 3);
    for (int column = 0; column <= length_; ++column) {
      add_tile(scene, {1.0 * column, 1}, palette::steel);
    }
    add_tile(scene, {1.0 * length_, 0}, palette::steel);
    add_tile(scene, {1.0 * length_, 2}, palette::steel);
    // A watcher keeps a faint reminder of what the agent no longer sees.
    add_tile(scene, {0, 2}, palette::ground);
    add_arrow(scene, {{0.5, 2.5 - 0.27 * cue_}, {0.5, 2.5 + 0.18 * cue_}},
              position_ == 0 ? palette::gold : palette::horizon, 0.09);
    if (turn_ != 0) {
      add_star(scene, {length_ + 0.5, 1.5 + cue_}, 0.44);
    }
    add_token(scene, {position_ + 0.5, 1.5 + turn_}, 0.26);
  }

 private:
  int length_;
  int cue_ = 1;
  int position_ = 0;
  int turn_ = 0;  // 0 until it is made
};

}  // namespace

EnvFactoryPtr memory_corridor() {
  return env_factory<MemoryCorridor>(MemoryCorridor::Options());
}

}  // namespace hone
