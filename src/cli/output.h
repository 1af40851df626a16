// Where a command's results go: to -o, or else to standard output. Under `run` the program keeps
// that, and the report goes to standard error.
#pragma once

#include "cli/options.h"
#include "report/report.h"
#include "run/result.h"

#include <stdio.h>

// Refuses, before any work is done, an -o that cannot be written or is one of the inputs, and a
// baseline that cannot be read.
bool output_check(Arena *arena, const Options *options, Error *error);
bool output_text(const Options *options, const char *text, Error *error);
bool output_print(FILE *stream, const char *text, Error *error); // whatever -o says
bool output_has_colour(const Options *options);

// Filters the findings and writes the report. Fails with the analysis's own error if it is
// incomplete, with EXIT_GATE if --fail-on trips, or because a gate or a new baseline would rest on
// what was not analysed.
bool output_analysis(Arena *arena, const Options *options, const Analysis *analysis, Error *error);
// The same for a report. `failure` is the error to end with, or null.
bool output_report(Arena *arena, const Options *options, Report *report, const Error *failure,
                   Error *error);
