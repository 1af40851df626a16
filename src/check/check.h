// Analyses kernels that have no host program: each is launched as the user states, or else as its
// code suggests, on made-up data and a sample of its blocks.
#pragma once

#include "check/statement.h"
#include "run/result.h"

typedef struct CheckRequest {
    Strings files;
    const char *project; // a compilation database; with it, `files` picks among its entries
    Strings flags;       // for the compiler
    Strings devices;     // names or files
    Strings kernels;     // patterns; none for all
    Statement statement; // for every kernel, over its own comments
    bool cold_caches;
    unsigned jobs;     // 0 for every core
    double time_limit; // seconds; 0 for none
} CheckRequest;

// Fails if there is nothing to report. A file or a kernel that fails beside others is one of the
// profile's problems, and makes the analysis incomplete.
bool check_analyse(Arena *arena, const CheckRequest *request, Analysis *analysis, Error *error);
