// Prints what changed between two reports, as text or as JSON.
#pragma once

#include "report/diff.h"
#include "report/wording.h"

void diff_render_text(Text *text, const Diff *diff, const RenderStyle *style);
void diff_render_json(Text *text, const Diff *diff);
