// Applies the kernel rules to every group of launches, and sums each rule's savings over a kernel's
// groups into one finding.
//
// Each rule is tried twice. On the launch as recorded, it gives the gain to report. On the launch
// with every earlier repair made, it shows whether the cause is its own: a copy in 32-thread blocks
// would also gain from wider accesses, but hardly once the blocks are right.
#include "rules/rules.h"

#include "process/watchdog.h"
#include "profile/timeline.h"
#include "rules/kernel_rules.h"
#include "rules/program.h"

typedef struct Entry {
    RuleId rule;
    KernelRule *apply;
    Manner manner;
} Entry;

#define ENTRY(rule, function, manner) {RULE_##rule, function, MANNER_##manner},
static const Entry entries[] = {KERNEL_RULES(ENTRY)};

// The least gain that is worth a note: by manner, and for any trade-off.
static const double least_speedup[] = {0, 1.005, 1.05, 1.05}, least_trade_off = 1.2;

// One rule's case against one kernel.
typedef struct Tally {
    bool found;
    Finding finding; // from the group that saves most
    Standing standing;
    double saved_us, most_saved_us;
    double others_us; // saved by other repairs, where this one is priced after them
    double launches;
} Tally;

typedef struct Linter {
    Arena *arena;
    const Device *device;
    const ProfileKernel *kernel;
    const Code *code;
    bool is_library; // the user can change neither its body nor its launch
    Tally tallies[COUNT_OF(entries)];
} Linter;

static Level level_of(double speedup, Standing standing)
{
    return standing == STANDING_REMARK ? LEVEL_NOTE
                                       : rules_level(speedup, standing == STANDING_TRADE_OFF);
}

static Location kept_location(Arena *arena, Location location)
{
    location.file = arena_string(arena, location.file);
    return location;
}

// Completes a trial's finding, and moves it out of the scratch arena.
static Finding keep(const Linter *linter, const Trial *trial)
{
    Arena *arena = linter->arena;
    Finding finding = trial->finding;
    finding.sampled = trial->group->sampled;
    finding.grid = trial->group->grid;
    finding.block = trial->group->workload.block;
    finding.launched_at = kept_location(arena, location_of(trial->group->launched_at));

    Locations lines = trial_blamed_lines(trial);
    ARRAY_EACH (line, &trial->finding.also)
        ARRAY_PUSH(trial->arena, &lines, *line);
    finding.also = (Locations){0};
    ARRAY_EACH (line, &lines) {
        if (finding.at.file)
            ARRAY_PUSH(arena, &finding.also, kept_location(arena, *line));
        else
            finding.at = *line;
    }
    if (!finding.at.file)
        finding.at = location_of(linter->kernel->at);
    finding.at = finding.at.file ? kept_location(arena, finding.at) : finding.launched_at;

    const char **texts[] = {&finding.message, &finding.counted,      &finding.help,
                            &finding.caveat,  &finding.subject_name, &finding.repair.variable};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_string(arena, *texts[i]);
    finding.repair.arguments.items = NULL;
    finding.repair.arguments.count = finding.repair.arguments.capacity = 0;
    ARRAY_EACH (argument, &trial->finding.repair.arguments)
        ARRAY_PUSH(arena, &finding.repair.arguments, *argument);
    return finding;
}

static void remark(Trial *trial, const char *why)
{
    trial->standing = STANDING_REMARK;
    trial->finding.caveat = why;
}

// Some findings are true and still no warning.
static void weigh(const Linter *linter, Trial *trial)
{
    const Site *culprit = trial_culprit(trial);
    uint32_t traits = culprit ? culprit->step->address.traits : 0;
    if (culprit && ptx_class(culprit->step->instruction) == PTX_CLASS_CONTROL)
        traits = culprit->step->inputs.traits;
    if (linter->kernel->made_up_data && (traits & TRAIT_LOADED))
        remark(trial, "this rests on made-up data");
    else if (linter->kernel->is_debug)
        remark(trial, "the kernel was built with -G, which changes every cost");
    else if (linter->is_library && !(culprit && culprit->recorded->at.file))
        remark(trial, "this is inside a library's kernel");
}

// `before` and `after` are shares of the group's time.
static void record(Linter *linter, Tally *tally, Trial *trial, double before, double after)
{
    double saved_us = profile_group_us(trial->group) * MAX(before - after, 0);
    tally->others_us += profile_group_us(trial->group) * (1 - before);
    tally->saved_us += saved_us;
    tally->launches += trial->workload.launches;
    if (tally->found && saved_us <= tally->most_saved_us)
        return;
    weigh(linter, trial);
    tally->found = true;
    tally->most_saved_us = saved_us;
    tally->standing = trial->standing;
    tally->finding = keep(linter, trial);
}

// `repaired` has the earlier rules' repairs, if `changed`. Returns whether this rule added its own.
static bool try_rule(Linter *linter, size_t number, const Trial *recorded, Trial *repaired,
                     bool changed)
{
    const Entry *entry = &entries[number];
    Trial alone = trial_copy(recorded);
    if (!entry->apply(&alone))
        return false;
    Trial after = alone;
    if (changed) {
        after = trial_copy(repaired);
        if (!entry->apply(&after))
            return false;
    }
    double recorded_us = trial_us(recorded), repaired_us = trial_us(repaired);
    double speedup = recorded_us / trial_us(&alone), remaining = repaired_us / trial_us(&after);
    Level level = level_of(remaining, after.standing);
    bool is_hidden = level == LEVEL_WARNING && speedup < least_speedup[MANNER_ADVICE];
    if (is_hidden || level < level_of(speedup, alone.standing)) {
        Trial told = after;
        remark(&told, "priced with this kernel's other findings repaired");
        record(linter, &linter->tallies[number], &told, repaired_us / recorded_us,
               repaired_us / recorded_us / remaining);
    } else if (remaining >= least_speedup[entry->manner]) {
        record(linter, &linter->tallies[number], &alone, 1, 1 / speedup);
    }
    bool declined = after.standing != STANDING_MISTAKE && level == LEVEL_NOTE;
    if (entry->manner == MANNER_ALTERNATIVE || declined || remaining < 1)
        return false;
    *repaired = after;
    return true;
}

// A kernel without PTX has a measured time and no counts. Unless starting its blocks explains that
// time, it is given just enough instructions to take as long.
static void invent_work(Trial *trial)
{
    const Device *device = trial->device;
    Workload idle = trial->workload;
    double measured_us = trial->group->measured_us, low = 0;
    double high = measured_us * device->clock_mhz * device->sm_count * device->schedulers_per_sm;
    if (trial_us(trial) > 0.8 * measured_us)
        return;
    for (int round = 0; round < 40; round++) {
        double middle = (low + high) / 2;
        trial->workload = idle;
        edit_add_instructions(&trial->workload.cost, PIPE_CONTROL, middle);
        *(trial_us(trial) < measured_us ? &low : &high) = middle;
    }
}

static void lint_group(Linter *linter, const ProfileGroup *group)
{
    Arena scratch = {0};
    Trial recorded = trial_begin(&scratch, linter->device, linter->kernel, group, linter->code);
    if (!group->sites.count)
        invent_work(&recorded);
    Trial repaired = recorded;
    bool changed = false;
    for (size_t number = 0; number < COUNT_OF(entries) && !watchdog_is_overdue(); number++)
        changed |= try_rule(linter, number, &recorded, &repaired, changed);
    arena_free(&scratch);
}

static void conclude(const Linter *linter, size_t number, Findings *findings)
{
    const Tally *tally = &linter->tallies[number];
    Manner manner = entries[number].manner;
    Finding finding = tally->finding;
    finding.rule = entries[number].rule;
    finding.kernel = linter->kernel->symbol;
    finding.kernel_name = linter->kernel->name;
    finding.kernel_at = location_of(linter->kernel->at);
    ARRAY_EACH (group, &linter->kernel->groups) {
        finding.before_us += profile_group_us(group);
        finding.measured |= group->measured_us > 0;
    }
    finding.before_us -= tally->others_us;
    finding.after_us = finding.before_us - tally->saved_us;
    if (finding_speedup(&finding) <
        (tally->standing == STANDING_TRADE_OFF ? least_trade_off : least_speedup[manner]))
        return;
    finding.level = level_of(finding_speedup(&finding), tally->standing);
    if (finding.level == LEVEL_WARNING && manner >= MANNER_ADVICE &&
        tally->saved_us < tally->launches * linter->device->kernel_us / 2) {
        finding.level = LEVEL_NOTE;
        finding.caveat = "the saving is small beside the cost of the launch itself";
    }
    if (!linter->code && !finding.caveat)
        finding.caveat = "the kernel has no PTX, so this is the most that the repair could gain";
    ARRAY_PUSH(linter->arena, findings, finding);
}

static void lint_kernel(Linter *linter, PtxModule *module, Findings *findings)
{
    Arena scratch = {0};
    Error error; // a kernel that ran has been parsed before; without its code, few rules apply
    PtxFunction *function = module ? ptx_function(module, NULL, linter->kernel->symbol) : NULL;
    const PtxListing *listing = function ? ptx_listing(module, function, &error) : NULL;
    if (listing) {
        linter->code = code_analyse(&scratch, listing);
        linter->is_library = profile_is_library(function);
    }
    ARRAY_EACH (group, &linter->kernel->groups)
        if (!watchdog_is_overdue() && group->workload.blocks > 0 &&
            dim3_volume(group->workload.block))
            lint_group(linter, group);
    for (size_t number = 0; number < COUNT_OF(entries); number++)
        if (linter->tallies[number].found)
            conclude(linter, number, findings);
    arena_free(&scratch);
}

// Kernels and copies, with no gaps and no overlap.
static double program_us(Arena *arena, const Device *device, const Profile *profile)
{
    double total = 0;
    ARRAY_EACH (log, &profile->logs) {
        TimelineSummary summary = timeline_summarise(arena, device, log, 0);
        for (Engine engine = 0; engine < ENGINE_NONE; engine++)
            total += summary.busy_us[engine];
    }
    return MAX(total, profile_kernels_us(profile));
}

Findings rules_apply(Arena *arena, const Device *device, const Profile *profile)
{
    Findings findings = {0};
    Arena scratch = {0};
    PtxModule **modules = ARENA_ARRAY(&scratch, PtxModule *, profile->modules.count + 1);
    ARRAY_EACH (kernel, &profile->kernels) {
        if (watchdog_is_overdue())
            break;
        size_t module = MIN((size_t)kernel->module, profile->modules.count);
        Error error;
        if (module < profile->modules.count && !modules[module] && kernel->groups.count)
            modules[module] =
                profile_parse_module(&scratch, &profile->modules.items[module], &error);
        Linter linter = {.arena = arena, .device = device, .kernel = kernel};
        lint_kernel(&linter, modules[module], &findings);
    }

    if (!watchdog_is_overdue())
        program_rules_apply(arena, device, profile, &findings);
    double total_us = program_us(&scratch, device, profile);
    ARRAY_EACH (finding, &findings) {
        finding->device = device->name;
        finding->program_share = total_us > 0 ? MIN(finding_saving_us(finding) / total_us, 1) : 0;
    }
    findings_sort(&findings);
    arena_free(&scratch);
    return findings;
}
