// What a repair gains, by the time model: the estimates for a run with it and for one without.
#pragma once

#include "device/device.h"
#include "profile/profile.h"
#include "rules/finding.h"

// The time of what a repair touches: a kernel's launches, or the calls that a finding in host code
// is about.
typedef struct FixGain {
    double before_us, after_us;
} FixGain;

static inline double fix_speedup(FixGain gain)
{
    return gain.after_us > 0 ? gain.before_us / gain.after_us : 1;
}

// Whether each kernel's time has changed only through its own code: it was launched as before, and
// the others left it the same data in L2.
bool gain_is_separable(const Profile *old, const Profile *now);

// The gain from repairing a finding of the run `old`, which gave the run `now`. Fails if that made
// another kernel slower.
bool gain_estimate(const Device *device, const Profile *old, const Profile *now,
                   const Finding *finding, FixGain *gain, Error *error);
