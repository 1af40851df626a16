// What the findings mean for the program: how far each kernel could go, what each repair saves in
// the repeating step, and what all the warnings save when they are repaired together.
#pragma once

#include "model/floor.h"
#include "profile/profile.h"
#include "profile/steps.h"
#include "rules/finding.h"

// Times are sums over the group's launches.
typedef struct GroupOutlook {
    Floor floor;                // of 0 us if the kernel has no counts
    double repaired_us;         // with all warnings repaired; never below the floor
    double shares[PHASE_COUNT]; // of its time
} GroupOutlook;

// A process's timeline. With no loop, its step is its kernels' time, and all else is set-up.
typedef struct ProcessTimes {
    double total_us, phases_us[PHASE_COUNT];
} ProcessTimes;

typedef struct ProcessOutlook {
    Steps steps;
    double *loops_us; // for each of its loops
    ProcessTimes now, repaired;
} ProcessOutlook;

typedef struct FindingOutlook {
    double step_saving_us;
    double program_share; // its saving, over the time of all processes
    bool outside_step;
} FindingOutlook;

typedef struct Outlook {
    GroupOutlook **groups;     // by kernel, and then by group
    ProcessOutlook *processes; // by log
    FindingOutlook *findings;  // in their order
} Outlook;

// The findings are those of this profile, with their final levels.
Outlook outlook_of(Arena *arena, const Device *device, const Profile *profile,
                   const Findings *findings);
