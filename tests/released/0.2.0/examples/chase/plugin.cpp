#include <hone/core/plugin.hpp>

#include "chase.hpp"

HONE_PLUGIN("Chase-v0", ChaseMaker);
