// Sorts a kernel's launches into a bounded number of families and groups (records.h). A few costly
// launches are thus not lost in the mean of many cheap ones, and have samples of their own. Past
// the limits on their number, a launch goes to the family or the group most like it.
#pragma once

#include "analysis/records.h"

// A group with the launch's shape and line, and nothing counted yet.
ProfileGroup groups_of_one(const KernelRecord *kernel, const SessionLaunch *launch);
Family *groups_find_family(Arena *arena, KernelRecord *kernel, const SessionLaunch *launch);

// Whether the accesses in `kernel->seen` cost much more or less than the group's do.
bool groups_accesses_differ(const KernelRecord *kernel, const GroupRecord *group);
// The group for a launch that has run. It is judged by `executed`, and by `kernel->seen` too if its
// accesses were counted.
GroupRecord *groups_choose(Arena *arena, KernelRecord *kernel, Family *family,
                           const SessionLaunch *launch, const ExecCount *executed, bool is_counted);
