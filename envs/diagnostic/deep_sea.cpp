// The exploration task of Osband et al. (2020, "Behaviour suite for reinforcement learning"). A
// diver sinks one row a step, moving left for free or right at a small cost. Only moving right
// every time finds the treasure, and which action means right differs from cell to cell, so random
// play finds it once in 2^size episodes.

#include <algorithm>

#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

class DeepSea final : public Env {
 public:
  struct Options {
    int size = 10;
    std::int64_t mapping_seed = 0;

    void declare(Settings& settings) {
      settings.add("size", size, "Rows and columns, and the steps in an episode").between(2, 200);
      settings.add("mapping_seed", mapping_seed, "Decides which action means right in each cell")
          .at_least(0);
    }
  };

  explicit DeepSea(const Options& options) : size_(options.size), rightward_(size_ * size_) {
    Rng rng(options.mapping_seed);
    std::ranges::generate(rightward_, [&] { return rng.below(2); });
  }

  EnvSpec spec() const override {
    return {.observation = Space::discrete(size_ * size_),
            .action = Space::discrete(2),
            .reward_threshold = 0.9,
            .frames_per_second = 6,
            .action_names = {"first", "second"},
            .controls = {{"Left", "first", 0, 0}, {"Right", "second", 0, 1}}};
  }

  void reset(std::uint64_t /*seed*/, std::span<float> obs) override {
    path_.assign(1, 0);
    obs[0] = 0;
  }

  StepResult step(Action action, std::span<float> obs) override {
    const int row = static_cast<int>(path_.size()) - 1;
    const int column = path_.back();
    const bool right = action.index() == rightward_[row * size_ + column];
    const double treasure = right && column == size_ - 1 ? 1 : 0;
    path_.push_back(std::clamp(column + (right ? 1 : -1), 0, size_ - 1));
    obs[0] = static_cast<float>(std::min(row + 1, size_ - 1) * size_ + path_.back());
    return {treasure - (right ? total_cost / size_ : 0), row + 1 == size_};
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    frame_grid(scene, size_, size_ + 1);
    const auto corner_of = [&](int row, int column) {
      return Point{1.0 * column, 1.0 * (size_ - row)};
    };
    constexpr Point middle{0.5, 0.5};
    for (int row = 0; row < size_; ++row) {
      const Color water = palette::mix(palette::sky, palette::ground, 0.35 + 0.6 * row / size_);
      for (int column = 0; column <= row; ++column) {
        add_tile(scene, corner_of(row, column), water);
      }
    }
    add_star(scene, corner_of(size_, size_ - 1) + middle, 0.45);
    std::vector<Point> trail;
    trail.reserve(path_.size());
    for (const int column : path_) {
      trail.push_back(corner_of(static_cast<int>(trail.size()), column) + middle);
    }
    scene.add(Line{trail, palette::cream.faded(0.6), 0.08});
    add_token(scene, trail.back(), 0.33);
  }

 private:
  static constexpr double total_cost = 0.01;  // of moving right all the way

  int size_;
  std::vector<int> rightward_;  // the action that moves right, in each cell
  std::vector<int> path_;       // the diver's column in each row so far
};

}  // namespace

EnvFactoryPtr deep_sea() {
  return env_factory<DeepSea>(DeepSea::Options());
}

}  // namespace hone
