// The ranks of parallel jobs in a report. The processes of a job run side by side, so the job takes
// as long as its slowest rank, and all else in a report is taken to run one after another.
#pragma once

#include "report/report.h"

// Adds some ranks to the job of their name, where the processes of one rank add up. With no name
// they join the first job of their device and size that has none of them, so a command that runs
// two jobs has two, and reports saved rank by rank merge into one.
void ranks_add(Arena *arena, Report *report, const ReportJob *part);
// The time that a device's program saves because its ranks run side by side.
double ranks_overlap_us(const Report *report, const char *device);
// The same, with every warning repaired.
double ranks_repaired_overlap_us(const Report *report, const char *device);
// Works out each job's slowest rank, imbalance and summary.
void ranks_settle(Arena *arena, Report *report);
// The summary of the uneven job that loses most time; null if all are even.
const char *ranks_remark(const Report *report);
// Whether a job has several ranks, and is of the first device.
bool ranks_are_shown(const Report *report, const ReportJob *job);
ReportRanks ranks_by_time(Arena *arena, const ReportJob *job); // the slowest first
