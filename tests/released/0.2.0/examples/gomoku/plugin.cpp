#include <hone/core/plugin.hpp>

#include "gomoku.hpp"

HONE_PLUGIN("Gomoku", Gomoku);
