// Checks a launch as NVIDIA's driver would, and makes work of it. launch_run.h runs that.
#pragma once

#include "standin/core/work.h"

// `launch` has all but its parameters. `arguments` points to the value of each; the work's copy of
// them lasts until the next call. A launch that is refused for its shape is noted in the report.
Status standin_describe_launch(const LaunchWork *launch, void *const *arguments, uint32_t site,
                               Work *work);
// Has the report say that a launch did not run, unless it says so of one already. Many programs
// never look at the code, whose name this is given.
void standin_note_refused_launch(uint32_t site, const char *code);
