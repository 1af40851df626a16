// The source lines that take most of the kernels' time in the step.
#pragma once

#include "report/report.h"

typedef struct HotLine {
    Location at;
    double share;
    const char *source; // without its indentation; null if the report does not have it
} HotLine;

typedef ARRAY(HotLine) HotLines;

// The hottest first: a few, or with `all` a screenful.
HotLines hot_lines_of(Arena *arena, const Report *report, bool all);
