
#include "core/eval/playthrough.hpp"
#include "envs/api/registry.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

Playthrough game_of(std::string_view id, std::string_view options = "") {
  const auto env = find_env(id).factory();
  configure(*env, options);
  return Playthrough(*env);
}

StepResult take(Playthrough& game, int option) {
  return game.step(std::vector{static_cast<float>(option)});
}

// The best policy's value under the limit of 100 steps is 0.740, by dynamic programming.
TEST(FrozenLake, TheBestPolicyWinsAsOftenAsItShould) {
  constexpr std::array best{0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0};
  Playthrough game = game_of("FrozenLake");
  double wins = 0;
  for (int episode = 0; episode < 10'000; ++episode) {
    for (game.start(episode); !game.ended();) {
      wins += take(game, best.at(static_cast<int>(game.obs()[0]))).reward;
    }
  }
  EXPECT_NEAR(wins / 10'000, 0.740, 0.015);
}

TEST(FrozenLake, TakesAMapAndRewardsOfItsOwn) {
  Playthrough game =
      game_of("FrozenLake", "env.desc=SF/HG env.is_slippery=false env.reward_schedule=[5,-3,-1]");
  game.start(0);
  EXPECT_EQ(take(game, 2).reward, -1);
  EXPECT_EQ(take(game, 1).reward, 5);
  EXPECT_TRUE(game.ended());
  game.start(0);
  EXPECT_EQ(take(game, 1).reward, -3);
  EXPECT_THAT([] { game_of("FrozenLake", "env.desc=SF/G"); }, fails_with("env.desc takes"));
}

TEST(DeepSea, ExactlyOneSequenceOfActionsFindsTheTreasure) {
  Playthrough game = game_of("DeepSea", "env.size=8");
  std::vector<double> gains;
  for (int sequence = 0; sequence < 256; ++sequence) {
    game.start(sequence);
    for (int rest = sequence; !game.ended(); rest /= 2) {
      take(game, rest % 2);
    }
    EXPECT_EQ(game.episode().length, 8);
    if (game.episode().total_reward > 0) {
      gains.push_back(game.episode().total_reward);
      EXPECT_TRUE(sequence != 0 && sequence != 255);
    }
  }
  EXPECT_THAT(gains, ElementsAre(DoubleNear(0.99, 1e-9)));
}

TEST(Catch, FollowingTheBallPaysOneAndFleeingItCostsOne) {
  Playthrough game = game_of("Catch");
  for (int episode = 0; episode < 40; ++episode) {
    const bool follows = episode % 2 == 0;
    game.start(episode);
    const auto ball = std::ranges::find(game.obs(), 255) - game.obs().begin();
    while (!game.ended()) {
      const std::span<const float> floor = game.obs().last(5);
      const auto paddle = std::ranges::find(floor, 255) - floor.begin();
      const auto goal = follows ? ball : (ball + 1) % 5;
      take(game, 1 + (goal > paddle ? 1 : 0) - (goal < paddle ? 1 : 0));
    }
    EXPECT_EQ(game.episode().total_reward, follows ? 1 : -1);
    EXPECT_EQ(game.episode().length, 9);
  }
}

TEST(Memory, OnlyTheFirstObservationTellsWhichWayPays) {
  Playthrough game = game_of("Memory");
  Rng rng;
  double cues = 0;
  for (int episode = 0; episode < 1000; ++episode) {
    game.start(episode);
    const float cue = game.obs()[0];
    cues += cue;
    for (int step = 1; step <= 8; ++step) {
      game.step_at_random(rng);
      ASSERT_THAT(listed(game.obs()), ElementsAre(0, step == 8 ? 1 : 0));
    }
    ASSERT_EQ(take(game, 1).reward, cue);
    ASSERT_TRUE(game.ended());
  }
  EXPECT_NEAR(cues, 0, 100);
}

}  // namespace
}  // namespace hone::test
