#include "viz/window/board_viewer.hpp"

#include "core/base/text.hpp"
#include "viz/board/board_panel.hpp"

namespace hone {

void BoardViewer::run() {
  Playback::run(30, [this](double seconds) { return frame(seconds); });
}

bool BoardViewer::frame(double seconds) {
  for (const KeyEvent& event : window_.poll()) {
    if (event.pressed) {
      press(event.key);
    }
  }
  const Pointer pointer = window_.pointer();
  for (const Point click : pointer.clicks) {
    stage_.play(move_under(stage_, click));
  }
  if (!playback_.is_open()) {
    return false;
  }
  advance(seconds);
  static const std::vector<KeyHint> playing{
      {"Click", "move"}, {"U", "undo"}, {"C", "change sides"}, {"R", "new game"}};
  static const std::vector<KeyHint> watching{
      {"Space", "pause"}, {"N", "step"}, {"U", "undo"}, {"+ −", "speed"}, {"R", "new game"}};
  playback_.show(
      draw_board_stage(stage_, pointer.at ? move_under(stage_, *pointer.at) : Board::none),
      concat(stage_.title(), " · game ", stage_.game_number(), " · move ", stage_.moves().size()),
      state_text(), stage_.has_person() ? playing : watching);
  return true;
}

void BoardViewer::press(const std::string& key) {
  const bool watching = !stage_.has_person();
  if (key == "U") {
    stop_thinking();
    stage_.undo();
  } else if (key == "R") {
    stop_thinking();
    stage_.next_game();
  } else if (key == "C" && !watching) {
    stop_thinking();
    stage_.swap_seats();
  } else if (key == "N" && watching) {
    ++single_steps_;
  } else if (watching || key == "Escape" || key == "F" || key == "S") {
    playback_.press(key, [this] { return draw_board_stage(stage_); });
  }
  if (watching && (key == "U" || key == "N")) {
    playback_.pause();
  }
}

void BoardViewer::advance(double seconds) {
  collect_thought();
  const bool ending = is_over(stage_.game()) && !stage_.has_person();
  if (!stage_.proposal() && !ending) {
    seconds_shown_ = 0;
    return;
  }
  seconds_shown_ += playback_.paused() ? 0 : seconds * playback_.speed();
  const double proposal_seconds = stage_.has_person() ? 0.35 : 0.7;
  if (single_steps_ == 0 && seconds_shown_ < (ending ? 2.5 : proposal_seconds)) {
    return;
  }
  single_steps_ = std::max(single_steps_ - 1, 0);
  seconds_shown_ = 0;
  if (ending) {
    stage_.swap_seats();
    stage_.next_game();
  } else {
    stage_.play_proposal();
  }
}

void BoardViewer::collect_thought() {
  if (!decision_.valid() && stage_.awaits_player() && !stage_.proposal()) {
    std::packaged_task<BoardStage::Decision(std::stop_token)> task(
        [this](const std::stop_token& stop) { return stage_.think(stop); });
    decision_ = task.get_future();
    thinker_ = std::jthread(std::move(task));
  }
  // Most thoughts are quick, and waiting for those keeps "thinking" from flickering.
  constexpr std::chrono::milliseconds patience(15);
  if (decision_.valid() && decision_.wait_for(patience) == std::future_status::ready) {
    stage_.propose(decision_.get());
  }
}

void BoardViewer::stop_thinking() {
  thinker_ = {};
  decision_ = {};
  seconds_shown_ = 0;
}

std::string BoardViewer::state_text() const {
  if (decision_.valid()) {
    return "thinking";
  }
  return playback_.paused() ? "paused" : "";
}

}  // namespace hone
