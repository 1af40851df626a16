// Adds each launch to the sums of its group, so that memory does not grow with the launches.
#pragma once

#include "analysis/records.h"

// Notes the first launch's arguments, and which of them stay the same in later ones.
void fold_arguments(Session *session, KernelRecord *kernel, const void *parameters);
// Gives the group the counters in `kernel->seen`, as its latest.
void fold_sites(const KernelRecord *kernel, GroupRecord *group);
// Gives the group the samples in `kernel->seen`, for each site at which it has none.
void fold_samples(Arena *arena, const KernelRecord *kernel, GroupRecord *group);
// Adds a launch that has run, with the session's observations, and returns its estimate. `added` is
// the launch as an empty group of its own, which this fills in. `executed` is for its whole grid.
// Each run of a site costs what it did at the group's last fold_sites.
Estimate fold_launch(Session *session, KernelRecord *kernel, GroupRecord *group,
                     const SessionLaunch *launch, ProfileGroup *added, const ExecCount *executed,
                     const Recording *recording);
// Adds `times` a site's counters in the launch that was last folded, with the loads made again.
void fold_site_counters(Counters *total, const SiteRecord *site, double times);
// Adds `times` a launch's counts, by listing index.
void fold_executed(ExecCount *totals, const ExecCount *executed, size_t count, double times);
// The blocks in the grid for each that runs: 1, unless the launch names a sample.
double fold_grid_scale(const ExecLaunch *launch);
