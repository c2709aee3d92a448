#pragma once

#include <functional>
#include <string>

namespace hone {

// Why no window can be opened, or "" if one can. SFML aborts the process where it cannot, so this
// is asked first.
std::string display_problem();

// See `Window::before_fatal_exit`.
void when_display_is_lost(const std::function<int()>& finish);

}  // namespace hone
