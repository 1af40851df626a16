// The two forms of a report that have one line for each finding.
#pragma once

#include "report/wording.h"

// As compilers print them, which editors parse.
void render_lines(Text *text, const Report *report, const RenderStyle *style);
// As GitHub's workflow commands, which become annotations on a pull request.
void render_github(Text *text, const Report *report, const RenderStyle *style);
