#include "envs/box2d/air_hockey.hpp"

#include <functional>

#include "envs/box2d/hockey_script.hpp"
#include "tests/support/helpers.hpp"

namespace hone::hockey {
namespace {

using test::DoubleNear;
using test::ElementsAre;
using test::FloatNear;
using test::Pointwise;

// Gives a player's wanted velocity, in its own coordinates.
using Hand = std::function<Point(const HockeyMatch& match, int player)>;

Point stand_still(const HockeyMatch& /*match*/, int /*player*/) {
  return {};
}

// It drives at the puck wherever that is, and so pins it against walls and into corners.
Point ram(const HockeyMatch& match, int player) {
  return mirrored_for(player, 100 * (match.now().puck.place - match.now().mallets[player].place));
}

Hand move_to(Point place) {
  return [place](const HockeyMatch& match, int player) {
    return velocity_towards(mirrored_for(player, match.now().mallets[player].place), place);
  };
}

Hand script(int reaction_steps = 10) {
  return [reaction_steps, rng = Rng()](const HockeyMatch& match, int player) mutable {
    return scripted_velocity(match, player, reaction_steps, rng);
  };
}

std::optional<ScoredPoint> play_step(HockeyMatch& match, const Hand& left, const Hand& right) {
  return match.step({left(match, 0), mirrored_for(1, right(match, 1))});
}

// Stops at the first point.
std::optional<ScoredPoint> play_steps(HockeyMatch& match, int steps, const Hand& left,
                                      const Hand& right) {
  std::optional<ScoredPoint> point;
  for (int step = 0; step < steps && !point; ++step) {
    point = play_step(match, left, right);
  }
  return point;
}

// Both mallets wait in a corner, and the puck lies by the far wall.
void open_the_goals(HockeyMatch& match) {
  match.put_puck({{-0.3, -0.4}, {}});
  play_steps(match, 50, move_to({-0.8, 0.45}), move_to({-0.8, 0.45}));
}

TEST(HockeyTable, ThePuckPassesThroughNoWallAndNoMallet) {
  int hits = 0;
  for (int seed = 0; seed < 20; ++seed) {
    HockeyMatch match(seed);
    for (int step = 0; step < 3000; ++step) {
      play_step(match, ram, ram);
      const auto [place, velocity] = match.now().puck;
      ASSERT_LE(length(velocity), top_puck_speed + 1e-9);
      ASSERT_LE(std::abs(place.y), half_table.y - puck_radius + 1e-6);
      ASSERT_TRUE(std::abs(place.x) < half_table.x || std::abs(place.y) < half_goal);
      for (const Piece& mallet : match.now().mallets) {
        ASSERT_TRUE(!match.now().in_play ||
                    length(place - mallet.place) > 0.9 * (puck_radius + mallet_radius));
      }
    }
    hits += match.tally(0).hits;
  }
  EXPECT_GT(hits, 500);
}

TEST(HockeyTable, AMalletKeepsItsLimitsAndItsHalf) {
  HockeyTable table;
  table.step({Point{100, 0}, {0, 100}});
  EXPECT_NEAR(table.state().mallets[0].velocity.x, mallet_acceleration * step_seconds, 1e-4);
  double fastest = 0;
  for (int step = 0; step < 100; ++step) {
    table.step({Point{100, 0}, {0, 100}});
    fastest = std::max(fastest, length(table.state().mallets[0].velocity));
  }
  EXPECT_NEAR(fastest, top_mallet_speed, 1e-4);
  EXPECT_NEAR(table.state().mallets[0].place.x, -mallet_radius, 1e-4);
  EXPECT_NEAR(table.state().mallets[1].place.y, half_table.y - mallet_radius, 1e-4);
}

TEST(HockeyTable, BothEndsBounceAlike) {
  Rng rng;
  for (int shot = 0; shot < 50; ++shot) {
    const Piece puck{{rng.uniform(-0.5, 0.5), rng.uniform(-0.4, 0.4)},
                     3 * direction(rng.uniform(0, 7))};
    std::array<Point, 2> ends;
    for (int player = 0; player < 2; ++player) {
      HockeyTable table;
      table.put_puck(mirrored_for(player, puck));
      for (int step = 0; step < 30; ++step) {
        table.step({});
      }
      ends[player] = mirrored_for(player, table.state().puck.place);
    }
    EXPECT_LT(length(ends[0] - ends[1]), 0.01) << shot;
  }
}

TEST(HockeyMatch, AGoalIsAPointAndTheOtherPlayerServes) {
  for (int player = 0; player < 2; ++player) {
    HockeyMatch match(1);
    open_the_goals(match);
    match.put_puck(mirrored_for(player, Piece{{-0.2, 0}, {3, 0}}));
    const std::optional<ScoredPoint> point = play_steps(match, 50, stand_still, stand_still);
    ASSERT_TRUE(point && !point->by_foul);
    EXPECT_EQ(point->winner, player);
    EXPECT_EQ(match.tally(player).points, 1);
    EXPECT_EQ(match.tally(1 - player).points, 0);
    EXPECT_FALSE(match.now().in_play);
    play_steps(match, pause_steps, stand_still, stand_still);
    EXPECT_GT(mirrored_for(player, match.now().puck.place).x, 0);
  }
}

TEST(HockeyMatch, AShotBesideTheGoalComesBack) {
  HockeyMatch match(1);
  open_the_goals(match);
  match.put_puck({{0, -half_goal - 2 * puck_radius}, {3, 0}});
  EXPECT_FALSE(play_steps(match, 25, stand_still, stand_still));
  EXPECT_LT(match.now().puck.velocity.x, -2);
}

TEST(HockeyMatch, SevenSecondsInOneHalfCostAPoint) {
  HockeyMatch match(1);
  match.put_puck({{-0.4, 0.3}, {}});
  EXPECT_FALSE(play_steps(match, 349, stand_still, stand_still));
  const std::optional<ScoredPoint> point = play_step(match, stand_still, stand_still);
  ASSERT_TRUE(point && point->by_foul);
  EXPECT_EQ(point->winner, 1);
  EXPECT_EQ(match.tally(0).fouls, 1);
}

TEST(HockeyMatch, CrossingTheCentreLineRestartsTheSevenSeconds) {
  HockeyMatch match(1);
  match.put_puck({{-0.2, 0.3}, {0.1, 0}});  // it crosses after about 2.5 s
  const std::optional<ScoredPoint> point = play_steps(match, 1000, stand_still, stand_still);
  ASSERT_TRUE(point && point->by_foul);
  EXPECT_EQ(point->winner, 0);
  EXPECT_THAT(match.steps() * step_seconds, DoubleNear(9.5, 0.2));
}

TEST(HockeyScript, SavesShotsThatAStillMalletLetsIn) {
  const auto goals_conceded = [](const Hand& keeper) {
    Rng rng;
    int goals = 0;
    for (int shot = 0; shot < 50; ++shot) {
      HockeyMatch match(shot);
      const Point from{0.5, rng.uniform(-0.4, 0.4)};
      const Point way = Point{-half_table.x, shot % 2 == 0 ? 0.17 : -0.17} - from;
      match.put_puck({from, 3 / length(way) * way});
      goals += play_steps(match, 35, keeper, stand_still) ? 1 : 0;
    }
    return goals;
  };
  EXPECT_GT(goals_conceded(stand_still), 25);
  EXPECT_LE(goals_conceded(script()), 2);
}

TEST(HockeyScript, StrikesAPuckFromAnywhereInItsHalfInTime) {
  Rng rng;
  int cleared = 0;
  for (int trial = 0; trial < 200; ++trial) {
    HockeyMatch match(trial);
    open_the_goals(match);
    match.put_puck({{rng.uniform(-0.9, -0.05), rng.uniform(-0.45, 0.3)}, {}});
    const Hand hand = script();
    while (match.now().in_play && match.possessor() == 0) {
      play_step(match, hand, stand_still);
    }
    cleared += match.possessor() == 1 ? 1 : 0;
  }
  EXPECT_GE(cleared, 190);
}

TEST(HockeyScript, DoesNotKnowOfAHitBeforeItsReactionTime) {
  HockeyMatch match(1);
  match.put_puck({{0.5, 0.1}, {}});
  play_steps(match, 20, script(), stand_still);
  while (!match.now().struck[1]) {
    play_step(match, script(), ram);
  }
  const auto reply = [&](int reaction_steps) { return length(script(reaction_steps)(match, 0)); };
  EXPECT_LT(reply(10), 0.01);
  EXPECT_GT(reply(0), 0.5);
}

TEST(HockeyScript, OutscoresAPlayerThatRamsThePuckFromEitherEnd) {
  for (int player = 0; player < 2; ++player) {
    HockeyMatch match(player);
    std::array<Hand, 2> hands{ram, ram};
    hands[player] = script();
    while (match.steps() < 60'000) {
      play_step(match, hands[0], hands[1]);
    }
    EXPECT_GT(match.tally(player).points, 2 * match.tally(1 - player).points);
    EXPECT_LT(match.tally(player).fouls, match.tally(player).points / 10);
  }
}

// The environment, with the memory that its players write to.
struct HockeyGame {
  explicit HockeyGame(std::string_view options = "") {
    Settings settings;
    maker->declare_options(settings);
    settings.apply(test::assignments_in(options));
    env = maker->make();
    for (int player = 0; player < 2; ++player) {
      obs[player].resize(env->spec().roles[0].observation.size());
      players[player].obs = obs[player];
      players[player].chosen = actions[player];
    }
    env->reset(1, players);
  }

  void step() {
    for (PlayerState& player : players) {
      player.result = {};
    }
    env->step(players);
  }

  // The first four elements are the player's own mallet, and the next four its opponent's.
  std::vector<float> seen(int player, int first, int count) const {
    return test::listed(std::span(obs[player]).subspan(first, count));
  }

  std::unique_ptr<MultiAgentEnvMaker> maker = air_hockey_maker();
  std::unique_ptr<MultiAgentEnv> env;
  std::array<std::vector<float>, 2> obs;
  std::array<std::array<float, 2>, 2> actions{};
  std::array<PlayerState, 2> players;
};

TEST(AirHockey, BothPlayersSeeAndActAsIfTheyDefendedTheLeftGoal) {
  HockeyGame game;
  game.actions = {{{0.2F, 0.5F}, {0.2F, 0.5F}}};
  for (int step = 0; step < 5; ++step) {
    game.step();
  }
  EXPECT_THAT(game.seen(0, 2, 2), Pointwise(FloatNear(1e-4), game.actions[0]));
  EXPECT_THAT(game.seen(1, 0, 8), Pointwise(FloatNear(1e-5), game.seen(0, 0, 8)));
  EXPECT_THAT(game.seen(1, 8, 2), ElementsAre(-game.obs[0][8], game.obs[0][9]));
}

TEST(AirHockey, EachMalletFollowsThePointerAsFarAsItsHalfGoes) {
  HockeyGame game;
  for (int step = 0; step < 50; ++step) {
    for (int player = 0; player < 2; ++player) {
      game.env->follow_pointer(player, 0.7, 0.44, game.actions[player]);
    }
    game.step();
  }
  EXPECT_THAT(game.seen(0, 0, 4), Pointwise(FloatNear(1e-3), {-0.06F, 0.8F, 0.0F, 0.0F}));
  EXPECT_THAT(game.seen(1, 0, 4), Pointwise(FloatNear(1e-3), {-0.7F, 0.8F, 0.0F, 0.0F}));
}

TEST(AirHockey, AReturnIsTheLeadInPointsWhateverTheShaping) {
  HockeyGame game("points_to_win=3 territory_reward=1");
  Rng rng;
  std::array<double, 2> returns{};
  double shaping = 0;
  for (int step = 0; step < 9000 && !game.players[0].result.terminated; ++step) {
    game.env->scripted_action(1, rng, game.actions[1]);
    game.step();
    returns[0] += game.players[0].result.reward;
    returns[1] += game.players[1].result.reward;
    shaping += *game.players[1].learning_reward - game.players[1].result.reward;
  }
  EXPECT_TRUE(game.players[0].result.terminated && game.players[1].result.terminated);
  EXPECT_THAT(returns, ElementsAre(-3, 3));
  EXPECT_GT(shaping, 1);
}

}  // namespace
}  // namespace hone::hockey
