// What a rule is. Each rule is one file, kernel/NAME.c or program/NAME.c, which holds its
// detection, its price and its words, and ends by defining `const Rule rule_NAME`. rule_list.def
// names them all, and docs/rules/NAME.md is the page that `warplint explain` shows.
#pragma once

#include "rules/finding.h"

struct Device;
struct Sketch;
struct Profile;
struct Review;

// The heading under which a rule is listed.
typedef enum RuleGroup { GROUP_MEMORY, GROUP_CONTROL, GROUP_LAUNCH, GROUP_PROGRAM } RuleGroup;

// How much a kernel rule must gain to be reported at all.
typedef enum Threshold {
    THRESHOLD_PLAIN,       // nothing: the code is a slip, which nobody means to write
    THRESHOLD_COUNTED,     // anything: the counters show waste
    THRESHOLD_ADVICE,      // a restructuring: it needs a clear gain, of more than a launch costs
    THRESHOLD_ALTERNATIVE, // as advice, but later rules are priced without its repair
} Threshold;

// One program's findings on each of several devices.
typedef struct FindingsByDevice {
    const struct Device *const *devices;
    Findings *const *findings;
    size_t count;
} FindingsByDevice;

typedef struct Rule {
    const char *name;    // as users write it: the file's name, with hyphens
    const char *summary; // what it finds, in a few words
    RuleGroup group;
    uint32_t place; // in its group's listing, from 1; leave it out to come last

    // A rule has exactly one of these four. Their callers fill in Finding.rule.
    // Looks at a group of launches (kernel/shared/sketch.h). Returns whether it found its cause.
    bool (*in_kernel)(struct Sketch *sketch);
    // Looks at one process's copies, launches and waits (program/shared/review.h).
    void (*in_log)(struct Review *review);
    // Looks at a whole profile, and gives its findings.
    Findings (*in_profile)(Arena *arena, const struct Device *device,
                           const struct Profile *profile);
    // Compares the other rules' findings, and gives its own for the device with that number.
    Findings (*across_devices)(Arena *arena, const FindingsByDevice *all, size_t number);

    // For a kernel rule:
    Threshold threshold;
    // The finding is about the launch's block or grid, so it says little where `warplint check`
    // made that up.
    bool judges_block, judges_grid;

    // For a program rule: it needs to know what each launch read and wrote, which a run on a real
    // GPU does not record. The report of such a run names these rules.
    bool follows_data;
} Rule;
