#pragma once

#include <functional>

#include "core/base/stopwatch.hpp"
#include "viz/stage/panel.hpp"
#include "viz/window/key_strip.hpp"
#include "viz/window/window.hpp"

namespace hone {

// The keys that every Hone window has, and the strip that lists them.
class Playback {
 public:
  explicit Playback(Window& window) : window_(window) {}

  // Calls `frame(seconds since the last)` at this rate until it gives false or a stop signal
  // arrives.
  static void run(double frame_rate, const std::function<bool(double)>& frame);

  // Answers Escape, Space, +, - and F, and for S saves what `draw` gives.
  void press(const std::string& key, const std::function<Scene()>& draw);
  void pause() { paused_ = true; }

  bool is_open() const { return !quit_ && window_.is_open(); }
  bool paused() const { return paused_; }
  // As a multiple of real time.
  double speed() const;

  // `state` is what the show is waiting for, if anything. `hints` come before the common ones.
  void show(const Scene& content, const std::string& title, const std::string& state,
            std::vector<KeyHint> hints);

 private:
  void save_screenshot(const Scene& scene);

  Window& window_;
  bool quit_ = false;
  bool paused_ = false;
  int speed_steps_ = 0;  // up from real time
  std::string message_;
  Stopwatch message_age_;
};

}  // namespace hone
