// What changed between two reports of one program.
#pragma once

#include "report/report.h"

typedef struct DiffFigure {
    const char *name; // a counter, or "launches", "registers", ...
    double before, after;
    const char *origin; // "sampled" or "estimated"; null if it is exact
} DiffFigure;

typedef struct DiffKernel {
    const char *symbol, *name;
    double before_us, after_us; // 0 where it did not run
    double change_percent;      // 0 unless it ran in both
    bool over_limit;
    const char *bound_before, *bound_after;
    ARRAY(DiffFigure) changes; // the largest first
} DiffKernel;

typedef struct Diff {
    const char *device;
    bool measured;
    bool steady;               // the times are the reports' steady_us
    double limit_percent;      // negative for none
    DiffKernel program;        // the whole program, as if it were one kernel
    DiffKernel *step;          // one step likewise, if each report has just one loop; never gated
    ARRAY(DiffKernel) kernels; // most time lost first
    size_t over_limit;         // kernels that slowed by more than the limit
    ReportFindings new_findings, gone_findings;
    Strings doubts; // why the two may not be comparable
} Diff;

Diff diff_reports(Arena *arena, const Report *before, const Report *after, double limit_percent);
