// A report's part of an Outlook: its loops and phases, each kernel's floor, and the times with
// every warning repaired. prospect_words.h says them.
#pragma once

#include "report/report.h"
#include "rules/outlook/outlook.h"

// ---- Building

void prospects_of_timing(ReportTiming *timing, const ProfileKernel *kernel,
                         const GroupOutlook *groups);
void prospects_of_kernel(ReportKernel *to, const ProfileKernel *kernel, const GroupOutlook *groups);
void prospects_add_process(Arena *arena, ReportDevice *entry, const ProcessOutlook *process);

// ---- Merging

// Takes them out of both reports unless both have them, as one that an older release saved has not.
void prospects_align(Report *first, Report *second);
void prospects_add_timing(ReportTiming *sum, const ReportTiming *part);
void prospects_add_device(Arena *arena, ReportDevice *sum, const ReportDevice *part);

// ---- Questions

// What a kernel takes in the step; all its time if the report does not know.
double prospects_step_us(const ReportKernel *kernel);
double prospects_step_kernels_us(const Report *report); // that, for all kernels
// Null unless the step is that of just one loop.
const ReportLoop *prospects_only_loop(const ReportDevice *entry);
