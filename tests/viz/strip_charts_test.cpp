#include "viz/stage/strip_charts.hpp"

#include "core/draw/palette.hpp"
#include "tests/support/envs.hpp"
#include "tests/support/helpers.hpp"
#include "viz/stage/stage.hpp"

namespace hone::test {
namespace {

std::string texts_of(const Scene& scene) {
  std::string texts;
  for (const Shape& shape : scene.shapes) {
    if (const auto* text = std::get_if<Text>(&shape)) {
      texts += text->text + "|";
    }
  }
  return texts;
}

std::vector<Line> lines_of(const Scene& scene, Color color) {
  std::vector<Line> lines;
  for (const Shape& shape : scene.shapes) {
    if (const auto* line = std::get_if<Line>(&shape); line != nullptr && line->color == color) {
      lines.push_back(*line);
    }
  }
  return lines;
}

TEST(StripChart, ATaskThatDrawsNothingShowsEachNumberAcrossItsEpisodes) {
  Script script = counting(0, 3);
  script.info = [](const Moment& now, StepInfo& info) {
    info.set("<b>euros", now.step == 2 ? NAN : 2.5 * now.step);
  };
  const Scripted env(script);
  Stage stage(env, std::make_unique<FixedPolicy>(env.spec(), 7), {"title", "player"}, 0);
  for (int step = 0; step < 3; ++step) {
    stage.step();
  }
  // A name, the latest value, and the ends of the scale. An observation is the one acted on.
  EXPECT_THAT(texts_of(stage.picture()),
              HasSubstr("observation 0|2|0|2|action 0|0|0|reward|1|1|value estimate|7|7|"
                        "<b>euros|7.5|2.5|7.5|Latest 120 steps|"));
  EXPECT_EQ(lines_of(stage.picture(), palette::cream).size(), 2);

  stage.next_episode();
  stage.step();
  stage.next_episode();
  const Scene scene = stage.picture();
  const std::vector<Point> obs = lines_of(scene, palette::sky).at(0).points;
  ASSERT_EQ(obs.size(), 8);
  EXPECT_GT(obs[4].y, obs[2].y);
  EXPECT_EQ(obs[6].y, obs[0].y);
  EXPECT_DOUBLE_EQ(lines_of(scene, palette::coral.faded(0.45)).at(0).points[0].x, obs[5].x);
  EXPECT_DOUBLE_EQ(lines_of(scene, palette::mist.faded(0.45)).at(0).points[0].x, obs[7].x);
}

TEST(StripChart, ALargeTaskSaysWhatIsLeftOutAndOldStepsScrollAway) {
  StripCharts charts({Space::uniform_box(-1, 1, {2000}), Space::uniform_box(-1, 1, {5})});
  StepInfo info;
  for (int metric = 0; metric < 7; ++metric) {
    info.set(concat("metric ", metric), metric);
  }
  for (int step = 0; step < 150; ++step) {
    charts.begin_step(std::vector<float>(2000), std::nullopt);
    charts.end_step(std::vector<float>(5), {static_cast<double>(step)}, info);
  }
  EXPECT_THAT(texts_of(charts.draw()),
              AllOf(HasSubstr("reward|149|30|149|metric 0|"),
                    HasSubstr("12 of 2,000 observations · 4 of 5 actions · the first 6 metrics"),
                    testing::Not(HasSubstr("metric 6"))));
}

}  // namespace
}  // namespace hone::test
