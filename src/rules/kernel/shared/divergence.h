// Where the lanes of a warp part, and what the same work would cost in fuller warps.
#pragma once

#include "rules/kernel/shared/sketch.h"

// The mean number of lanes in the warps that ran a site.
double site_fullness(const SketchSite *site);
// The first site of a block in the same function as `site`; null if it never ran.
SketchSite *divergence_block_start(const Sketch *sketch, const SketchSite *site, uint32_t block);

// Whether it is a branch in the user's code at which some warp's lanes parted.
bool site_diverges(const SketchSite *site);
bool site_leaves_loop(const SketchSite *site);
// Whether it is an exit of a loop whose trips may differ between lanes.
bool site_ends_varying_loop(const SketchSite *site);
// Whether a branch is one of the tests of the trip count that unrolling puts in front of a loop, on
// the loop's own line. Lanes with few trips part there, and never reach its exit.
bool site_guards_loop(const SketchSite *branch, const SketchSite *exit);

// Runs a site's work in `factor` times the warps, and returns the instructions saved. Global
// accesses scatter as much in the fuller warps; with `keep_waits`, they are also awaited as often.
double divergence_pack(Sketch *sketch, SketchSite *site, double factor, bool keep_waits);
