#include "tests/support/helpers.hpp"

namespace hone::test {
namespace {

struct Sample {
  enum class Mode : std::uint8_t { slow, fast };
  bool flag = false;
  int count = 3;
  std::int64_t steps = 10;
  double rate = 0.5;
  std::optional<double> limit;
  std::vector<int> widths{4};
  Mode mode = Mode::slow;
  double gravity = -10;

  void declare(Settings& settings) {
    settings.add("flag", flag, "");
    settings.add("count", count, "").between(1, 100);
    settings.add("steps", steps, "").at_least(1);
    settings.add("rate", rate, "").above(0).at_most(1);
    settings.add("limit", limit, "").unset_as("auto");
    settings.add("widths", widths, "").at_least(1);
    settings.add_choice("mode", mode, {"slow", "fast"}, "");
    settings.add("env.gravity", gravity, "");
  }
};

class SettingsTest : public testing::Test {
 protected:
  SettingsTest() { sample_.declare(settings_); }

  void apply_json(std::string_view text) {
    settings_.apply(read_config(folder_.write("a.json", text)).assignments);
  }

  Sample sample_;
  Settings settings_;
  TemporaryFolder folder_;
};

TEST_F(SettingsTest, ReadsValuesAsPeopleTypeThem) {
  configure(sample_,
            "flag=True count=1e2 steps=100_000 rate=+1e-3 limit=2 widths=[8,16] mode=FAST");
  EXPECT_TRUE(sample_.flag);
  EXPECT_EQ(sample_.count, 100);
  EXPECT_EQ(sample_.steps, 100'000);
  EXPECT_EQ(sample_.rate, 0.001);
  EXPECT_EQ(sample_.limit, 2);
  EXPECT_THAT(sample_.widths, ElementsAre(8, 16));
  EXPECT_EQ(sample_.mode, Sample::Mode::fast);
  configure(sample_, "limit=auto widths=[] steps=9007199254740993");
  EXPECT_FALSE(sample_.limit);
  EXPECT_TRUE(sample_.widths.empty());
  EXPECT_EQ(sample_.steps, 9'007'199'254'740'993);
}

TEST_F(SettingsTest, ABadValueIsRefusedByNameAndChangesNothing) {
  const std::string before = config_text("a", "e", settings_);
  for (const std::string bad :
       {"flag=2", "count=0", "count=101", "count=1.5", "count=", "steps=1e30", "rate=0", "rate=nan",
        "rate=0,5", "rate=0.5x", "limit=inf", "widths=", "widths=[0]", "widths=[1,,2]", "widths=[1",
        "mode=quick", "count=_1"}) {
    EXPECT_THAT([&] { configure(sample_, bad); },
                fails_with(bad.substr(0, bad.find('=')) + " takes"))
        << bad;
  }
  EXPECT_EQ(config_text("a", "e", settings_), before);
}

TEST_F(SettingsTest, AnUnknownNameGetsTheNearest) {
  EXPECT_THAT([&] { configure(sample_, "widht=1"); }, fails_with("did you mean 'widths'?"));
  EXPECT_THAT([&] { configure(sample_, "gravity=1"); }, fails_with("did you mean 'env.gravity'?"));
  EXPECT_EQ(unknown_name("agent", "muzero", {"dqn", "ppo"}),
            "unknown agent 'muzero'; the choices are dqn, ppo");
  EXPECT_THAT(unknown_name("setting", "lr", {"rnd", "at"}, "see the list"),
              testing::EndsWith("; see the list"));
  EXPECT_THAT(unknown_name("setting", "g", {"rnd", "env.g"}), testing::EndsWith("'env.g'?"));
  EXPECT_THAT(unknown_name("setting", "total_timesteps", {"torch_threads", "steps"}),
              testing::EndsWith("'steps'?"));
}

TEST_F(SettingsTest, ItsOwnConfigRestoresEveryValue) {
  Sample other;
  configure(other, "flag=true rate=0.12345678901234568 limit=1e-300 widths=[1,2,3] mode=fast");
  Settings others;
  other.declare(others);
  const std::string text = config_text("ppo", "CartPole-v1", others);
  apply_json(text);
  EXPECT_EQ(config_text("ppo", "CartPole-v1", settings_), text);
  EXPECT_EQ(sample_.rate, other.rate);
}

TEST_F(SettingsTest, AFileMayHaveCommentsQuotedNumbersAndNestedOptions) {
  apply_json(
      "\xef\xbb\xbf{ // note\r\n\"rate\": \"0.25\", /* more */ \"env\": {\"gravity\": -5}}\r\n");
  EXPECT_EQ(sample_.rate, 0.25);
  EXPECT_EQ(sample_.gravity, -5);
}

TEST_F(SettingsTest, AFileMayBeUtf16) {
  std::string wide = "\xff\xfe";
  for (const char letter : std::string(R"({"count": 7})")) {
    wide += {letter, '\0'};
  }
  apply_json(wide);
  EXPECT_EQ(sample_.count, 7);
}

TEST_F(SettingsTest, ABadFileIsRefusedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{\n\"count\": 1,\n\"count\": 2}", "line 3: 'count' is given twice"},
      {"{\"env.gravity\": 1,\n\"env\": {\"gravity\": 2}}", "line 2: 'env.gravity' is given twice"},
      {"{\n\n\"cuont\": 1}", "line 3: unknown setting 'cuont'"},
      {"{\n\"cuont\": {}}", "line 2: unknown setting 'cuont'"},
      {"{\n\"flag\": True}", "line 2: not valid JSON"},
      {"{\n\"count\": [1]}", "line 2: count takes"},
      {"{\"rate\": 1e999}", "line 1: not valid JSON"},
      {R"({"format_version": 99})", "the format version is '99'"},
      {"[1]", "expected an object"},
      {"", "not valid JSON"},
      {std::string(100'000, '['), "nested too deeply"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { apply_json(bad.first); },
                AllOf(fails_with("a.json"), fails_with(bad.second)));
  }
}

TEST(Numbers, CountsMayEndInKOrM) {
  EXPECT_EQ(parse_integer("10k"), 10'000);
  EXPECT_EQ(parse_integer("1M"), 1'000'000);
  EXPECT_EQ(parse_integer("1.1M"), 1'100'000);
  for (const char* text : {"k", "0.0005k", "1e3k", "1kk", "1 k"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace hone::test
