// Puts each launch with those most like it: in a family by its shape, and then in the group whose
// mean is nearest.
#include "analysis/groups.h"

#include "support/bits.h"

#include <math.h>

enum { MOST_FAMILIES = 32, MOST_MANNERS = 6, MOST_GROUPS = 2 * MOST_FAMILIES };

// How far a launch may be from a group's mean, as a share of the smaller of the two.
static const double LIKE_ACCESSES = 0.2, LIKE_INSTRUCTIONS = 0.5;

static GroupRecord *add_group(Arena *arena, KernelRecord *kernel, const ProfileGroup *shape)
{
    size_t sites = kernel->sites.all.count;
    GroupRecord *group = ARENA_NEW(arena, GroupRecord);
    *group = (GroupRecord){
        .group = *shape,
        .executed = ARENA_ARRAY(arena, ExecCount, kernel->listing->instructions.count),
        .sites = ARENA_ARRAY(arena, SiteRecord, sites),
        .sums = ARENA_ARRAY(arena, Counters, sites),
        .buffers = ARENA_ARRAY(arena, int32_t, sites),
    };
    group->group.launched_at.file = arena_string(arena, shape->launched_at.file);
    for (size_t i = 0; i < sites; i++)
        group->buffers[i] = PROFILE_NONE;
    return *ARRAY_PUSH(arena, &kernel->groups, group);
}

static double shapes_apart(const ProfileGroup *a, const ProfileGroup *b)
{
    double grids = (double)dim3_volume(a->grid) / (double)dim3_volume(b->grid);
    double blocks = (double)dim3_volume(a->workload.block) / (double)dim3_volume(b->workload.block);
    return fabs(log2(grids)) + 4 * fabs(log2(blocks));
}

Family *groups_find_family(Arena *arena, KernelRecord *kernel, const ProfileGroup *shape)
{
    ARRAY_EACH (family, &kernel->families)
        if (profile_groups_alike(&family->first->group, shape))
            return family;
    if (kernel->families.count < MOST_FAMILIES) {
        GroupRecord *first = add_group(arena, kernel, shape);
        return ARRAY_PUSH(arena, &kernel->families, (Family){first, first, 1});
    }
    Family *nearest = kernel->families.items;
    ARRAY_EACH (family, &kernel->families)
        if (shapes_apart(&family->first->group, shape) <
            shapes_apart(&nearest->first->group, shape))
            nearest = family;
    return nearest;
}

// The distance between two lists of counts, which are added a pair at a time.
typedef struct Gap {
    double seen, expected, apart;
} Gap;

static void gap_add(Gap *gap, double seen, double expected)
{
    gap->seen += seen;
    gap->expected += expected;
    gap->apart += fabs(seen - expected);
}

static double gap_share(const Gap *gap)
{
    return gap->apart / MAX(MIN(gap->seen, gap->expected), 1);
}

// One number for the cost of accesses in any space: their sectors, wavefronts and passes.
static double turns_of(const Counters *counters)
{
    return counters->global_load_sectors + counters->global_store_sectors +
           counters->global_atom_sectors + counters->global_red_sectors + counters->atomic_queue +
           counters->local_load_sectors + counters->local_store_sectors +
           counters->texture_sectors + counters->shared_wavefronts + counters->constant_passes;
}

// What the site would have taken, had each of its runs been like the group's.
static double expected_turns(const KernelRecord *kernel, const GroupRecord *group, size_t site)
{
    const SiteRecord *seen = &kernel->seen[site];
    uint64_t runs = group->executed[kernel->sites.all.items[site].index].enabled_warps;
    return runs ? turns_of(&group->sums[site]) * (double)seen->latest_runs / (double)runs
                : turns_of(&seen->latest);
}

// More than 1 if the launch's accesses are unlike the group's.
static double accesses_apart(const KernelRecord *kernel, const GroupRecord *group)
{
    Gap gap = {0};
    for (size_t site = 1; site < kernel->sites.all.count; site++)
        if (turns_of(&kernel->seen[site].latest) > 0) // a sample may have missed it
            gap_add(&gap, turns_of(&kernel->seen[site].latest),
                    expected_turns(kernel, group, site));
    return gap_share(&gap) / LIKE_ACCESSES;
}

// More than 1 if the instructions that it ran, for each block, are unlike the group's.
static double instructions_apart(const KernelRecord *kernel, const GroupRecord *group,
                                 const ExecCount *executed, double blocks)
{
    Gap gap = {0};
    double scale = blocks / group->group.workload.blocks;
    for (size_t i = 0; i < kernel->listing->instructions.count; i++)
        gap_add(&gap, (double)executed[i].warps, (double)group->executed[i].warps * scale);
    return gap_share(&gap) / LIKE_INSTRUCTIONS;
}

bool groups_accesses_differ(const KernelRecord *kernel, const GroupRecord *group)
{
    return accesses_apart(kernel, group) > 1;
}

// The new group inherits what is known of each site at which this launch is like the last.
static GroupRecord *add_manner(Arena *arena, KernelRecord *kernel, Family *family,
                               const ProfileGroup *shape, bool is_counted)
{
    GroupRecord *group = add_group(arena, kernel, shape), *last = family->latest;
    group->group.manner = family->manners++;
    group->next_manner = family->first->next_manner;
    family->first->next_manner = group;
    for (size_t site = 1; site < kernel->sites.all.count; site++) {
        Gap gap = {0};
        gap_add(&gap, turns_of(&kernel->seen[site].latest), expected_turns(kernel, last, site));
        if (!is_counted || gap_share(&gap) <= LIKE_ACCESSES)
            group->sites[site] = last->sites[site];
        group->sites[site].samples = (WarpSamples){0};
    }
    return group;
}

GroupRecord *groups_choose(Arena *arena, KernelRecord *kernel, Family *family,
                           const ProfileGroup *shape, const ExecCount *executed, bool is_counted)
{
    if (!family->first->runs)
        return family->first;
    double blocks = (double)dim3_volume(shape->grid), least = INFINITY;
    GroupRecord *nearest = family->latest;
    for (GroupRecord *group = family->first; group; group = group->next_manner) {
        double apart = fmax(is_counted ? accesses_apart(kernel, group) : 0,
                            instructions_apart(kernel, group, executed, blocks));
        if (apart < least) {
            least = apart;
            nearest = group;
        }
    }
    // Each family that may yet come needs room for its first group.
    size_t reserved = MOST_FAMILIES - kernel->families.count;
    if (least > 1 && family->manners < MOST_MANNERS &&
        kernel->groups.count + reserved < MOST_GROUPS)
        nearest = add_manner(arena, kernel, family, shape, is_counted);
    return family->latest = nearest;
}
