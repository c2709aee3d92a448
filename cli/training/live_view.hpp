#pragma once

#include <atomic>
#include <functional>

#include "cli/common/names.hpp"
#include "core/base/stopwatch.hpp"
#include "viz/stage/dashboard.hpp"
#include "viz/window/window.hpp"

namespace hone {

// The window of `train --watch`. It has an environment and random streams of its own, so the run's
// result is the same without it.
class LiveView final : private RunObserver {
 public:
  // Throws InputError if no window can be opened.
  LiveView(const Experiment& experiment, std::unique_ptr<Policy> policy,
           std::optional<double> pace);

  void observe(RunControl& control);
  // Does `work` on another thread and returns its result. Closing the window does not stop it.
  // After it, the window stays until it is closed if a person is at the terminal.
  int show_during(const std::function<int()>& work);

 private:
  // Holds the run to its pace.
  void on_status(const RunStatus& status) override;

  std::unique_ptr<Window> window_;
  Stage stage_;
  Dashboard dashboard_;
  std::optional<double> pace_;
  std::optional<std::int64_t> first_steps_;
  Stopwatch since_start_;
  std::atomic<bool> closed_ = false;
};

}  // namespace hone
