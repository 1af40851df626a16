// Which device file describes a real card.
#pragma once

#include "device/device_file.h"
#include "gpu/card.h"

// The built-in device of that name, or else the nearest in architecture.
const DeviceFile *card_device(Arena *arena, const CardFacts *facts, Error *error);
