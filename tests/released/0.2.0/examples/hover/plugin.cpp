#include <hone/core/plugin.hpp>

#include "hover.hpp"

HONE_PLUGIN("Hover-v0", HoverFactory);
