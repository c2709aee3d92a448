#include "viz/window/viewer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "core/os.hpp"
#include "core/text.hpp"
#include "viz/paint/painter.hpp"

namespace hone {
namespace {

constexpr std::array speeds{0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0};
constexpr int real_time = 3;

std::string key_cap(const std::string& key) {
  constexpr std::array arrows{std::pair{"Left", "←"}, std::pair{"Right", "→"}, std::pair{"Up", "↑"},
                              std::pair{"Down", "↓"}};
  const auto* found = std::ranges::find(arrows, key, [](const auto& arrow) { return arrow.first; });
  return found == arrows.end() ? key : found->second;
}

}  // namespace

Viewer::Viewer(Window& window, Stage& stage, Options options)
    : window_(window),
      stage_(stage),
      options_(std::move(options)),
      waiting_(options_.human),
      speed_index_(real_time) {}

void Viewer::run() {
  constexpr double longest_gap = 0.25;  // s; after a stall it goes on, and does not catch up
  Stopwatch watch;
  double gap = 0;
  while (os::stop_signal() == 0 && !options_.is_over() && frame(std::min(gap, longest_gap))) {
    // A whole number of frames to a step keeps motion even.
    const double rate = stage_.spec().frames_per_second;
    const double frame_rate = rate >= 60 ? 60 : rate * std::ceil(25 / rate);
    std::this_thread::sleep_for(std::chrono::duration<double>(1 / frame_rate - watch.seconds()));
    gap = watch.seconds();
    watch.restart();
  }
}

bool Viewer::frame(double seconds) {
  for (const KeyEvent& event : window_.poll()) {
    handle(event);
  }
  if (quit_ || !window_.is_open()) {
    return false;
  }
  if (!paused_ && !waiting_) {
    advance(seconds);
  }
  window_.set_title(concat("Hone · ", stage_.billing().title, " · episode ",
                           stage_.episode_number(), state_text().empty() ? "" : " · ",
                           state_text()));
  window_.show(compose());
  return true;
}

void Viewer::handle(const KeyEvent& event) {
  const bool is_control =
      options_.human && std::ranges::count(stage_.spec().controls, event.key, &Control::key) > 0;
  if (!event.pressed) {
    held_.erase(event.key);
  } else if (!is_control) {
    press(event.key);
  } else {
    held_.insert(event.key);
    tapped_.insert(event.key);
    waiting_ = false;
    // A game that waits for keys answers at once.
    steps_due_ = stage_.spec().idle_action.empty() ? 1 : steps_due_;
  }
}

void Viewer::press(const std::string& key) {
  if (key == "Escape") {
    quit_ = true;
  } else if (key == "Space") {
    paused_ = !paused_;
  } else if (key == "N") {
    paused_ = true;
    if (stage_.game().ended()) {
      stage_.next_episode();
    } else {
      step();
    }
  } else if (key == "+" || key == "-") {
    speed_index_ = std::clamp<int>(speed_index_ + (key == "+" ? 1 : -1), 0, speeds.size() - 1);
  } else if (key == "R") {
    stage_.next_episode();
    waiting_ = options_.human;
  } else if (key == "F") {
    window_.toggle_full_screen();
  } else if (key == "S") {
    save_screenshot();
  }
}

void Viewer::advance(double seconds) {
  const double speed = speeds.at(speed_index_);
  if (stage_.game().ended()) {
    // The ending stays on show for a moment.
    seconds_since_end_ += seconds * std::max(speed, 1.0);
    if (seconds_since_end_ > (options_.human ? 1.5 : 0.8)) {
      seconds_since_end_ = 0;
      tapped_.clear();
      stage_.next_episode();
      waiting_ = options_.human;
    }
    return;
  }
  steps_due_ += seconds * speed * stage_.spec().frames_per_second;
  while (steps_due_ >= 1) {
    steps_due_ = !stage_.game().ended() && step() ? steps_due_ - 1 : 0;
  }
}

// False where the game is waiting for a key.
bool Viewer::step() {
  if (!options_.human) {
    stage_.step();
    return true;
  }
  std::vector<float> action = stage_.spec().idle_action;
  for (const Control& control : stage_.spec().controls) {
    if (held_.contains(control.key) || tapped_.contains(control.key)) {
      action.resize(stage_.spec().action.size());
      action.at(control.element) = control.value;
    }
  }
  tapped_.clear();
  if (!action.empty()) {
    stage_.step(action);
  }
  return !action.empty();
}

void Viewer::save_screenshot() {
  const auto name = [](int number) { return concat("hone-screenshot-", number, ".png"); };
  try {
    int number = 1;
    while (std::filesystem::exists(name(number))) {
      ++number;
    }
    const Scene scene = options_.draw(stage_);
    constexpr double scale = 1.5;
    os::replace_file(name(number), to_png(scene, {static_cast<int>(scale * scene.view.width),
                                                  static_cast<int>(scale * scene.view.height)}));
    message_ = "saved " + name(number);
  } catch (const std::system_error& error) {
    message_ = error.what();
    warn(message_);
  }
  message_age_.restart();
}

Scene Viewer::compose() {
  constexpr double message_seconds = 2.5;
  const bool fresh = !message_.empty() && message_age_.seconds() < message_seconds;
  return with_keys(options_.draw(stage_), key_hints(), fresh ? message_ : state_text());
}

std::string Viewer::state_text() const {
  std::vector<std::string> parts;
  if (paused_) {
    parts.push_back(concat("paused at step ", stage_.game().episode().length));
  } else if (waiting_) {
    parts.emplace_back("press a control to start");
  }
  if (speed_index_ != real_time) {
    parts.push_back(concat("speed ", speeds.at(speed_index_), "×"));
  }
  return join(parts, " · ");
}

std::vector<KeyHint> Viewer::key_hints() const {
  std::vector<KeyHint> hints;
  if (options_.human) {
    for (const Control& control : stage_.spec().controls) {
      hints.push_back({key_cap(control.key), control.label});
    }
  }
  hints.insert(hints.end(), {{"Space", "pause"},
                             {"N", "step"},
                             {"+ −", "speed"},
                             {"R", "restart"},
                             {"F", "full screen"},
                             {"S", "screenshot"},
                             {"Esc", "close"}});
  return hints;
}

}  // namespace hone
