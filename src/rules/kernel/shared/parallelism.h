// Whether a launch has too few warps at work, and whether its work could be shared among more. Few
// warps are no fault in themselves, so a rule first asks the time model what bounds the launch.
#pragma once

#include "rules/kernel/shared/sketch.h"

bool parallelism_waits_on_latency(const Sketch *sketch);
bool parallelism_leaves_sms_idle(const Sketch *sketch);
// Whether the kernel has a grid-stride loop, so that any grid computes the same.
bool parallelism_strides_over_grid(const Sketch *sketch);
// Whether the loop with this exit makes fewer trips in a larger grid.
bool parallelism_divides_by_grid(const Sketch *sketch, const SketchSite *exit);
// Whether more blocks could share the work, and there is reason to think that they should.
bool parallelism_can_split(const Sketch *sketch);
