#include <hone/core/error.hpp>

#include "viz/window/window.hpp"

namespace hone {

bool can_open_window() {
  return false;
}

std::unique_ptr<Window> open_window() {
  throw InputError("this Hone was built without windows (HONE_GUI=OFF); record writes a file");
}

}  // namespace hone
