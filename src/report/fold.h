// One flaw that several instances of a kernel share is one finding.
#pragma once

#include "report/report.h"

// Joins the findings of one rule that gain about as much, in instances of one template: those on
// one line, and those in the lambdas of one function. Their times and fingerprints add up.
void report_fold(Arena *arena, Report *report);
// Runs may have folded differently. This joins each folded finding with those of its kernels.
void report_fold_merged(Arena *arena, Report *report);
