#pragma once

#include <future>
#include <thread>

#include "viz/board/board_stage.hpp"
#include "viz/window/playback.hpp"

namespace hone {

// Shows a board game in a window. A person moves by mouse, and players think on another thread.
class BoardViewer {
 public:
  BoardViewer(Window& window, BoardStage& stage)
      : window_(window), stage_(stage), playback_(window) {}

  // Returns when the window is closed or a stop signal arrives.
  void run();
  // One frame, `seconds` after the last. False once the user has quit.
  bool frame(double seconds);

 private:
  void press(const std::string& key);
  void advance(double seconds);
  void collect_thought();
  void stop_thinking();
  std::string state_text() const;

  Window& window_;
  BoardStage& stage_;
  Playback playback_;
  // Since the proposal or the ending came on show.
  double seconds_shown_ = 0;
  int single_steps_ = 0;
  std::future<BoardStage::Decision> decision_;
  // The stage does not change while this runs.
  std::jthread thinker_;
};

}  // namespace hone
