#include <set>

#include "tests/support/helpers.hpp"
#include "viz/charts/curves.hpp"
#include "viz/charts/legend.hpp"
#include "viz/paint/painter.hpp"

namespace hone::test {
namespace {

class Curves : public testing::Test {
 protected:
  // Logs `values` at steps 10, 20 and so on, one second apart.
  void add_run(const std::string& settings, const std::vector<double>& values,
               const std::string& tail = "") {
    const std::string name = concat("run", runs_++);
    folder_.write(name + "/config.json",
                  concat(R"({"env": "E", "seed": )", runs_, ", ", settings, "}"));
    std::string log;
    for (std::size_t i = 0; i < values.size(); ++i) {
      log += concat(R"({"step": )", 10 * (i + 1), R"(, "time/time_elapsed": )", i + 1,
                    R"(, "rollout/ep_rew_mean": )", values[i], "}\n");
    }
    folder_.write(name + "/metrics.jsonl", log + tail);
    folder_.write(name + "/result.json", concat(R"({"eval": {"mean": )", 100 * runs_, "}}"));
  }

  using Names = std::vector<std::string>;

  Chart chart(const CurveOptions& options = {}, const Names& names = {}) const {
    Chart result = chart_runs(read_histories(folder_.path()), options);
    name_lines({&result, 1}, names);
    return result;
  }

  std::vector<std::string> labels(const CurveOptions& options = {}, const Names& names = {}) const {
    std::vector<std::string> found;
    std::ranges::transform(chart(options, names).series, std::back_inserter(found), &Series::label);
    return found;
  }

  std::string csv(const CurveOptions& options = {}, const Names& names = {}) const {
    const std::string text = to_csv(chart(options, names));
    return text.substr(text.find('\n') + 1);
  }

  TemporaryFolder folder_;
  int runs_ = 0;
};

TEST_F(Curves, SeedsBecomeOneLineOverWhatAllOfThemCover) {
  add_run(R"("agent": "ppo")", {1, 2, 3});
  add_run(R"("agent": "ppo")", {3, 6}, R"({"step": 30, "time/time_el)");
  EXPECT_EQ(csv(), "ppo,10,2,1,3,2\nppo,20,4,2,6,2\n");
  EXPECT_EQ(csv({.x = "seconds"}), "ppo,1,2,1,3,2\nppo,2,4,2,6,2\n");
}

TEST_F(Curves, GroupsAreLabelledByWhatTellsThemApart) {
  add_run(R"("agent": "ppo", "gamma": 0.9, "n_envs": 1)", {1});
  add_run(R"("agent": "ppo", "gamma": 0.5, "n_envs": 1)", {1});
  EXPECT_THAT(labels(), ElementsAre("gamma=0.9", "gamma=0.5"));
  add_run(R"("agent": "dqn", "gamma": 0.9, "tau": 1)", {1});
  EXPECT_THAT(labels(), ElementsAre("ppo, gamma=0.9", "ppo, gamma=0.5", "dqn"));
  EXPECT_THAT(labels({.group_by = {"gamma"}}), ElementsAre("gamma=0.9", "gamma=0.5"));
  EXPECT_THAT(labels({.group_by = {"agent"}}, {"a", "b"}), ElementsAre("a", "b"));
  EXPECT_THAT([&] { chart({}, {"a"}); }, fails_with("there are 3 lines"));
}

TEST_F(Curves, FinalScoresStandAgainstASetting) {
  for (const char* rate : {"0.01", "0.0001", "0.01"}) {
    add_run(concat(R"("agent": "ppo", "learning_rate": )", rate), {1, 7});
  }
  EXPECT_EQ(csv({.x = "learning_rate"}), "ppo,0.0001,200,200,200,1\nppo,0.01,200,100,300,2\n");
  EXPECT_TRUE(chart({.x = "learning_rate"}).logarithmic_x);
  EXPECT_THAT(csv({.metric = "rollout/ep_rew_mean", .x = "learning_rate"}),
              HasSubstr("ppo,0.01,7,7,7,2"));
}

TEST_F(Curves, SmoothingAveragesNeighbours) {
  add_run(R"("agent": "a")", {0, 6, 0});
  EXPECT_EQ(csv({.smooth = 3}), "a,10,3,3,3,1\na,20,2,2,2,1\na,30,3,3,3,1\n");
}

TEST_F(Curves, MonitorFilesMergeByTime) {
  folder_.write("0.monitor.csv",
                "#{\"t_start\": 100, \"env_id\": \"E\"}\r\nr,l,t\r\n10,5,1\r\n30,5,4\r\n99,9");
  folder_.write("1.monitor.csv", R"("#{""t_start"": 101"," ""env_id"": null}",)"
                                 "\nr,l,t\n20,10,1\n");
  EXPECT_EQ(csv({}, {"old"}), "old,5,10,10,10,1\nold,15,15,15,15,1\nold,20,20,20,20,1\n");
  folder_.write("2.monitor.csv", "r,l,t\n#N/A,1,1\n");
  EXPECT_THAT([&] { chart(); }, fails_with("2.monitor.csv, line 2: 'r' is '#N/A'"));
  std::filesystem::remove(folder_ / "2.monitor.csv");
  folder_.write("progress.csv", "time/total_timesteps,train/loss\n10,\n20,0.5\n");
  EXPECT_EQ(csv({.metric = "train/loss"}, {"old"}), "old,20,0.5,0.5,0.5,1\n");
}

TEST_F(Curves, AQuotedFieldMayHoldCommasQuotesAndLineEnds) {
  folder_.write("progress.csv",
                "note,time/total_timesteps,loss\n\"a, \"\"b\"\"\",10,1\n\"c\n\nd,\",20,2\n");
  EXPECT_EQ(csv({.metric = "loss"}, {"old"}), "old,10,1,1,1,1\nold,20,2,2,2,1\n");
  folder_.write("progress.csv", "note,time/total_timesteps,loss,x\n,10,1,1\na,1,20,2,2\n");
  EXPECT_THAT([&] { chart(); }, fails_with("progress.csv, line 3: expected 4 fields"));
  folder_.write("progress.csv", "time/total_timesteps,note\n10,\"open\n20,b\n");
  EXPECT_THAT([&] { chart(); }, fails_with("progress.csv, line 2: a quote is never closed"));
}

TEST_F(Curves, AMonitorsHeaderIsJsonAlsoAfterASpreadsheet) {
  for (const std::string header :
       {R"(#{"t_start":5,"env_id":"a, b"})", R"(# {"env_id": "a, b", "t_start": 5},,)",
        R"("#{""t_start"":5","env_id:""a"," b""}")"}) {
    folder_.write("monitor.csv", header + "\nr,l,t\n1,1,1\n");
    EXPECT_EQ(read_histories(folder_.path())[0].settings.at("env"), "a, b") << header;
  }
  folder_.write("monitor.csv", "#{\"t_start\": \"soon\"}\nr,l,t\n");
  EXPECT_THAT([&] { chart(); }, fails_with("line 1: t_start is"));
}

TEST_F(Curves, BadInputNamesItsCause) {
  EXPECT_THAT([&] { chart(); }, fails_with("holds no metrics.jsonl"));
  add_run(R"("agent": "ppo", "gamma": 1)", {1});
  EXPECT_THAT([&] { chart({.metric = "ep_rew"}); },
              fails_with("did you mean 'rollout/ep_rew_mean'?"));
  EXPECT_THAT([&] { chart({.x = "gama"}); }, fails_with("did you mean 'gamma'?"));
  add_run(R"("agent": "ppo")", {});
  EXPECT_EQ(chart().series.size(), 1) << "an empty run is left out";
  EXPECT_THAT([&] { read_histories(folder_ / "run1"); }, fails_with("is an empty run"));
  folder_.write("run1/metrics.jsonl", "\nnonsense\n");
  EXPECT_THAT([&] { chart(); }, fails_with("metrics.jsonl, line 2"));
}

TEST_F(Curves, OddNamesStayText) {
  add_run(R"("agent": "ppo")", {1, 2});
  const Chart odd = chart({}, {"<b>a & \"б\", 学习\x01\xff"});
  EXPECT_THAT(to_svg(draw_chart(odd, ChartStyle::paper(), 720, 450), {720, 450}),
              HasSubstr(">&lt;b&gt;a &amp; \"б\", 学习 \xef\xbf\xbd</text>"));
  EXPECT_THAT(to_csv(odd), HasSubstr("\"<b>a & \"\"б\"\", 学习"));
}

TEST(Axes, TicksAreRound) {
  const auto ticks = [](double low, double high) {
    std::vector<std::string> labels;
    std::ranges::transform(linear_axis(low, high, 6).ticks, std::back_inserter(labels),
                           &Tick::label);
    return join(labels, " ");
  };
  EXPECT_EQ(ticks(0, 1'015'808), "0 200k 400k 600k 800k 1M");
  EXPECT_EQ(ticks(0, 20'000), "0 5k 10k 15k 20k");
  EXPECT_EQ(ticks(-237, 281), "-200 -100 0 100 200");
  EXPECT_EQ(ticks(0.05, 0.62), "0.1 0.2 0.3 0.4 0.5 0.6");
  EXPECT_EQ(ticks(500, 500), "460 480 500 520 540");
}

Chart crowd_of(int lines) {
  Chart chart;
  for (int line = 0; line < lines; ++line) {
    const double level = line;
    chart.series.push_back({concat(std::string(90, 'w'), " gamma=0.9 learning_rate=", line),
                            {{1, level, level, level}, {9, level, level, level}}});
  }
  return chart;
}

TEST(Legends, NameThirtyLinesApartAndOfAHundredTheHighest) {
  for (const auto& [lines, entries] : {std::pair(30, 30), {100, 11}}) {
    const Legend legend(crowd_of(lines), ChartStyle::paper(), 600, 400);
    std::set<std::string> labels;
    for (const Legend::Entry& entry : legend.entries()) {
      labels.insert(entry.label);
    }
    EXPECT_EQ(labels.size(), entries);
    EXPECT_TRUE(labels.contains(concat("… learning_rate=", lines - 1)));
    EXPECT_EQ(legend.pen_of(0).is_faint, lines == 100);
  }
  EXPECT_LE(Legend(crowd_of(30), ChartStyle::paper(), 300, 100).height(), 100);
}

TEST(Legends, KeepWhatDiffersInTheMiddleOfLongPaths) {
  const auto path = [](const char* rate) {
    return concat("experiments_with_a_long_name/ppo_rate_", rate,
                  "_gamma_0.99_batch_size_64_entropy_0.01");
  };
  EXPECT_THAT(fit_labels({path("0.001"), path("0.003")}, 200, 12),
              ElementsAre("…rate_0.001…", "…rate_0.003…"));
}

TEST(Charts, ShiftedPointsStayNearTheirMarks) {
  Chart chart = crowd_of(100);
  chart.marks = {{1, "1"}, {9, "9"}};
  std::set<double> places;
  const Scene scene = draw_chart(chart, ChartStyle::paper(), 720, 450);
  for (const Shape& shape : scene.shapes) {
    if (const auto* disc = std::get_if<Disc>(&shape); disc != nullptr && disc->center.x < 360) {
      places.insert(disc->center.x);
    }
  }
  ASSERT_EQ(places.size(), 100);
  EXPECT_LT(*places.rbegin() - *places.begin(), 30);
}

}  // namespace
}  // namespace hone::test
