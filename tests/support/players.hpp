#pragma once

// A small environment with several players, whose best play and returns are known.

#include <hone/core/multi_agent_env.hpp>
#include <hone/core/scene.hpp>

#include "core/players/multi_factory.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {

struct QuizRules {
  // Of the roles "echo" and "next". The second is left out at 0.
  int echoes = 2;
  int nexts = 0;
  // Whether all players but the first come and go.
  bool has_turnover = false;
  bool is_symmetric = false;
  bool is_masked = false;
  bool is_continuous = false;
  // All get this times a coin that only the state shows.
  double windfall = 0;
  // Runs after each reset and step.
  std::function<void(std::span<PlayerState>)> meddle = [](std::span<PlayerState>) {};
  std::function<void(std::span<float>)> meddle_with_script = [](std::span<float>) {};

  void declare(Settings& /*settings*/) {}
};

// For ten steps, each player is shown one of three cues. An echo gets 1 for naming it, and a next 2
// for naming the one after it. Scripts are right on every other step.
class Quiz final : public MultiAgentEnv {
 public:
  explicit Quiz(QuizRules rules) : rules_(std::move(rules)), cues_(rules_.echoes + rules_.nexts) {}

  MultiAgentEnvSpec spec() const override {
    RoleSpec role{.name = "echo",
                  .players = rules_.echoes,
                  .observation = Space::uniform_box(0, 1, {2}),
                  .action = rules_.is_continuous ? Space::box({-1}, {3}) : Space::discrete(3),
                  .masked = rules_.is_masked,
                  .has_script = true,
                  .controls = {{"A", "zero", 0, 0}, {"B", "one", 0, 1}},
                  .idle_action = {2},
                  .pointer_control = "answer"};
    MultiAgentEnvSpec spec{.roles = {role},
                           .symmetric = rules_.is_symmetric,
                           .state = rules_.windfall > 0 ? Space::uniform_box(0, 1, {1}) : Space(),
                           .max_episode_steps = 10};
    if (rules_.nexts > 0) {
      role.name = "next";
      role.players = rules_.nexts;
      spec.roles.push_back(role);
    }
    return spec;
  }

  void reset(std::uint64_t seed, std::span<PlayerState> players) override {
    rng_ = Rng(seed);
    steps_ = 0;
    for (std::size_t i = 1; rules_.has_turnover && i < players.size(); ++i) {
      players[i].present = rng_.below(4) == 0;
    }
    deal(players);
  }

  void step(std::span<PlayerState> players) override {
    ++steps_;
    for (int i = 0; PlayerState & player : players) {
      const bool turns_over = rules_.has_turnover && i > 0 && rng_.below(4) == 0;
      if (player.present) {
        const double miss = std::abs(player.action().values()[0] - static_cast<float>(answer(i)));
        player.result = {
            (i < rules_.echoes ? 1 : 2) * std::max(1 - miss, 0.0) + rules_.windfall * coin_,
            turns_over && coin_ == 0, turns_over && coin_ == 1};
      } else {
        player.present = turns_over && coin_ == 0;
      }
      ++i;
    }
    deal(players);
  }

  void scripted_action(int player, Rng& /*rng*/, std::span<float> action) const override {
    action[0] = static_cast<float>((answer(player) + steps_ % 2) % 3);
    rules_.meddle_with_script(action);
  }

  void write_state(std::span<float> state) const override { state[0] = static_cast<float>(coin_); }

  void draw(Scene& scene) const override {
    scene.view = {0, 0, 3, 2};
    scene.add(Line{{{0, 0}, {1.0 + cues_[0], 1}}, {}, 0.1});
  }

  void follow_pointer(int /*player*/, double x, double /*y*/,
                      std::span<float> action) const override {
    action[0] = std::clamp(std::floor(static_cast<float>(x)), 0.0F, 2.0F);
  }

 private:
  int answer(int player) const { return (cues_[player] + (player < rules_.echoes ? 0 : 1)) % 3; }

  // Cue 0 is all zeros, just like the placeholder of an absent player.
  void deal(std::span<PlayerState> players) {
    coin_ = rng_.below(2);
    for (int i = 0; const PlayerState& player : players) {
      cues_[i] = rng_.below(3);
      player.obs[0] = cues_[i] == 1 ? 1 : 0;
      player.obs[1] = cues_[i] == 2 ? 1 : 0;
      for (int option = 0; std::uint8_t& is_legal : player.mask) {
        is_legal = option++ == (answer(i) + 2) % 3 ? 0 : 1;
      }
      ++i;
    }
    rules_.meddle(players);
  }

  QuizRules rules_;
  Rng rng_;
  std::vector<int> cues_;
  int coin_ = 0;
  int steps_ = 0;
};

inline std::unique_ptr<MultiFactory> quiz(QuizRules rules, std::string_view settings = "") {
  auto env = std::make_unique<MultiFactory>(
      std::make_unique<MultiAgentEnvMakerWith<Quiz, QuizRules>>(std::move(rules)));
  configure(*env, settings);
  return env;
}

}  // namespace hone::test
