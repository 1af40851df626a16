// Checks the kernels of built units on one device, and gathers them in a profile.
#pragma once

#include "check/check.h"
#include "check/unit.h"
#include "process/progress.h"
#include "profile/profile.h"
#include "support/map.h"

// What was assumed of a kernel's launch, and so is no ground for a warning.
typedef struct Assumed {
    bool grid, block;
} Assumed;

typedef struct Checker {
    Arena *arena;
    const CheckRequest *request;
    Analysis *analysis;
    double deadline; // by process_clock; 0 for none
    Progress progress;
    Strings kernel_names, argument_names; // all that were seen, for suggestions
    size_t library_kernels;               // that were passed over
    Map assumed;                          // by symbol

    // For the device being checked.
    const Device *device;
    Profile *profile;
    Map checked; // kernels, by symbol and place, so that one in a header is checked once
} Checker;

void checker_add_unit(Checker *checker, const CheckUnit *unit);
// False, with the analysis cut short, after an interrupt or past the deadline.
bool checker_goes_on(Checker *checker);
