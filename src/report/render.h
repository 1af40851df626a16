// Prints a report in any of its forms. A form is one file, a Format and a row in render.c.
#pragma once

#include "report/format.h"
#include "report/wording.h"

const char *render_report(Arena *arena, const Report *report, Format format,
                          const RenderStyle *style);
