// Look-ups and totals in a profile, and the merging of two profiles.
#include "profile/profile.h"

#include "support/bits.h"
#include "support/text.h"

PtxModule *profile_parse_module(Arena *arena, const ProfileModule *module, Error *error)
{
    PtxModule *parsed = ptx_module_create(arena);
    ARRAY_EACH (source, &module->sources)
        if (!ptx_module_add(parsed, *source, strlen(*source), error))
            return NULL;
    return parsed;
}

static int compare_sites(const void *a, const void *b)
{
    uint32_t left = ((const ProfileSite *)a)->index, right = ((const ProfileSite *)b)->index;
    return (left > right) - (left < right);
}

const ProfileSite *profile_site(const ProfileGroup *group, uint32_t index)
{
    ProfileSite key;
    key.index = index;
    return group->sites.count
               ? bsearch(&key, group->sites.items, group->sites.count, sizeof key, compare_sites)
               : NULL;
}

static ProfileObservation *find_observation(const ProfileObservations *observations,
                                            const char *name)
{
    ARRAY_EACH (observation, observations)
        if (text_equal(observation->name, name))
            return observation;
    return NULL;
}

double profile_observation(const ProfileSite *site, const char *name)
{
    const ProfileObservation *observation = find_observation(&site->observations, name);
    return observation ? observation->value : 0;
}

void profile_add_observation(Arena *arena, ProfileObservations *into, const char *name,
                             double value)
{
    ProfileObservation *observation = find_observation(into, name);
    if (observation)
        observation->value += value;
    else
        ARRAY_PUSH(arena, into, (ProfileObservation){arena_string(arena, name), value});
}

void profile_add_observations(Arena *arena, ProfileObservations *into,
                              const ProfileObservations *from, double times)
{
    ARRAY_EACH (observation, from)
        profile_add_observation(arena, into, observation->name, observation->value * times);
}

double profile_group_us(const ProfileGroup *group)
{
    return group->measured_us > 0 ? group->measured_us : group->estimated_us;
}

ProfileTotals profile_totals(const ProfileKernel *kernel)
{
    ProfileTotals totals = {0};
    ARRAY_EACH (group, &kernel->groups) {
        totals.launches += (uint64_t)group->workload.launches;
        totals.estimated_us += group->estimated_us;
        totals.measured_us += group->measured_us;
        totals.sampled |= group->sampled;
        cost_add(&totals.cost, &group->workload.cost, 1);
        if (!totals.costliest || profile_group_us(group) > profile_group_us(totals.costliest))
            totals.costliest = group;
    }
    return totals;
}

double profile_kernels_us(const Profile *profile)
{
    double us = 0;
    ARRAY_EACH (kernel, &profile->kernels)
        ARRAY_EACH (group, &kernel->groups)
            us += profile_group_us(group);
    return us;
}

static int size_class(Dim3 grid)
{
    return __builtin_clzll(dim3_volume(grid) | 1);
}

bool profile_groups_alike(const ProfileGroup *a, const ProfileGroup *b)
{
    Dim3 left = a->workload.block, right = b->workload.block;
    return a->manner == b->manner && left.x == right.x && left.y == right.y && left.z == right.z &&
           a->workload.dynamic_shared_bytes == b->workload.dynamic_shared_bytes &&
           size_class(a->grid) == size_class(b->grid) &&
           a->launched_at.line == b->launched_at.line &&
           text_equal(a->launched_at.file, b->launched_at.file);
}

void profile_add_launches(ProfileGroup *into, const ProfileGroup *from)
{
    double estimated_us = into->estimated_us + from->estimated_us;
    double weight = estimated_us > 0 ? from->estimated_us / estimated_us : 1;
    Imbalance *mean = &into->workload.imbalance;
    const Imbalance *added = &from->workload.imbalance;
    mean->in_block += weight * (added->in_block - mean->in_block);
    mean->at_barrier += weight * (added->at_barrier - mean->at_barrier);
    mean->by_exit += weight * (added->by_exit - mean->by_exit);
    mean->longest += weight * (added->longest - mean->longest);
    mean->heaviest += weight * (added->heaviest - mean->heaviest);
    mean->by_trips += weight * (added->by_trips - mean->by_trips);
    mean->spread += weight * (added->spread - mean->spread);
    mean->after_longest += weight * (added->after_longest - mean->after_longest);
    into->workload.joint_trips +=
        weight * (from->workload.joint_trips - into->workload.joint_trips);
    Crossings *crossings = &into->workload.crossings;
    const Crossings *more = &from->workload.crossings;
    double share = from->workload.blocks / MAX(into->workload.blocks + from->workload.blocks, 1);
    crossings->device_fences += share * (more->device_fences - crossings->device_fences);
    crossings->system_fences += share * (more->system_fences - crossings->system_fences);
    crossings->waits += share * (more->waits - crossings->waits);
    crossings->turns += share * (more->turns - crossings->turns);
    into->workload.launches += from->workload.launches;
    into->workload.blocks += from->workload.blocks;
    into->workload.cold_launches += from->workload.cold_launches;
    into->workload.cold_code += from->workload.cold_code;
    into->estimated_us = estimated_us;
    into->measured_us += from->measured_us;
    into->sampled |= from->sampled;
}

double profile_long_warp_share(const ProfileSite *site)
{
    double runs = profile_observation(site, PROFILE_LONG_WARP_RUNS);
    return runs > 0 ? MIN(runs / (double)site->executed.warps, 1) : 0;
}

void profile_sum_long_warp(ProfileGroup *group)
{
    LongWarp *sum = &group->workload.long_warp;
    *sum = (LongWarp){0};
    ARRAY_EACH (site, &group->sites) {
        double share = profile_long_warp_share(site);
        if (share > 0) {
            cost_add(&sum->cost, &site->cost, share);
            sum->lead = imbalance_lead(&group->workload.imbalance);
        }
    }
}

static void merge_sites(Arena *arena, ProfileGroup *into, const ProfileGroup *from)
{
    ProfileGroup before = *into;
    into->sites.items = NULL;
    into->sites.count = into->sites.capacity = 0;
    ARRAY_EACH (site, &before.sites) {
        ProfileSite *sum = ARRAY_PUSH(arena, &into->sites, *site);
        const ProfileSite *other = profile_site(from, site->index);
        if (other) {
            exec_count_add(&sum->executed, &other->executed);
            cost_add(&sum->cost, &other->cost, 1);
            profile_add_observations(arena, &sum->observations, &other->observations, 1);
        }
    }
    ARRAY_EACH (site, &from->sites)
        if (!profile_site(&before, site->index))
            ARRAY_PUSH(arena, &into->sites, *site)->buffer = PROFILE_NONE;
    ARRAY_SORT(&into->sites, compare_sites);
}

// A change stays only if both runs tried it: a constant of one run may differ in the other.
static void merge_variants(ProfileGroup *into, const ProfileGroup *from)
{
    size_t kept = 0;
    ARRAY_EACH (variant, &into->variants)
        ARRAY_EACH (other, &from->variants)
            if (variant->change.kind == other->change.kind &&
                variant->change.parameter == other->change.parameter &&
                variant->change.value == other->change.value) {
                cost_add(&variant->cost, &other->cost, 1);
                into->variants.items[kept++] = *variant;
                break;
            }
    into->variants.count = kept;
}

static void merge_group(Arena *arena, ProfileKernel *kernel, const ProfileGroup *from)
{
    ARRAY_EACH (group, &kernel->groups)
        if (profile_groups_alike(group, from)) {
            profile_add_launches(group, from);
            cost_add(&group->workload.cost, &from->workload.cost, 1);
            merge_sites(arena, group, from);
            profile_sum_long_warp(group);
            merge_variants(group, from);
            return;
        }
    ARRAY_PUSH(arena, &kernel->groups, *from);
}

static void merge_kernel(Arena *arena, Profile *profile, const ProfileKernel *from)
{
    ARRAY_EACH (kernel, &profile->kernels) {
        if (kernel->module != from->module || !text_equal(kernel->symbol, from->symbol))
            continue;
        for (size_t i = 0; i < MIN(kernel->arguments.count, from->arguments.count); i++) {
            const ProfileArgument *other = &from->arguments.items[i];
            kernel->arguments.items[i].constant &=
                other->constant && other->bits == kernel->arguments.items[i].bits;
        }
        kernel->doubt = kernel->doubt && !from->went_astray ? kernel->doubt : from->doubt;
        kernel->went_astray |= from->went_astray;
        ARRAY_EACH (group, &from->groups)
            merge_group(arena, kernel, group);
        return;
    }
    ARRAY_PUSH(arena, &profile->kernels, *from);
}

static int32_t merge_module(Arena *arena, Profile *profile, const ProfileModule *from)
{
    ARRAY_EACH (module, &profile->modules) {
        bool same = module->sources.count == from->sources.count;
        for (size_t i = 0; same && i < from->sources.count; i++)
            same = text_equal(module->sources.items[i], from->sources.items[i]);
        if (same)
            return (int32_t)(module - profile->modules.items);
    }
    ARRAY_PUSH(arena, &profile->modules, *from);
    return (int32_t)profile->modules.count - 1;
}

void profile_merge(Arena *arena, Profile *into, const Profile *from)
{
    if (!into->device)
        into->device = from->device;
    into->cold_caches |= from->cold_caches;
    into->other_launches += from->other_launches;
    int32_t *modules = ARENA_ARRAY(arena, int32_t, from->modules.count);
    for (size_t i = 0; i < from->modules.count; i++)
        modules[i] = merge_module(arena, into, &from->modules.items[i]);
    ARRAY_EACH (kernel, &from->kernels) {
        if (kernel->module != PROFILE_NONE)
            kernel->module = modules[kernel->module];
        merge_kernel(arena, into, kernel);
    }
    ARRAY_EACH (log, &from->logs)
        ARRAY_PUSH(arena, &into->logs, *log);
    ARRAY_EACH (problem, &from->problems)
        ARRAY_PUSH(arena, &into->problems, *problem);
}
