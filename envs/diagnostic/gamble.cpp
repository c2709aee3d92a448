// A bet whose return has two values. The agent walks to the table or leaves with nothing, and
// there it wins or loses. The bet is worth taking, though it is mostly lost.

#include "core/base/text.hpp"
#include "envs/common/factories.hpp"
#include "envs/common/scenery.hpp"

namespace hone {
namespace {

class Gamble final : public Env {
 public:
  struct Options {
    double chance = 0.3;
    double prize = 4;

    void declare(Settings& settings) {
      settings.add("chance", chance, "Probability of winning the bet").between(0, 1);
      settings.add("prize", prize, "What a win pays; a loss costs 1").between(0, 1000);
    }
  };

  explicit Gamble(const Options& options) : options_(options) {}

  EnvSpec spec() const override {
    return {.observation = Space::discrete(table + 1),
            .action = Space::discrete(2),
            .frames_per_second = 1.5,
            .action_names = {"leave", "go on"},
            .controls = {{"Left", "leave", 0, 0}, {"Right", "go on", 0, 1}}};
  }

  void reset(std::uint64_t seed, std::span<float> obs) override {
    wins_ = Rng(seed).uniform() < options_.chance;
    place_ = {0, 1};
    obs[0] = 0;
  }

  StepResult step(Action action, std::span<float> obs) override {
    const bool goes_on = action.index() == 1;
    const bool bets = goes_on && place_.x == table;
    obs[0] = static_cast<float>(goes_on && !bets ? place_.x + 1 : place_.x);
    if (!goes_on) {
      return {0, true};
    }
    place_.x += 1;
    if (!bets) {
      return {};
    }
    place_.y = wins_ ? 2 : 0;
    return {wins_ ? options_.prize : -1, true};
  }

  void draw(Scene& scene) const override {
    using namespace scenery;
    frame_grid(scene, table + 2, 3);
    for (int column = 0; column <= table; ++column) {
      add_tile(scene, {1.0 * column, 1}, palette::steel);
    }
    for (const bool win : {true, false}) {
      const Point corner{table + 1, win ? 2.0 : 0.0};
      const Color color = win ? palette::gold : palette::coral;
      add_tile(scene, corner, palette::far_hills);
      scene.add(Text{win ? concat("+", options_.prize) : "−1", corner + Point{0.5, 0.68}, 0.22,
                     color, Align::center, true});
      scene.add(Text{fixed(100 * (win ? options_.chance : 1 - options_.chance), 0) + "%",
                     corner + Point{0.5, 0.14}, 0.16, palette::mist, Align::center});
      add_arrow(scene, {{table + 1.02, 1.5}, {table + 1.5, 1.5}, {table + 1.5, win ? 1.8 : 1.2}},
                palette::mist, 0.04);
    }
    add_token(scene, place_ + Point{0.5, 0.46}, 0.16);
  }

 private:
  static constexpr int table = 2;  // its column

  Options options_;
  bool wins_ = false;
  Point place_{0, 1};
};

}  // namespace

EnvFactoryPtr gamble() {
  return env_factory<Gamble>(Gamble::Options());
}

}  // namespace hone
