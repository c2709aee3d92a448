#pragma once

#include <functional>
#include <hone/core/scene.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hone {

struct KeyEvent {
  // A capital letter, "Left", "Right", "Up", "Down", "Space", "Escape", "+" or "-".
  std::string key;
  bool pressed = true;
};

// The mouse, in the units of the scene that was last shown.
struct Pointer {
  // Unset while it is outside the window.
  std::optional<Point> at;
  std::vector<Point> clicks;
};

// A resizable window. It belongs on the main thread.
class Window {
 public:
  virtual ~Window() = default;

  // False once the user has asked to close it.
  virtual bool is_open() const = 0;
  // The keys that went down or up since the last call. A held key does not repeat.
  virtual std::vector<KeyEvent> poll() = 0;
  // As the last `poll` found it.
  virtual Pointer pointer() const { return {}; }
  virtual void show(const Scene& scene) = 0;
  virtual void set_title(const std::string& title) = 0;
  virtual void toggle_full_screen() = 0;
  // A process cannot go on once its display has gone. It then calls `finish`, and exits with the
  // status that this returns.
  virtual void before_fatal_exit(const std::function<int()>& /*finish*/) {}
};

// False if there is no display, or Hone was built without windows.
bool can_open_window();
// Throws InputError if there is no display or no font, or Hone was built without windows.
std::unique_ptr<Window> open_window();

}  // namespace hone
