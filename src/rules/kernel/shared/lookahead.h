// The repair that loads the values of several trips of a loop before using any, so that one wait
// for memory serves them all.
#pragma once

#include "rules/kernel/shared/trips.h"

enum { LOOKAHEAD_TRIPS = 4 };

// Makes that repair, and blames the loads, if the loop's addresses and its end are known ahead.
// Returns whether it did. It takes time linear in the code.
bool lookahead_apply(Sketch *sketch, const Trips *loop);
double lookahead_waits(const Sketch *sketch, const Trips *loop); // for global memory, as they are
// Issues together the loads of straight code that were kept apart by sites which a repair has
// removed, such as calls. `is_gone` has an entry for each site.
void lookahead_across(Sketch *sketch, const bool *is_gone);
