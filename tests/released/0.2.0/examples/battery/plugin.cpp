#include <hone/core/plugin.hpp>

#include "battery.hpp"

HONE_PLUGIN("Battery-v0", BatteryFactory);
