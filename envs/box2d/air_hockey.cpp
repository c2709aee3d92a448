// Air hockey for two. Each player sees the table and acts as if its own goal were on the left, so
// that one policy plays both sides.

#include "envs/box2d/air_hockey.hpp"

#include <algorithm>

#include "envs/box2d/hockey_picture.hpp"
#include "envs/box2d/hockey_script.hpp"
#include "envs/common/factories.hpp"

namespace hone::hockey {
namespace {

class AirHockey final : public MultiAgentEnv {
 public:
  struct Options {
    int points_to_win = 5;
    double reaction_time = 0.2;
    double territory_reward = 0;
    double approach_reward = 0;

    void declare(Settings& settings) {
      settings.add("points_to_win", points_to_win, "Points that end a game").between(1, 99);
      settings
          .add("reaction_time", reaction_time,
               "Seconds until the scripted player notices its opponent's hit")
          .between(0, 0.6);
      settings
          .add("territory_reward", territory_reward,
               "Reward shaping: gained each second that the puck is in the other half, and lost "
               "each second that it is in the player's own")
          .between(0, 100);
      settings
          .add("approach_reward", approach_reward,
               "Reward shaping: gained for each metre that the mallet moves towards a puck in its "
               "half")
          .between(0, 100);
    }
  };

  explicit AirHockey(const Options& options) : options_(options) {}

  MultiAgentEnvSpec spec() const override {
    const RoleSpec player{.name = "player",
                          .players = 2,
                          .observation = Space::uniform_box(-1, 1, {observation_size}),
                          .action = Space::uniform_box(-1, 1, {2}),
                          .has_script = true,
                          .action_names = {"forward velocity", "upward velocity"},
                          .controls = {{"Left", "back", 0, -key_speed},
                                       {"Right", "forward", 0, key_speed},
                                       {"Up", "up", 1, key_speed},
                                       {"Down", "down", 1, -key_speed}},
                          .idle_action = {0, 0},
                          .pointer_control = "move the mallet"};
    return {.roles = {player},
            .symmetric = true,
            .max_episode_steps = 9000,
            .frames_per_second = 1 / step_seconds};
  }

  void reset(std::uint64_t seed, std::span<PlayerState> players) override {
    match_ = std::make_unique<HockeyMatch>(seed);
    for (int player = 0; player < 2; ++player) {
      observe(player, players[player].obs);
    }
  }

  void step(std::span<PlayerState> players) override {
    std::array<Point, 2> velocities;
    for (int player = 0; player < 2; ++player) {
      const Action action = players[player].action();
      velocities[player] = mirrored_for(player, top_mallet_speed * Point{action[0], action[1]});
    }
    const std::optional<ScoredPoint> point = match_->step(velocities);
    for (int player = 0; player < 2; ++player) {
      PlayerState& state = players[player];
      if (point) {
        state.result.reward = point->winner == player ? 1 : -1;
        state.result.terminated = match_->tally(point->winner).points == options_.points_to_win;
      }
      state.learning_reward = state.result.reward + shaping(player);
      observe(player, state.obs);
    }
  }

  void scripted_action(int player, Rng& rng, std::span<float> action) const override {
    const auto reaction_steps =
        static_cast<int>(std::lround(options_.reaction_time / step_seconds));
    write_action(scripted_velocity(*match_, player, reaction_steps, rng), action);
  }

  void follow_pointer(int player, double x, double y, std::span<float> action) const override {
    const Point mallet = mirrored_for(player, match_->now().mallets[player].place);
    write_action(velocity_towards(mallet, within_reach(mirrored_for(player, Point{x, y}))), action);
  }

  // Both players together, since they change sides in a match.
  void write_step_info(StepInfo& info) const override {
    const PlayerTally& left = match_->tally(0);
    const PlayerTally& right = match_->tally(1);
    info.set("points", left.points + right.points);
    info.set("hits", left.hits + right.hits);
    info.set("fouls", left.fouls + right.fouls);
    info.set("own_goals", left.own_goals + right.own_goals);
    info.set("puck_speed", length(match_->now().puck.velocity));
  }

  void draw(Scene& scene) const override { draw_match(scene, *match_, options_.points_to_win); }

 private:
  static constexpr int observation_size = 16;
  static constexpr float key_speed = 0.6F;  // of the top speed, which is too much to steer by keys

  static void write_action(Point velocity, std::span<float> action) {
    const Point share = no_longer_than(1, 1 / top_mallet_speed * velocity);
    action[0] = static_cast<float>(share.x);
    action[1] = static_cast<float>(share.y);
  }

  // The score and the time are left out, so that a policy cannot learn to sit on a lead.
  void observe(int player, std::span<float> obs) const {
    const TableState& table = match_->now();
    auto next = obs.begin();
    const auto write = [&](Point vector, Point scale) {
      const auto [x, y] = mirrored_for(player, vector);
      *next++ = static_cast<float>(std::clamp(x / scale.x, -1.0, 1.0));
      *next++ = static_cast<float>(std::clamp(y / scale.y, -1.0, 1.0));
    };
    for (const Piece& mallet : {table.mallets[player], table.mallets[1 - player]}) {
      write(mallet.place, half_table);
      write(mallet.velocity, {top_mallet_speed, top_mallet_speed});
    }
    write(table.puck.place, half_table);
    write(table.puck.velocity, {top_puck_speed, top_puck_speed});
    constexpr Point nearby{0.4, 0.4};
    write(table.in_play ? table.puck.place - table.mallets[player].place : Point{}, nearby);
    const double clock = 1.0 * match_->steps_on_clock() / possession_steps;
    *next++ = static_cast<float>(match_->possessor() == player ? clock : -clock);
    *next++ = table.in_play ? 1 : 0;
  }

  double shaping(int player) const {
    const TableState& table = match_->now();
    if (!table.in_play) {
      return 0;
    }
    if (match_->possessor() != player) {
      return options_.territory_reward * step_seconds;
    }
    const Piece& mallet = table.mallets[player];
    const Point to_puck = table.puck.place - mallet.place;
    const double rate = options_.approach_reward * dot(mallet.velocity, to_puck) /
                            std::max(length(to_puck), puck_radius) -
                        options_.territory_reward;
    return rate * step_seconds;
  }

  Options options_;
  std::unique_ptr<HockeyMatch> match_;
};

}  // namespace
}  // namespace hone::hockey

namespace hone {

std::unique_ptr<MultiAgentEnvMaker> air_hockey_maker() {
  return std::make_unique<MultiAgentEnvMakerWith<hockey::AirHockey, hockey::AirHockey::Options>>();
}

EnvFactoryPtr air_hockey() {
  return make_multi_agent_env_factory(air_hockey_maker());
}

}  // namespace hone
