// Makes a report from what an analysis found: begin it, add each device's results, and then call
// report_finish (quote.h).
#pragma once

#include "report/report.h"

Report *report_begin(Arena *arena, const char *subject);
// The findings are as rules_apply gave them for this device and profile.
void report_add_device(Arena *arena, Report *report, const Device *device, const Profile *profile,
                       const Findings *findings);
// Makes the report incomplete, for this reason.
void report_add_problem(Arena *arena, Report *report, const char *problem);
