// Sorts a kernel's launches into a bounded number of families and groups (records.h). A few costly
// launches are thus not lost in the mean of many cheap ones, and have samples of their own. Past
// the limits on their number, a launch goes to the family or the group most like it.
#pragma once

#include "analysis/records.h"

// `shape` is the launch as a group of its own, with nothing counted yet.
Family *groups_find_family(Arena *arena, KernelRecord *kernel, const ProfileGroup *shape);

// Whether the accesses in `kernel->seen` cost much more or less than the group's do.
bool groups_accesses_differ(const KernelRecord *kernel, const GroupRecord *group);
// The group for a launch that has run. It is judged by `executed`, and by `kernel->seen` too if its
// accesses were counted.
GroupRecord *groups_choose(Arena *arena, KernelRecord *kernel, Family *family,
                           const ProfileGroup *shape, const ExecCount *executed, bool is_counted);
