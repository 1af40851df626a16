// The last step of `run`, `check` and `report`: filters a report, writes it, and applies the gate.
// Every report leaves through here, so that filters and exit codes are the same for all.
#pragma once

#include "cli/options.h"
#include "report/report.h"
#include "run/result.h"

// Fails with `failure`, the error to end with, unless that is null; and else as gate_pass does.
bool publish_report(Arena *arena, const Options *options, Report *report, const Error *failure,
                    Error *error);
// Makes the report of an analysis, and publishes it. If the analysis failed, so does this.
bool publish_analysis(Arena *arena, const Options *options, const Analysis *analysis, Error *error);
