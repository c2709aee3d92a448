#pragma once

#include <string>

namespace hone {

// Why no window can be opened, or "" if one can. SFML aborts the process where it cannot, so this
// is asked first.
std::string display_problem();

}  // namespace hone
