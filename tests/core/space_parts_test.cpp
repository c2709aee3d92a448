// Dicts, tuples and integers.

#include <set>

#include "core/env/fit.hpp"
#include "core/env/space_json.hpp"
#include "core/io/json.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

using testing::ElementsAre;

Space nested_space() {
  return Space::dict(
      {{"watts", Space::box({-9}, {9})},
       {"arm", Space::tuple({Space::discrete(3), Space::integers({1, -INFINITY}, {2, 0})})},
       {"camera", Space::float_image(0, 1, {1, 1, 2}).with_layout({.shape = {1, 2}})},
       {"gears", Space::multi_discrete({2, 4}).with_layout({.start = {1, 0}})}});
}

TEST(SpaceParts, FollowOneAnotherUnderTheirFullNames) {
  const Space space = nested_space();
  EXPECT_EQ(space.describe(),
            "Dict(watts: Box(1), arm.0: Discrete(3), arm.1: Integers(2), camera: Image(1 x 1 x 2), "
            "gears: MultiDiscrete(2, 4))");
  EXPECT_EQ(space.kind(), Space::Kind::mixed);
  EXPECT_EQ(space.size(), 8);
  EXPECT_THAT(space.counts(), ElementsAre(3, 2, 4));
  EXPECT_THAT(space.choice_elements(), ElementsAre(1, 6, 7));
  EXPECT_THAT(space.integer_elements(), ElementsAre(2, 3));
  EXPECT_EQ(space.find("camera")->first, 4);
  EXPECT_EQ(space.find("arm"), nullptr);
}

TEST(SpaceParts, OfOneKindMakeASpaceOfThatKind) {
  const Space box = Space::box({0}, {1});
  EXPECT_EQ(Space::tuple({box, Space::integers({0}, {1})}).kind(), Space::Kind::box);
  EXPECT_EQ(Space::tuple({Space::discrete(2)}).kind(), Space::Kind::discrete);
  EXPECT_EQ(Space::tuple({Space::discrete(2), Space::discrete(2)}).kind(),
            Space::Kind::multi_discrete);
  EXPECT_EQ(Space::tuple({box, Space::discrete(2), box}).kind(), Space::Kind::mixed);
}

TEST(SpaceParts, SamplesAreInsideLegalAndReachEveryInteger) {
  const Space space = nested_space();
  const std::vector<std::uint8_t> mask{0, 0, 1, 1, 0, 0, 1, 0, 0};
  std::vector<float> value(space.size());
  std::set<float> integers;
  Rng rng(1);
  for (int draw = 0; draw < 50; ++draw) {
    space.sample(rng, value, mask);
    EXPECT_TRUE(space.contains(value));
    EXPECT_THAT((std::array{value[1], value[6], value[7]}), ElementsAre(2, 0, 1));
    integers.insert(value[2]);
  }
  EXPECT_THAT(integers, ElementsAre(1, 2));
  value[2] = 1.5;
  EXPECT_FALSE(space.contains(value));
}

TEST(SpaceParts, ComeBackFromJsonAsTheyWere) {
  BoxBounds bounds;
  const SortedJson entry = space_to_json(nested_space(), bounds);
  EXPECT_TRUE(space_from_json(entry, bounds) == nested_space());
  bounds.low.pop_back();
  EXPECT_THAT([&] { space_from_json(entry, bounds); }, fails_with("bounds"));
}

TEST(SpaceParts, MalformedOnesAreRefused) {
  const Space box = Space::box({0}, {1});
  EXPECT_THAT([] { Space::dict({}); }, fails_with("at least one part"));
  EXPECT_THAT([] { Space::tuple({Space()}); }, fails_with("'0' has no space"));
  EXPECT_THAT([&] { Space::dict({{"a.0", box}, {"a", Space::tuple({box})}}); },
              fails_with("two parts named 'a.0'"));
  EXPECT_THAT([] { Space::integers({0.5}, {2}); }, fails_with("whole number"));
  EXPECT_THAT([&] { box.with_layout({.shape = {2}}); }, fails_with("layout"));
}

TEST(SpaceParts, APolicyFitsOnlyPartsInItsOwnOrder) {
  const Space box = Space::box({0}, {1});
  const Space action = Space::discrete(2);
  const EnvSpec env{Space::dict({{"a", box}, {"b", box}}), action};
  require_fit({Space::uniform_box(0, 1, {2}), action}, env);
  EXPECT_THAT([&] { require_fit({Space::dict({{"b", box}, {"a", box}}), action}, env); },
              fails_with("maps Dict(b: Box(1), a: Box(1))"));
  EXPECT_THAT([&] { require_fit({box, action}, env); }, fails_with("env.bridge_version=1"));
}

}  // namespace
}  // namespace hone::test
