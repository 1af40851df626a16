// How often a kernel's loops will go round, worked out from a launch's shape and arguments. It lets
// a block that was cut short stand for a whole one.
#pragma once

#include "exec/exec.h"

// The trips that thread 0 of a block makes round the kernel's one long loop, and in `length` that
// loop's instructions. Zero if two are long, or if none steps a counter evenly toward a bound that
// comes from no load.
double trips_of_only_long_loop(const PtxListing *listing, const ExecLaunch *launch, uint64_t block,
                               uint32_t *length);
// Scales up the counts of the loop in which a block was cut short, as if it had run to its end.
// False, with nothing changed, if its trips are not known.
bool trips_complete(const PtxListing *listing, const ExecLaunch *launch, uint64_t block,
                    ExecCount *counts);
