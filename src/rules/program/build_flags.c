// build-flags: kernels built with -G, and kernels with no machine code for the device. The first is
// priced by a bound; the second has no price, and is a note.
#include "profile/profile.h"
#include "rules/rule.h"
#include "support/text.h"

#include <math.h>

// No optimised build was run, so this is a bound: what the memory and the launches alone take.
static double optimised_us(const Device *device, const ProfileGroup *group)
{
    Estimate built = estimate(device, &group->workload);
    double floor_us = fmax(built.limit_us[BOUND_DRAM], built.limit_us[BOUND_BLOCK_START]) +
                      group->workload.launches * device->kernel_us;
    return fmin(floor_us, profile_group_us(group));
}

// Counts a kernel. The finding goes to the launch of the first.
static void add_kernel(Finding *finding, const ProfileKernel *kernel, uint64_t *count)
{
    const ProfileGroup *group = profile_totals(kernel).costliest;
    ProfileLine line = group && group->launched_at.file ? group->launched_at : kernel->at;
    if (!finding->at.file)
        finding->at = (Location){line.file, line.line};
    ++*count;
}

static Findings find_build_flags(Arena *arena, const Device *device, const Profile *profile)
{
    Finding debug = {.level = LEVEL_WARNING,
                     .message = "the kernels were built with `-G`, which turns optimisation off",
                     .help = "build without `-G`; `-lineinfo` gives source lines at no cost",
                     .caveat = "this is the most that it could gain: rebuild for the real figure"};
    Finding portable = {
        .level = LEVEL_NOTE,
        .message = arena_format(arena,
                                "the program has no machine code for sm_%u, so the driver "
                                "compiles its PTX at start-up",
                                device->architecture),
        .help = arena_format(
            arena, "build with `-arch=sm_%u`, or add `-gencode arch=compute_%u,code=sm_%u`",
            device->architecture, device->architecture, device->architecture)};
    uint64_t debug_count = 0, portable_count = 0;
    ARRAY_EACH (kernel, &profile->kernels) {
        if (kernel->is_debug) {
            add_kernel(&debug, kernel, &debug_count);
            ARRAY_EACH (group, &kernel->groups) {
                debug.before_us += profile_group_us(group);
                debug.after_us += optimised_us(device, group);
            }
        }
        // A kernel that was checked alone has no program to be built into.
        if (!kernel->has_machine_code && profile->logs.count)
            add_kernel(&portable, kernel, &portable_count);
    }
    debug.counted = arena_format(arena, "%s with debugging code",
                                 text_plural(arena, debug_count, "kernel", "kernels"));
    portable.counted = arena_format(arena, "%s without it",
                                    text_plural(arena, portable_count, "kernel", "kernels"));
    Findings findings = {0};
    if (debug_count)
        ARRAY_PUSH(arena, &findings, debug);
    if (portable_count)
        ARRAY_PUSH(arena, &findings, portable);
    return findings;
}

const Rule rule_build_flags = {
    .name = "build-flags",
    .summary = "a debug build, or no machine code for the device",
    .group = GROUP_PROGRAM,
    .place = 9,
    .in_profile = find_build_flags,
};
