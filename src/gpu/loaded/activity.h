// The device's side of the trace: the times of kernels, copies, memsets and migrations, which CUPTI
// delivers as *activity records* some time after the work has ended.
#pragma once

#include "gpu/loaded/tracer.h"

CUptiResult activity_start(void);
// Call this before a launch that may overlap with another. It may wait for running kernels.
void activity_allow_overlap(void);
void activity_watch_managed_memory(void);
// Adds to the trace how many records CUPTI has dropped since the last call.
void activity_count_dropped(CUcontext context, uint32_t stream);
