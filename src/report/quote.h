// The last step in making a report, and the only one that reads the user's files.
#pragma once

#include "report/report.h"

// Quotes the sources, and applies their ignore comments. `inputs` are files in which an unused
// comment is reported even if none of its lines ran; null to report none at all.
void report_finish(Arena *arena, Report *report, const Strings *inputs);
// Whether an ignore comment would keep a finding out of a report.
bool report_is_ignored(const Finding *finding);
