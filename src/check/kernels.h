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

    const Device *device;
    Profile *profile;
    Map checked;
} Checker;

void checker_add_unit(Checker *checker, const Unit *unit);
// False, with the analysis cut short, after an interrupt or past the deadline.
bool checker_goes_on(Checker *checker);
