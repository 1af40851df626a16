// The verdict on a report, for CI: --baseline, --write-baseline and --fail-on.
#pragma once

#include "cli/options.h"
#include "report/report.h"

// Hides the findings that the baseline knows. With --write-baseline, that is first made of them
// all.
bool gate_apply_baseline(Arena *arena, const Options *options, Report *report, Error *error);
// Fails with EXIT_GATE if --fail-on trips, and with EXIT_CANNOT if the gate, or a new baseline,
// would rest on what was not analysed.
bool gate_pass(Arena *arena, const Options *options, const Report *report, Error *error);
