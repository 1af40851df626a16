// Compares what two runs printed. Many programs check their results and say so, but exit with 0
// either way, so `PASSED` must not turn into `FAILED`. Only words are compared: numbers, file names
// and lines about time differ between runs that are both right.
#pragma once

#include "process/child.h"
#include "run/program.h"

// Fails, quoting the first line that differs, with the secrets of `program`'s command line hidden.
bool printed_compare(const Program *program, const ProcessResult *expected,
                     const ProcessResult *actual, Error *error);
