// Prices a loop whose trips are shared among a team of threads, with neighbouring lanes on
// neighbouring trips.
#pragma once

#include "rules/kernel/shared/carried.h"

// Each thread that entered the loop becomes `size` threads. carried_allows_sharing must have
// accepted it. The caller sees to the launch's shape, and to the sites outside the loop.
void sharing_spread(Sketch *sketch, const Trips *trips, double size);
// For a site outside the loop, which `factor` times as many warps now run on the same data.
void sharing_repeat(Sketch *sketch, SketchSite *site, double factor);
double sharing_instructions_a_warp(const Workload *workload); // of the machine, in a mean one
// The end of a help: how a team's results become one. Empty if there are none.
const char *sharing_say_combining(const TripsList *loops, double team);
