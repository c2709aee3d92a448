#pragma once

// A task with two roles. Sheep earn by eating clover, and two slower wolves earn by catching sheep.
// A sheep that is caught leaves the episode, and joins again a little later.

#include <algorithm>
#include <array>
#include <complex>
#include <hone/core/multi_agent_env.hpp>
#include <hone/core/scene.hpp>
#include <vector>

class Chase final : public hone::MultiAgentEnv {
 public:
  struct Options {
    int sheep = 3;
    double wolf_speed = 1.7;

    void declare(hone::Settings& settings) {
      settings.add("sheep", sheep, "The most sheep in the field at once").between(1, 20);
      settings.add("wolf_speed", wolf_speed, "In m/s, where a sheep has 2").between(0.5, 4);
    }
  };

  explicit Chase(const Options& options) : options_(options), animals_(wolves + options.sheep) {}

  hone::MultiAgentEnvSpec spec() const override {
    const auto role = [](const char* name, int players, int observations) {
      return hone::RoleSpec{.name = name,
                            .players = players,
                            .observation = hone::Space::uniform_box(-6, 6, {observations}),
                            .action = hone::Space::discrete(headings.size()),
                            .has_script = true,
                            .action_names = {"stand", "left", "right", "up", "down"},
                            .controls = {{"Left", "left", 0, 1},
                                         {"Right", "right", 0, 2},
                                         {"Up", "up", 0, 3},
                                         {"Down", "down", 0, 4}},
                            .idle_action = {0}};
    };
    return {.roles = {role("wolf", wolves, 10), role("sheep", options_.sheep, 14)},
            .max_episode_steps = 600,
            .frames_per_second = 1 / step_seconds};
  }

  // One sheep is there from the start, and the others join one after another.
  void reset(std::uint64_t seed, std::span<hone::PlayerState> players) override {
    rng_ = hone::Rng(seed);
    clover_ = random_place();
    for (int player = 0; player < std::ssize(animals_); ++player) {
      animals_[player] = {.place = is_wolf(player) ? random_place() : place_far_from_wolves(),
                          .steps_away = std::max(player - wolves, 0) * absence_steps};
      players[player].present = animals_[player].is_present();
    }
    observe(players);
  }

  void step(std::span<hone::PlayerState> players) override {
    for (int player = 0; player < std::ssize(animals_); ++player) {
      if (players[player].present) {
        run(player, headings[players[player].action().index()]);
      }
    }
    for (int player = wolves; player < std::ssize(animals_); ++player) {
      Animal& sheep = animals_[player];
      if (!sheep.is_present()) {
        if (--sheep.steps_away == 0) {
          sheep = {.place = place_far_from_wolves()};
          players[player].present = true;
        }
      } else if (distance_to_wolves(sheep.place) < 2 * radius) {
        sheep.steps_away = absence_steps;
        players[player].result = {.reward = -1, .terminated = true};
        for (hone::PlayerState& wolf : players.first(wolves)) {
          wolf.result.reward += 1;
        }
      } else if (std::abs(sheep.place - clover_) < 2 * radius) {
        players[player].result.reward = 1;
        clover_ = random_place();
      } else {
        // Clover is too rare to find by chance, so a sheep also learns from its progress to it.
        const double speed = (sheep.velocity * std::conj(unit(clover_ - sheep.place))).real();
        players[player].learning_reward = 0.3 * speed * step_seconds;
      }
    }
    observe(players);
  }

  // A wolf heads for where the nearest sheep will be. A sheep is drawn to the clover, and pushed
  // away by wolves and by the fence.
  void scripted_action(int player, hone::Rng& /*rng*/, std::span<float> action) const override {
    const Vector here = animals_[player].place;
    Vector way;
    if (is_wolf(player)) {
      const Animal prey = nearest_sheep(here);
      const double seconds = std::min(1.0, std::abs(prey.place - here) / options_.wolf_speed);
      way = inside_fence(prey.place + seconds * prey.velocity) - here;
    } else {
      way = unit(clover_ - here) - 4.0 * (here - inside_fence(here, 0.7));
      for (const Animal& wolf : std::span(animals_).first(wolves)) {
        way += unit(here - wolf.place) / std::max(std::norm(here - wolf.place), 0.1);
      }
    }
    const auto miss = [&](Vector heading) { return std::norm(heading - unit(way)); };
    action[0] = static_cast<float>(std::ranges::min_element(headings, {}, miss) - headings.begin());
  }

  void draw(hone::Scene& scene) const override {
    using hone::Color;
    const auto at = [](Vector place) { return hone::Point{place.real(), place.imag()}; };
    scene.view = {-3.3, -2.2, 6.6, 4.4};
    scene.background = Color::hex(0x16202e);
    const std::vector<hone::Point> field{at(half_field), at(std::conj(half_field)), at(-half_field),
                                         at(-std::conj(half_field))};
    scene.add(hone::Polygon{field, Color::hex(0x24483a)});
    scene.add(hone::Line{field, Color::hex(0xb08a5a), 0.06, true});
    for (const double angle : {1.57, 3.67, 5.76}) {
      scene.add(hone::Disc{at(clover_ + std::polar(0.08, angle)), 0.075, Color::hex(0x7bdc6a)});
    }
    for (int player = 0; player < std::ssize(animals_); ++player) {
      const Animal& animal = animals_[player];
      if (!animal.is_present()) {
        continue;
      }
      const bool wolf = is_wolf(player);
      const Vector ahead = std::polar(radius, std::arg(animal.velocity));
      scene.add(hone::Disc{at(animal.place + ahead), 0.5 * radius,
                           Color::hex(wolf ? 0xb8622f : 0x9aa9cc)});
      scene.add(hone::Disc{at(animal.place), radius, Color::hex(wolf ? 0xff9248 : 0xf4efe4)});
      // The number in its name, by which a person finds the player that is theirs.
      scene.add(hone::Text{std::to_string(wolf ? player : player - wolves),
                           at(animal.place - Vector(0, 0.07)), 0.2, scene.background,
                           hone::Align::center, true});
    }
  }

 private:
  using Vector = std::complex<double>;  // in metres from the middle of the field

  struct Animal {
    Vector place{};
    Vector velocity{};
    int steps_away = 0;  // until it joins

    bool is_present() const { return steps_away == 0; }
  };

  static constexpr int wolves = 2;  // they are the first players, as their role is the first
  static constexpr std::array<Vector, 5> headings{{{0, 0}, {-1, 0}, {1, 0}, {0, 1}, {0, -1}}};
  static constexpr Vector half_field{3, 2};
  static constexpr double radius = 0.16;
  static constexpr double sheep_speed = 2;  // m/s
  static constexpr double step_seconds = 1.0 / 20;
  static constexpr int absence_steps = 40;

  static bool is_wolf(int player) { return player < wolves; }

  static Vector unit(Vector vector) { return vector / std::max(std::abs(vector), 1e-9); }

  static Vector inside_fence(Vector place, double margin = radius) {
    return {std::clamp(place.real(), margin - half_field.real(), half_field.real() - margin),
            std::clamp(place.imag(), margin - half_field.imag(), half_field.imag() - margin)};
  }

  static void write(std::initializer_list<Vector> vectors, std::span<float> out) {
    for (std::size_t next = 0; const Vector vector : vectors) {
      out[next++] = static_cast<float>(vector.real());
      out[next++] = static_cast<float>(vector.imag());
    }
  }

  Vector random_place() { return {rng_.uniform(-2.5, 2.5), rng_.uniform(-1.5, 1.5)}; }

  Vector place_far_from_wolves() {
    Vector place = random_place();
    while (distance_to_wolves(place) < 1.5) {
      place = random_place();
    }
    return place;
  }

  double distance_to_wolves(Vector place) const {
    return std::min(std::abs(animals_[0].place - place), std::abs(animals_[1].place - place));
  }

  // With no sheep in the field, it is one that stands at `place`.
  Animal nearest_sheep(Vector place) const {
    const Animal* nearest = nullptr;
    for (const Animal& sheep : std::span(animals_).subspan(wolves)) {
      if (sheep.is_present() && (nearest == nullptr || std::norm(sheep.place - place) <
                                                           std::norm(nearest->place - place))) {
        nearest = &sheep;
      }
    }
    return nearest != nullptr ? *nearest : Animal{.place = place};
  }

  // An animal takes a few steps to reach its speed.
  void run(int player, Vector heading) {
    Animal& animal = animals_[player];
    const Vector wanted = (is_wolf(player) ? options_.wolf_speed : sheep_speed) * heading;
    const Vector velocity = animal.velocity + 0.3 * (wanted - animal.velocity);
    const Vector next = inside_fence(animal.place + step_seconds * velocity);
    animal.velocity = (next - animal.place) / step_seconds;
    animal.place = next;
  }

  // A sheep that was caught in this step is still `present`, and gets its last observation.
  void observe(std::span<hone::PlayerState> players) const {
    for (int player = 0; player < std::ssize(animals_); ++player) {
      if (!players[player].present) {
        continue;
      }
      const Vector here = animals_[player].place;
      const Vector velocity = animals_[player].velocity;
      if (is_wolf(player)) {
        const Animal prey = nearest_sheep(here);
        write({here, velocity, animals_[1 - player].place - here, prey.place - here, prey.velocity},
              players[player].obs);
      } else {
        const int nearer =
            std::norm(animals_[0].place - here) < std::norm(animals_[1].place - here) ? 0 : 1;
        const Animal& first = animals_[nearer];
        const Animal& second = animals_[1 - nearer];
        write({here, velocity, clover_ - here, first.place - here, first.velocity,
               second.place - here, second.velocity},
              players[player].obs);
      }
    }
  }

  Options options_;
  std::vector<Animal> animals_;  // one for each player
  Vector clover_;
  hone::Rng rng_;
};

using ChaseMaker = hone::MultiAgentEnvMakerWith<Chase, Chase::Options>;
