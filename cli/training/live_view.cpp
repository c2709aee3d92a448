#include "cli/training/live_view.hpp"

#include <future>
#include <hone/core/error.hpp>
#include <iostream>
#include <thread>

#include "core/base/text.hpp"
#include "viz/window/viewer.hpp"

namespace hone {
namespace {

std::unique_ptr<Window> open_window_for(const EnvSpec& spec) {
  if (spec.single_instance || !spec.thread_safe) {
    throw InputError(
        "--watch needs a second instance on another thread, which this environment "
        "does not allow");
  }
  return open_window();
}

}  // namespace

LiveView::LiveView(const Experiment& experiment, std::unique_ptr<Policy> policy,
                   std::optional<double> pace)
    : window_(open_window_for(experiment.env->spec())),
      stage_(*experiment.env, std::move(policy), {experiment.env_id, experiment.agent_name},
             experiment.run.seed),
      dashboard_(experiment.agent_name),
      pace_(pace) {}

void LiveView::observe(RunControl& control) {
  control.observers.push_back(&dashboard_);
  control.observers.push_back(this);
}

void LiveView::on_status(const RunStatus& status) {
  if (!first_steps_) {
    first_steps_ = status.steps;
    since_start_.restart();
  }
  const double due = pace_ ? static_cast<double>(status.steps - *first_steps_) / *pace_ : 0;
  while (since_start_.seconds() < due && !closed_ && os::stop_signal() == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

int LiveView::show_during(const std::function<int()>& work) {
  const bool lingers = os::terminal_columns() > 0;
  std::atomic<bool> over = false;
  std::future<int> result = std::async(std::launch::async, [&] {
    try {
      const int status = work();
      over = !lingers;
      if (lingers && !closed_ && status == 0) {
        std::cerr << "Close the window to finish.\n";
      }
      return status;
    } catch (...) {
      over = true;
      throw;
    }
  });
  window_->before_fatal_exit([&] {
    warn("the display has gone, and the run goes on");
    closed_ = true;
    try {
      return result.get();
    } catch (const std::exception& error) {
      std::cerr << "hone: " << error.what() << '\n';
      return 1;
    }
  });
  try {
    const auto draw = [this](Stage& stage) { return dashboard_.draw(stage); };
    Viewer(*window_, stage_, {.draw = draw, .is_over = [&] { return over.load(); }}).run();
  } catch (const std::exception& error) {
    warn(concat("the window closed, and the run goes on: ", error.what()));
  }
  window_.reset();
  closed_ = true;
  return result.get();
}

}  // namespace hone
