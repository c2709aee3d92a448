#include <X11/Xlib.h>

#include <cstdlib>

#include "core/base/text.hpp"
#include "core/os/os.hpp"
#include "viz/window/display.hpp"

namespace hone {

std::string display_problem() {
  const std::string name = os::environment("DISPLAY");
  if (name.empty()) {
    return "DISPLAY is not set";
  }
  Display* display = XOpenDisplay(nullptr);
  if (display == nullptr) {
    return "cannot connect to " + quote(name);
  }
  int unused = 0;
  const bool has_opengl = XQueryExtension(display, "GLX", &unused, &unused, &unused) != 0;
  XCloseDisplay(display);
  return has_opengl ? "" : quote(name) + " has no OpenGL";
}

void when_display_is_lost(const std::function<int()>& finish) {
  static std::function<int()> kept;
  kept = finish;
  XSetIOErrorHandler([](Display*) -> int { std::_Exit(kept()); });
}

}  // namespace hone
