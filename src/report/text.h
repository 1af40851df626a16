// The report for a terminal: a table of kernels, findings in compiler style, and a tally.
#pragma once

#include "report/wording.h"

void render_text(Text *text, const Report *report, const RenderStyle *style);
