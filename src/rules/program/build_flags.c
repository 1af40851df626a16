// build-flags: kernels built with -G, kernels with no machine code for the device, and what
// --use_fast_math would gain. The first is priced by a bound, and the second has no price.
#include "process/watchdog.h"
#include "rules/effect.h"
#include "rules/kernel/shared/fast_math.h"
#include "rules/kernel/shared/powers.h"
#include "rules/kernel_code.h"
#include "support/file.h"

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

// What --use_fast_math would do to the kernels so far.
typedef struct FlagTally {
    Arena *arena;
    Finding finding;
    RepairEffect effect;
    uint64_t kernels;
    double saved_us, most_saved_us;
    double told_us;          // the part in kernels that slow-math warns of
    ProfileLine signed_base; // of a power that the flag could break
} FlagTally;

static bool slow_math_warns(const Sketch *recorded)
{
    extern const Rule rule_slow_math;
    Sketch repaired = sketch_copy(recorded);
    return rule_slow_math.in_kernel(&repaired) &&
           finding_level(sketch_us(recorded) / sketch_us(&repaired),
                         repaired.standing == STANDING_TRADE_OFF) == LEVEL_WARNING;
}

// Returns the time that the flag saves in a group.
static double try_flag(FlagTally *tally, const Sketch *recorded)
{
    ARRAY_EACH (site, &recorded->sites)
        if (math_call_at(recorded, site) == MATH_POW && power_needs_signed_base(recorded, site))
            tally->signed_base = site->recorded->at;
    Sketch fast = sketch_copy(recorded);
    fast_math_use_flag(&fast);
    double saved_us =
        profile_group_us(recorded->group) * (1 - sketch_us(&fast) / sketch_us(recorded));
    if (saved_us <= 0)
        return 0;
    ARRAY_PUSH(tally->arena, &tally->effect.savings,
               (GroupSaving){recorded->kernel, recorded->group, saved_us});
    tally->told_us += slow_math_warns(recorded) ? saved_us : 0;
    const SketchSite *culprit = sketch_culprit(&fast);
    if (saved_us > tally->most_saved_us) {
        tally->most_saved_us = saved_us;
        tally->finding.at = location_of(
            culprit && culprit->recorded->at.file ? culprit->recorded->at : recorded->kernel->at);
    }
    return saved_us;
}

// Parsing a kernel again is worth while only if much of its work is float arithmetic.
static bool may_have_math(const ProfileKernel *kernel)
{
    const double least_share = 0.05;
    const MachineCounts machine = profile_totals(kernel).cost.machine;
    return !kernel->is_debug && machine.warps[PIPE_FP32] + machine.warps[PIPE_SPECIAL] >
                                    least_share * machine.warp_instructions;
}

static void tally_kernel(FlagTally *tally, const Device *device, KernelCodes *codes,
                         const ProfileKernel *kernel)
{
    Arena scratch = {0};
    const Code *code = may_have_math(kernel) ? kernel_code(&scratch, codes, kernel) : NULL;
    double saved_us = 0;
    ARRAY_EACH (group, &kernel->groups) {
        if (!code || !group->sites.count || watchdog_is_overdue())
            continue;
        Sketch recorded = sketch_begin(&scratch, device, kernel, group, code);
        saved_us += try_flag(tally, &recorded);
        tally->finding.measured |= group->measured_us > 0;
    }
    tally->saved_us += saved_us;
    tally->kernels += saved_us > 0;
    arena_free(&scratch);
}

// The flag is a trade-off. It is a warning only for a gain that slow-math has not warned of.
static void price_fast_math(Arena *arena, const Device *device, const Profile *profile,
                            Findings *findings)
{
    const double least_speedup = 1.1;
    Arena scratch = {0};
    KernelCodes codes = {&scratch, profile};
    FlagTally tally = {arena};
    ARRAY_EACH (kernel, &profile->kernels)
        tally_kernel(&tally, device, &codes, kernel);
    arena_free(&scratch);
    Finding finding = tally.finding;
    finding.before_us = profile_kernels_us(profile);
    finding.after_us = finding.before_us - tally.saved_us;
    if (finding_speedup(&finding) < least_speedup)
        return;
    finding.level = finding_level(finding.before_us / (finding.after_us + tally.told_us), true);
    finding.is_trade_off = true;
    finding.effect = arena_copy(arena, &tally.effect, sizeof tally.effect);
    finding.message = "the kernels were built without `--use_fast_math`";
    finding.counted = arena_format(arena, "precise float math in %s, most of it here",
                                   text_plural(arena, tally.kernels, "kernel", "kernels"));
    finding.help = "build with `--use_fast_math`, if the results allow: float division and `sqrtf` "
                   "lose 2 ulp, `sinf`, `expf`, `logf` and `powf` more, and denormals become zero";
    if (tally.signed_base.file)
        finding.help =
            arena_format(arena,
                         "%s; first rewrite `powf` at %s:%u, which the flag turns into "
                         "NaN for a negative base",
                         finding.help, path_name(tally.signed_base.file), tally.signed_base.line);
    finding.caveat = "this includes whatever `slow-math` finds";
    ARRAY_PUSH(arena, findings, finding);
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
    price_fast_math(arena, device, profile, &findings);
    return findings;
}

const Rule rule_build_flags = {
    .name = "build-flags",
    .summary = "a debug build, no machine code, or no fast math",
    .group = GROUP_PROGRAM,
    .place = 9,
    .in_profile = find_build_flags,
};
