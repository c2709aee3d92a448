#include "viz/stage/dashboard.hpp"

#include <array>
#include <cmath>

#include "core/base/text.hpp"
#include "core/draw/palette.hpp"
#include "viz/paint/text_layout.hpp"
#include "viz/stage/panel.hpp"

namespace hone {
namespace {

struct Gauge {
  const char* tag;
  const char* title;
  Color color;
};

// The return, the first two of the losses that the agent logs, and the speed.
constexpr Gauge return_gauge{"rollout/ep_rew_mean", "Mean return", palette::gold};
constexpr std::array loss_gauges{
    Gauge{"train/value_loss", "Value loss", palette::teal},
    Gauge{"train/critic_loss", "Critic loss", palette::teal},
    Gauge{"train/policy_gradient_loss", "Policy loss", palette::orange},
    Gauge{"train/policy_loss", "Policy loss", palette::orange},
    Gauge{"train/actor_loss", "Actor loss", palette::orange},
    Gauge{"train/loss", "Loss", palette::teal},
    Gauge{"train/q_mean", "Mean action value", palette::orange}};
constexpr Gauge speed_gauge{"time/fps", "Steps per second", palette::sky};

constexpr Rect live_picture{0, 152, 780, 520};

void add_run_status(Scene& scene, const Stage& stage, const RunStatus& status) {
  constexpr double left = 22;
  constexpr double width = 470;
  scene.add(Text{fit_text(stage.captions().title, width, 20, true),
                 {left, 114},
                 20,
                 palette::cream,
                 Align::left,
                 true});
  const Episode& episode = stage.game().episode();
  scene.add(
      Text{concat(stage.captions().player, " · this episode ", score_figure(episode.total_reward)),
           {left, 90},
           13.5,
           palette::mist});
  const double done = static_cast<double>(status.steps) /
                      static_cast<double>(std::max<std::int64_t>(status.budget, 1));
  add_bar(scene, {left, 52, width, 10}, 0, std::min(done, 1.0), palette::gold);
  scene.add(Text{concat(with_commas(status.steps), " of ", with_commas(status.budget), " steps"),
                 {left, 26},
                 13.5,
                 palette::cream});
  scene.add(Text{
      concat(done >= 1 ? "finished in " : "training for ", duration_text(status.train_seconds)),
      {left + width, 26},
      13.5,
      palette::mist,
      Align::right});
  add_preferences(scene, stage, {530, 10, 228, 130});
}

}  // namespace

void Dashboard::Trend::add(double step, double value) {
  constexpr std::size_t most_points = 400;
  if (pending++ == 0) {
    points.emplace_back();
  }
  const double mean = std::lerp(points.back().mean, value, 1.0 / pending);
  points.back() = {step, mean, mean, mean};
  pending %= stride;
  if (pending == 0 && points.size() == most_points) {
    for (std::size_t i = 0; i < most_points / 2; ++i) {
      const double merged = (points[2 * i].mean + points[2 * i + 1].mean) / 2;
      points[i] = {points[2 * i + 1].x, merged, merged, merged};
    }
    points.resize(most_points / 2);
    stride *= 2;
  }
}

void Dashboard::on_status(const RunStatus& status) {
  const std::scoped_lock lock(mutex_);
  status_ = status;
}

void Dashboard::on_log(std::int64_t step, const std::vector<Metric>& metrics,
                       const PolicySource& policy) {
  std::unique_ptr<Policy> copy = policy().clone();
  const std::scoped_lock lock(mutex_);
  newest_ = std::move(copy);
  newest_step_ = step;
  for (const Metric& metric : metrics) {
    // The random steps before learning are so fast that they would flatten the rest.
    if (metric.tag != speed_gauge.tag || status_.updates > 0) {
      trends_[metric.tag].add(static_cast<double>(step), metric.value);
    }
  }
}

Scene Dashboard::draw(Stage& stage) {
  std::unique_lock lock(mutex_);
  const RunStatus status = status_;
  std::unique_ptr<Policy> policy = std::move(newest_);
  const std::int64_t policy_step = newest_step_;
  std::vector gauges{return_gauge};
  if (const auto strength = trends_.lower_bound("eval/points_vs_");
      strength != trends_.end() && strength->first.starts_with("eval/points_vs_")) {
    gauges[0] = {"eval/mean_reward", "Return against a fixed opponent", return_gauge.color};
  }
  for (const Gauge& gauge : loss_gauges) {
    if (trends_.contains(gauge.tag) && gauges.size() < 3) {
      gauges.push_back(gauge);
    }
  }
  gauges.push_back(speed_gauge);
  std::vector<Chart> charts;
  charts.reserve(gauges.size());
  for (const Gauge& gauge : gauges) {
    charts.push_back({.title = gauge.title, .series = {{"", trends_[gauge.tag].points}}});
  }
  lock.unlock();

  if (policy) {
    stage.set_policy(std::move(policy), concat(agent_, " at step ", with_commas(policy_step)));
  }
  Scene scene;
  scene.view = {0, 0, stage_width, stage_height};
  scene.background = palette::panel;
  scene.add(Inset{live_picture, std::make_shared<Scene>(stage.picture())});
  add_run_status(scene, stage, status);
  Rect area{live_picture.width + 2, stage_height - 4, stage_width - live_picture.width - 2, 0};
  for (std::size_t i = 0; i < charts.size(); ++i) {
    const std::vector<Estimate>& points = charts[i].series[0].points;
    charts[i].title += points.empty() ? "" : "   " + compact(points.back().mean);
    charts[i].x_end = static_cast<double>(std::max(status.budget, status.steps));
    area.height = i == 0 ? 214 : 450.0 / static_cast<double>(charts.size() - 1);
    area.y -= area.height;
    scene.add(
        Inset{area, std::make_shared<Scene>(draw_chart(charts[i], ChartStyle::dark(gauges[i].color),
                                                       area.width, area.height))});
  }
  return scene;
}

}  // namespace hone
