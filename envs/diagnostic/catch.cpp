// A ball falls down a random column, and a paddle on the bottom row has to be under it (Mnih et al.
// 2014). The agent sees only pixels.

#include <algorithm>

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

class Catch final : public Env {
 public:
  struct Options {
    int rows = 10;
    int columns = 5;

    void declare(Settings& settings) {
      settings.add("rows", rows, "Height of the picture").between(2, 256);
      settings.add("columns", columns, "Width of the picture").between(1, 256);
    }
  };

  explicit Catch(const Options& options) : rows_(options.rows), columns_(options.columns) {}

  EnvSpec spec() const override {
    return {.observation = Space::bytes({1, rows_, columns_}),
            .action = Space::discrete(3),
            .reward_threshold = 0.9,
            .frames_per_second = 6,
            .action_names = {"left", "stay", "right"},
            .controls = {{"Left", "left", 0, 0}, {"Right", "right", 0, 2}},
            .idle_action = {1}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    ball_row_ = 0;
    ball_column_ = Rng(seed).below(columns_);
    paddle_ = columns_ / 2;
    observe(obs);
  }

  StepResult step(Action action, std::span<float> obs) override {
    paddle_ = std::clamp(paddle_ + action.index() - 1, 0, columns_ - 1);
    ++ball_row_;
    observe(obs);
    if (ball_row_ < rows_ - 1) {
      return {};
    }
    return {paddle_ == ball_column_ ? 1.0 : -1.0, true};
  }

  void draw(Scene& scene) const override {
    scenery::frame_grid(scene, columns_, rows_);
    for (int row = 0; row < rows_; ++row) {
      for (int column = 0; column < columns_; ++column) {
        scenery::add_tile(scene, {1.0 * column, 1.0 * row}, palette::near_hills);
      }
    }
    scene.add(Polygon{rounded_corners({paddle_ + 0.02, 0.06, 0.96, 0.3}, 0.15), palette::orange});
    scene.add(Disc{{ball_column_ + 0.5, rows_ - ball_row_ - 0.38}, 0.27, palette::cream});
  }

 private:
  void observe(std::span<float> obs) const {
    std::ranges::fill(obs, 0.0F);
    obs[ball_row_ * columns_ + ball_column_] = 255;
    obs[(rows_ - 1) * columns_ + paddle_] = 255;
  }

  int rows_;
  int columns_;
  int ball_row_ = 0;
  int ball_column_ = 0;
  int paddle_ = 0;
};

}  // namespace

EnvFactoryPtr catch_ball() {
  return env_factory<Catch>(Catch::Options());
}

}  // namespace hone
