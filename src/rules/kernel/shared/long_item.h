// One item that is so long that the launch waits for it. It is one cause of uneven-loop.
#pragma once

#include "rules/kernel/shared/trips.h"

// Shortens that item, and words the finding. False if no loop is long enough to be the cause.
bool long_item_split(Sketch *sketch, const TripsList *loops, double share_of_time);
