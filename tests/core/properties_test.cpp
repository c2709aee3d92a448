// What is written comes back as it was, on seeded random cases.

#include <bit>
#include <cmath>

#include "core/io/ragged.hpp"
#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

constexpr int random_cases = 200;

// With the letters that JSON and settings files treat specially.
std::string random_text(Rng& rng) {
  const std::array pieces{"a",  "Z", "7", ".", "\"", "\\", "/*",
                          "//", "{", "]", ",", "\n", "é",  "猫"};
  std::string text = "x";
  for (int left = rng.below(60); left > 0; --left) {
    text += pieces[rng.below(pieces.size())];
  }
  return text + "x";
}

// Of any size, from denormal numbers up.
double random_double(Rng& rng) {
  const auto number = std::bit_cast<double>(rng.bits() >> (rng.below(10) == 0 ? 13U : 0U));
  return std::isfinite(number) ? number : 0;
}

template <class T>
std::vector<T> random_values(Rng& rng) {
  std::vector<T> values(rng.below(9));
  std::ranges::generate(values, [&] { return static_cast<T>(rng.below(256)); });
  return values;
}

struct Belongings {
  std::vector<std::uint8_t> bytes;
  std::vector<std::int16_t> shorts;
  std::vector<double> doubles;
  std::vector<std::vector<float>> rows = decltype(rows)(3);
  std::string text;

  void archive(const Archive& archive) {
    archive.vector("bytes", bytes);
    archive.lasting_vector("shorts", shorts);
    archive.vector("doubles", doubles);
    archive_ragged(archive.part("rows"), rows);
    archive.text("text", text);
  }
  bool operator==(const Belongings&) const = default;
};

TEST(Properties, ATensorFileKeepsAnyArraysUnderAnyNames) {
  const TemporaryFolder folder;
  for (int seed = 0; seed < random_cases; ++seed) {
    Rng rng(seed);
    Belongings saved{
        random_values<std::uint8_t>(rng),
        random_values<std::int16_t>(rng),
        random_values<double>(rng),
        {random_values<float>(rng), random_values<float>(rng), random_values<float>(rng)},
        random_text(rng)};
    const std::string name = random_text(rng);
    TensorFile file;
    saved.archive(Archive::saving(file).part(name));
    file.write(folder / "file");
    const TensorFile read = TensorFile::read(folder / "file");
    Belongings loaded;
    loaded.archive(Archive::loading(read).part(name));
    ASSERT_EQ(loaded, saved) << "seed " << seed;
  }
}

struct Choices {
  double number = 0;
  std::int64_t count = 0;
  std::optional<double> maybe;
  std::vector<int> list;
  std::string text;

  void declare(Settings& settings) {
    settings.add("number", number, "");
    settings.add("count", count, "");
    settings.add("env.maybe", maybe, "");
    settings.add("list", list, "");
    settings.add("text", text, "");
  }
  bool operator==(const Choices&) const = default;
};

TEST(Properties, AConfigKeepsEverySettingToTheBit) {
  for (int seed = 0; seed < 10 * random_cases; ++seed) {
    Rng rng(seed);
    Choices saved{random_double(rng),
                  static_cast<std::int64_t>(rng.bits() >> static_cast<unsigned>(rng.below(64))),
                  rng.below(3) == 0 ? std::nullopt : std::optional(random_double(rng)),
                  random_values<int>(rng), random_text(rng)};
    Choices loaded{.maybe = 1, .list = {1}};
    Settings from;
    Settings to;
    saved.declare(from);
    loaded.declare(to);
    to.apply(parse_config(config_text("agent", "env", from), "test").assignments);
    ASSERT_EQ(loaded, saved) << "seed " << seed;
    ASSERT_EQ(parse_number(shortest(saved.number)), saved.number) << "seed " << seed;
  }
}

}  // namespace
}  // namespace hone::test
