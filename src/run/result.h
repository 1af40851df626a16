// The result of `run`, `run --gpu` and `check`: a profile and its findings for each device. A
// zeroed Analysis is empty. Build one with analysis_add for each device, then analysis_finish.
#pragma once

#include "device/device.h"
#include "rules/finding.h"

struct Profile;

typedef struct DeviceAnalysis {
    const Device *device;
    const struct Profile *profile;
    Findings findings; // most time saved first, notes included
} DeviceAnalysis;

typedef struct Analysis {
    const char *subject; // what was analysed, for a title: "solver.cu", "make"
    ARRAY(DeviceAnalysis) devices;
    // Whether only a part was analysed, and the first reason why. The reason's code is the exit
    // code: EXIT_DONE when the user chose to stop early.
    bool incomplete;
    Error reason;
    bool is_skimmed;        // --skim left some of the work out
    Strings remarks;        // anything else the reader must know: what was assumed, what is missing
    Strings gaps;           // those of the remarks that name work which was not analysed
    const char *early_file; // the source that marks_parse_ahead chose, or null
    const SourceUnit *early_unit; // its parse; null if that failed
} Analysis;

// Names the kernels of a profile that was recorded for the device, and applies the rules to it.
DeviceAnalysis *analysis_add(Arena *arena, Analysis *analysis, const Device *device,
                             struct Profile *profile);
// Marks the analysis incomplete. An earlier reason is kept, unless that was no failure.
void analysis_cut_short(Analysis *analysis, const Error *reason);
// Adds a remark, unless it has been made already.
void analysis_remark(Arena *arena, Analysis *analysis, const char *remark);
// Adds a remark about work that the program asked for and that was not analysed, such as a refused
// launch. The run has not failed, but no gate passes it.
void analysis_gap(Arena *arena, Analysis *analysis, const char *gap);
// Compares the devices, and gives findings their exact ranges if libclang is there. `sources` and
// nvcc's `flags` say how the code was built; with no sources, the findings' own files are parsed.
void analysis_finish(Arena *arena, Analysis *analysis, const Strings *sources,
                     const Strings *flags);
