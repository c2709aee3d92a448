#include <hone/core/space.hpp>
#include <set>

#include "core/base/statistics.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

TEST(Rng, DrawsHaveTheirMoments) {
  Rng rng(1);
  const auto moments = [](const auto& draw) {
    std::vector<double> draws(200'000);
    std::ranges::generate(draws, draw);
    const auto [mean, variance] = moments_of(draws);
    return std::vector{mean, variance};
  };
  EXPECT_THAT(moments([&] { return rng.normal(); }), Pointwise(DoubleNear(0.015), {0, 1}));
  EXPECT_THAT(moments([&] { return rng.uniform(2, 5); }), Pointwise(DoubleNear(0.01), {3.5, 0.75}));
  EXPECT_THAT(moments([&] { return rng.below(3); }), Pointwise(DoubleNear(0.01), {1.0, 2.0 / 3}));
}

TEST(Rng, AShuffleGivesEveryOrderEquallyOften) {
  Rng rng(1);
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 60'000; ++i) {
    std::vector items{0, 1, 2};
    rng.shuffle<int>(items);
    ++counts[items];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& count : counts) {
    EXPECT_NEAR(count.second, 10'000, 400);
  }
}

TEST(Seeds, EveryPartOfAStreamsNameMatters) {
  std::set<std::uint64_t> seeds;
  for (std::uint64_t code = 0; code < 256; ++code) {
    for (const Purpose purpose : {Purpose::training, Purpose::test}) {
      seeds.insert(derive_seed(code % 4, {purpose, code / 4 % 4, code / 16 % 4, code / 64}));
    }
  }
  EXPECT_EQ(seeds.size(), 512);
}

TEST(Space, SamplesLieInsideAndRespectTheMask) {
  Rng rng(1);
  for (const Space& space :
       {Space::box({2, -INFINITY, 0}, {6, INFINITY, INFINITY}), Space::bytes({1, 2, 2}),
        Space::discrete(3), Space::multi_discrete({2, 5})}) {
    std::vector<float> value(space.size());
    for (int i = 0; i < 200; ++i) {
      space.sample(rng, value);
      ASSERT_TRUE(space.contains(value)) << space.describe();
    }
  }
  std::vector<float> value(2);
  const std::vector<std::uint8_t> mask{0, 1, 0, 0, 1};
  Space::multi_discrete({2, 3}).sample(rng, value, mask);
  EXPECT_THAT(value, ElementsAre(1, 2));
}

TEST(Space, RefusesWhatIsOutsideOrMalformed) {
  for (const float value : {-1.0F, 3.0F, 0.5F, NAN}) {
    EXPECT_FALSE(Space::discrete(3).contains({&value, 1})) << value;
  }
  EXPECT_THAT([] { Space::discrete(0); }, fails_with("options"));
  EXPECT_THAT([] { Space::box({1}, {0}); }, fails_with("lower bound"));
  EXPECT_THAT([] { Space::bytes({100'000, 100'000}); }, fails_with("elements"));
}

// For many values the interval is the mean give or take 1.96 standard errors.
TEST(Bootstrap, AgreesWithTheNormalInterval) {
  Rng rng(2);
  std::vector<double> values(400);
  std::ranges::generate(values, [&] { return rng.normal(); });
  const auto [mean, variance] = moments_of(values);
  const double reach = 1.96 * std::sqrt(variance / 400);
  EXPECT_NEAR(bootstrap(values, mean_of).low, mean - reach, 0.1 * reach);
  EXPECT_NEAR(bootstrap(values, mean_of).high, mean + reach, 0.1 * reach);
}

}  // namespace
}  // namespace hone::test
