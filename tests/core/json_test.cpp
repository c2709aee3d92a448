#include "core/io/json.hpp"

#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

TEST(Json, AnIntegerIsReadWhereItFits) {
  EXPECT_THAT(parse_json("[-2147483648, 2147483647, 3.0, 1e3]").get<std::vector<int>>(),
              ElementsAre(-2147483648, 2147483647, 3, 1000));
  EXPECT_EQ(parse_json("18446744073709551615").get<std::uint64_t>(), 18446744073709551615U);
}

TEST(Json, ANumberThatAnIntegerCannotHoldIsRefused) {
  const auto refused = fails_with("is not a whole number in the range");
  for (const char* text : {"2147483648", "2147483648.0", "-2147483649", "2.5", "1e77", "-1e77"}) {
    EXPECT_THAT([&] { return parse_json(text).get<int>(); }, refused) << text;
  }
  for (const char* text : {"[-1]", "[-1.0]", "[18446744073709551616]", "[1.6e77]"}) {
    EXPECT_THAT([&] { return parse_ordered_json(text).get<std::vector<std::size_t>>(); }, refused)
        << text;
  }
}

}  // namespace
}  // namespace hone::test
