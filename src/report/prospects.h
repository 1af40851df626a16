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

// The times on one device with the report's warnings repaired.
typedef struct JointGain {
    size_t warnings;
    double step_us, repaired_step_us; // with no host program, of the kernels
    double repaired_program_us;       // 0 with none
} JointGain;

// If some warnings are hidden, it is what those that remain are sure to gain.
JointGain prospects_joint_gain(Arena *arena, const Report *report, const ReportDevice *entry);
