// Hiding findings: by rule, and by a baseline of known ones. The report counts what is hidden.
#pragma once

#include "report/report.h"

// Whether a rule is in `select` and not in `ignore`. An empty `select` stands for every rule.
bool filter_allows(const Strings *select, const Strings *ignore, const char *rule);
void filter_rules(Report *report, const Strings *select, const Strings *ignore);

typedef struct BaselineEntry {
    const char *rule, *kernel_name, *file, *source; // for whoever reads the file
    Level level;
    Strings fingerprints;
} BaselineEntry;

// Its keys are a subset of the JSON report's, so any saved report serves as a baseline.
typedef struct Baseline {
    ARRAY(BaselineEntry) findings;
} Baseline;

bool filter_load_baseline(Arena *arena, const char *path, Baseline *baseline, Error *error);
bool filter_save_baseline(const char *path, const Baseline *baseline, Error *error);
Baseline filter_baseline_of(Arena *arena, const Report *report);
// Hides a finding if the baseline has each of its lines, at its level or a higher one.
void filter_baseline(Arena *arena, Report *report, const Baseline *baseline);
