// The host's side of the trace: CUPTI calls back before and after each of the program's calls to
// the driver, and those that matter are recorded, or passed to the parts that capture launches.
#pragma once

#include "gpu/loaded/tracer.h"

CUptiResult calls_start(void);
