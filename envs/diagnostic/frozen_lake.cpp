// Gymnasium's lake: a walk from S to G over ice (F) with holes (H), where a step may slip sideways.

#include <algorithm>
#include <array>
#include <hone/core/error.hpp>
#include <numbers>

#include "core/base/text.hpp"
#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

class FrozenLake final : public Env {
 public:
  struct Options {
    enum class Map : std::uint8_t { small, large };
    Map map = Map::small;
    std::string desc;
    bool is_slippery = true;
    double success_rate = 1.0 / 3;
    std::vector<int> reward_schedule{1, 0, 0};

    void declare(Settings& settings) {
      settings.add_choice("map_name", map, {"4x4", "8x8"}, "One of Gymnasium's two maps");
      settings.add("desc", desc, "A map of your own, as rows such as SFF/FHF/FFG");
      settings.add("is_slippery", is_slippery, "Whether a step can go sideways");
      settings
          .add("success_rate", success_rate,
               "Probability that a slippery step goes where it was meant to")
          .between(0, 1);
      settings.add("reward_schedule", reward_schedule, "Rewards for the goal, a hole and ice");
    }
  };

  explicit FrozenLake(const Options& options) : options_(options) {
    const std::string_view builtin =
        options.map == Options::Map::small
            ? "SFFF/FHFH/FFFH/HFFG"
            : "SFFFFFFF/FFFFFFFF/FFFHFFFF/FFFFFHFF/FFFHFFFF/FHHFFFHF/FHFFHFHF/FFFHFFFG";
    const std::vector<std::string_view> rows =
        split(options.desc.empty() ? builtin : options.desc, '/');
    rows_ = static_cast<int>(rows.size());
    columns_ = static_cast<int>(rows[0].size());
    cells_ = join(rows, "");
    for (const char cell : cells_) {
      is_start_.push_back(cell == 'S' ? 1 : 0);
    }
    const auto even = [&](std::string_view row) { return row.size() == rows[0].size(); };
    if (!std::ranges::all_of(rows, even) || cells_.find('S') == std::string::npos ||
        cells_.find_first_not_of("SFHG") != std::string::npos) {
      throw InputError(
          "env.desc takes equal rows of S, F, H and G with / between them and at "
          "least one S, not " +
          quote(options.desc));
    }
    if (options.reward_schedule.size() != 3) {
      throw InputError("env.reward_schedule takes three rewards: for the goal, a hole and ice");
    }
    states_ = Space::discrete(rows_ * columns_);
  }

  EnvSpec spec() const override {
    constexpr double quarter = std::numbers::pi / 2;
    ValueMap map{.action_angles = {2 * quarter, 3 * quarter, 0, quarter}};
    for (int cell = 0; cell < std::ssize(cells_); ++cell) {
      if (!is_final(cell)) {
        map.cells.push_back({cell, corner_of(cell).x, corner_of(cell).y});
      }
    }
    return {.observation = states_,
            .action = Space::discrete(4),
            .max_episode_steps = 100,
            .reward_threshold = 0.7,
            .frames_per_second = 4,
            .action_names = {"left", "down", "right", "up"},
            .controls = {{"Left", "left", 0, 0},
                         {"Down", "down", 0, 1},
                         {"Right", "right", 0, 2},
                         {"Up", "up", 0, 3}},
            .value_map = std::move(map)};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    rng_ = Rng(seed);
    states_.sample(rng_, obs, is_start_);
    cell_ = static_cast<int>(obs[0]);
  }

  StepResult step(Action action, std::span<float> obs) override {
    int heading = action.index();
    if (options_.is_slippery && rng_.uniform() >= options_.success_rate) {
      heading = (heading + 1 + 2 * rng_.below(2)) % 4;
    }
    constexpr std::array across{-1, 0, 1, 0};
    constexpr std::array down{0, 1, 0, -1};
    cell_ = std::clamp(cell_ / columns_ + down.at(heading), 0, rows_ - 1) * columns_ +
            std::clamp(cell_ % columns_ + across.at(heading), 0, columns_ - 1);
    obs[0] = static_cast<float>(cell_);
    const std::size_t outcome =
        std::min<std::size_t>(std::string_view("GH").find(cells_[cell_]), 2);
    return {1.0 * options_.reward_schedule[outcome], is_final(cell_)};
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    constexpr Point middle{0.5, 0.5};
    frame_grid(scene, columns_, rows_);
    for (int cell = 0; cell < std::ssize(cells_); ++cell) {
      const Point corner = corner_of(cell);
      add_tile(scene, corner, is_final(cell) ? palette::near_hills : palette::steel);
      if (cells_[cell] == 'H') {
        scene.add(Disc{corner + middle, 0.36, palette::steel});
        scene.add(Disc{corner + middle, 0.33, palette::night});
      } else if (cells_[cell] == 'G') {
        add_star(scene, corner + middle, 0.33);
      }
    }
    add_token(scene, corner_of(cell_) + middle, 0.17);
  }

 private:
  bool is_final(int cell) const { return cells_[cell] == 'G' || cells_[cell] == 'H'; }

  Point corner_of(int cell) const {
    const int row = cell / columns_;
    return {1.0 * (cell % columns_), rows_ - 1.0 - row};
  }

  Options options_;
  int rows_ = 0;
  int columns_ = 0;
  std::string cells_;
  std::vector<std::uint8_t> is_start_;
  Space states_;
  Rng rng_;
  int cell_ = 0;
};

}  // namespace

EnvFactoryPtr frozen_lake() {
  return env_factory<FrozenLake>(FrozenLake::Options());
}

}  // namespace hone
