// What every form of a report says about the step, and about the gain of all repairs together.
#pragma once

#include "report/report.h"

// ", 62% of the step", to follow a finding's gain. Empty if it has no share.
const char *prospect_share(Arena *arena, const ReportDevice *entry, const ReportGain *gain);
// Why a kernel's saving reaches the step only in part, to follow that share. Empty if it all does.
const char *prospect_shortfall(const Report *report, const ReportFinding *finding,
                               const ReportGain *gain);
// What stands over the findings that save nothing in the step.
const char *prospect_outside_heading(const Report *report);
// How long the step takes, and how long all else does. Null if there is no loop.
const char *prospect_step_sentence(Arena *arena, const Report *report);
// The gain with every warning repaired, a sentence for each device that has one.
Strings prospect_gain_sentences(Arena *arena, const Report *report);
// Both of those, for the forms that only annotate findings. Empty if there is no warning.
Strings prospect_summary(Arena *arena, const Report *report);
