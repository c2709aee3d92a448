#include "viz/window/playback.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "viz/paint/painter.hpp"

namespace hone {
namespace {

constexpr std::array speeds{0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0};
constexpr int real_time = 3;

}  // namespace

void Playback::run(double frame_rate, const std::function<bool(double)>& frame) {
  constexpr double longest_gap = 0.25;  // s; after a stall it goes on, and does not catch up
  Stopwatch watch;
  double gap = 0;
  while (os::stop_signal() == 0 && frame(std::min(gap, longest_gap))) {
    std::this_thread::sleep_for(std::chrono::duration<double>(1 / frame_rate - watch.seconds()));
    gap = watch.seconds();
    watch.restart();
  }
}

void Playback::press(const std::string& key, const std::function<Scene()>& draw) {
  if (key == "Escape") {
    quit_ = true;
  } else if (key == "Space") {
    paused_ = !paused_;
  } else if (key == "+" || key == "-") {
    speed_steps_ = std::clamp<int>(speed_steps_ + (key == "+" ? 1 : -1), -real_time,
                                   speeds.size() - 1 - real_time);
  } else if (key == "F") {
    window_.toggle_full_screen();
  } else if (key == "S") {
    save_screenshot(draw());
  }
}

double Playback::speed() const {
  return speeds.at(real_time + speed_steps_);
}

void Playback::show(const Scene& content, const std::string& title, const std::string& state,
                    std::vector<KeyHint> hints) {
  std::string notice = state;
  if (speed_steps_ != 0) {
    notice += concat(notice.empty() ? "" : " · ", "speed ", speed(), "×");
  }
  window_.set_title(concat("Hone · ", title, notice.empty() ? "" : " · ", notice));
  constexpr double message_seconds = 2.5;
  const bool fresh = !message_.empty() && message_age_.seconds() < message_seconds;
  hints.insert(hints.end(), {{"F", "full screen"}, {"S", "screenshot"}, {"Esc", "close"}});
  window_.show(with_keys(content, hints, fresh ? message_ : notice));
}

void Playback::save_screenshot(const Scene& scene) {
  const auto name = [](int number) { return concat("hone-screenshot-", number, ".png"); };
  try {
    int number = 1;
    while (std::filesystem::exists(name(number))) {
      ++number;
    }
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

}  // namespace hone
