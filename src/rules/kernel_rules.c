// Applies the kernel rules to every group of launches, and sums each rule's savings over a kernel's
// groups into one finding.
//
// Each rule is tried twice. On the launch as recorded, it gives the gain to report. On the launch
// with every earlier repair made, it shows whether the cause is its own: a copy in 32-thread blocks
// would also gain from wider accesses, but hardly once the blocks are right. Where a later rule's
// repair removes a cost that an earlier one's only lessens, the later one alone is reported.
#include "rules/kernel_rules.h"

#include "process/watchdog.h"
#include "rules/effect.h"
#include "rules/kernel/shared/sketch.h"
#include "rules/kernel/shared/subject.h"
#include "rules/kernel_code.h"
#include "rules/registry.h"

// The least gain that is worth a note: by the rule's threshold, and for any trade-off.
static const double least_speedup[] = {[THRESHOLD_PLAIN] = 0,
                                       [THRESHOLD_COUNTED] = 1.005,
                                       [THRESHOLD_ADVICE] = 1.05,
                                       [THRESHOLD_ALTERNATIVE] = 1.05};
static const double least_trade_off = 1.2;

// What one rule has found in one kernel's groups so far.
typedef struct RuleTally {
    const Rule *rule;
    bool found;
    Finding finding; // from the group that saves most
    Standing standing;
    double saved_us, most_saved_us;
    double others_us; // saved by other repairs, where this one is priced after them
    double launches;
    RepairEffect effect;
} RuleTally;

// One kernel, as the rules go over it.
typedef struct Linter {
    Arena *arena; // for findings
    const Device *device;
    const ProfileKernel *kernel;
    const Code *code;
    bool is_library;          // the user can change neither its body nor its launch
    ARRAY(RuleTally) tallies; // one for each kernel rule, in the order of rule_list.def
} Linter;

// What one rule found in one group. `before` and `after` are shares of the group's time.
typedef struct Offer {
    RuleTally *tally;
    Sketch sketch;
    double before, after;
    bool is_warning;
} Offer;

typedef ARRAY(Offer) Offers;

static Level level_of(double speedup, Standing standing)
{
    return standing == STANDING_REMARK ? LEVEL_NOTE
                                       : finding_level(speedup, standing == STANDING_TRADE_OFF);
}

static Location kept_location(Arena *arena, Location location)
{
    location.file = arena_string(arena, location.file);
    return location;
}

// Completes a sketch's finding, and moves it out of the scratch arena.
static Finding keep(const Linter *linter, const Sketch *sketch)
{
    Arena *arena = linter->arena;
    Finding finding = sketch->finding;
    finding.sampled = sketch->group->sampled;
    finding.grid = sketch->group->grid;
    finding.block = sketch->group->workload.block;
    finding.launched_at = kept_location(arena, location_of(sketch->group->launched_at));

    Locations lines = sketch_blamed_lines(sketch);
    ARRAY_EACH (line, &sketch->finding.also)
        ARRAY_PUSH(sketch->arena, &lines, *line);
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
    finding.written = subject_written_lines(arena, sketch);

    const char **texts[] = {&finding.message, &finding.counted,      &finding.help,
                            &finding.caveat,  &finding.subject_name, &finding.repair.variable};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_string(arena, *texts[i]);
    Phrases *phrased[] = {&finding.message_phrases, &finding.help_phrases};
    for (size_t i = 0; i < COUNT_OF(phrased); i++)
        *phrased[i] = phrases_copy(arena, phrased[i]->items, phrased[i]->count);
    finding.repair.arguments = (RepairArguments){0};
    ARRAY_EACH (argument, &sketch->finding.repair.arguments)
        ARRAY_PUSH(arena, &finding.repair.arguments, *argument);
    return finding;
}

static void remark(Sketch *sketch, const char *why)
{
    sketch->standing = STANDING_REMARK;
    sketch->finding.caveat = why;
}

// Makes a finding a note, whatever it gains, if the user cannot act on it or trust it.
static void weigh(const Linter *linter, Sketch *sketch)
{
    const SketchSite *culprit = sketch_culprit(sketch);
    uint32_t traits = culprit ? culprit->step->address->traits : 0;
    if (culprit && ptx_class(culprit->step->instruction) == PTX_CLASS_CONTROL)
        traits = culprit->step->inputs->traits;
    if (linter->kernel->made_up_data && (traits & PTX_FROM_LOAD))
        remark(sketch, "this rests on made-up data");
    else if (linter->kernel->went_astray)
        remark(sketch, "this may not happen in a whole run");
    else if (linter->kernel->is_debug)
        remark(sketch, "the kernel was built with -G, which changes every cost");
    else if (linter->is_library && !(culprit && culprit->recorded->at.file))
        remark(sketch, "this is inside a library's kernel");
}

// Adds one group's saving.
static void record(Linter *linter, Offer *offer)
{
    RuleTally *tally = offer->tally;
    Sketch *sketch = &offer->sketch;
    double saved_us = profile_group_us(sketch->group) * MAX(offer->before - offer->after, 0);
    tally->others_us += profile_group_us(sketch->group) * (1 - offer->before);
    tally->saved_us += saved_us;
    ARRAY_PUSH(linter->arena, &tally->effect.savings,
               (GroupSaving){linter->kernel, sketch->group, saved_us});
    tally->launches += sketch->workload.launches;
    if (tally->found && saved_us <= tally->most_saved_us)
        return;
    weigh(linter, sketch);
    tally->found = true;
    tally->most_saved_us = saved_us;
    tally->standing = sketch->standing;
    tally->finding = keep(linter, sketch);
}

// `repaired` has the earlier rules' repairs, and `changed` says whether there were any. Returns
// whether this rule added its own.
static bool try_rule(RuleTally *tally, const Sketch *recorded, Sketch *repaired, bool changed,
                     Offers *offers)
{
    const Rule *rule = tally->rule;
    Sketch alone = sketch_copy(recorded);
    if (!rule->in_kernel(&alone))
        return false;
    Sketch after = alone;
    if (changed) {
        after = sketch_copy(repaired);
        if (!rule->in_kernel(&after))
            return false;
    }
    double recorded_us = sketch_us(recorded), repaired_us = sketch_us(repaired);
    double speedup = recorded_us / sketch_us(&alone), remaining = repaired_us / sketch_us(&after);
    Level level = level_of(remaining, after.standing);
    // A gain that another cost hides, or that is mostly another rule's, is told as a note.
    bool is_hidden = level == LEVEL_WARNING && speedup < least_speedup[THRESHOLD_ADVICE];
    if (is_hidden || level < level_of(speedup, alone.standing)) {
        Sketch told = after;
        remark(&told, "priced with this kernel's other findings repaired");
        double before = repaired_us / recorded_us;
        ARRAY_PUSH(recorded->arena, offers, (Offer){tally, told, before, before / remaining});
    } else if (remaining >= least_speedup[rule->threshold]) {
        bool is_warning = level_of(speedup, alone.standing) == LEVEL_WARNING;
        ARRAY_PUSH(recorded->arena, offers, (Offer){tally, alone, 1, 1 / speedup, is_warning});
    }
    // The user is taken to leave a trade-off alone unless it is a warning.
    bool declined = after.standing != STANDING_MISTAKE && level == LEVEL_NOTE;
    if (rule->threshold == THRESHOLD_ALTERNATIVE || declined || remaining < 1)
        return false;
    *repaired = after;
    return true;
}

// Whether most of what `part` blames lies on lines that `whole` blames too.
static bool shares_blame(const Sketch *part, const Sketch *whole)
{
    bool *is_blamed = ARENA_ARRAY(part->arena, bool, part->sites.count + 1); // by line
    ARRAY_EACH (site, &whole->sites)
        is_blamed[site->first_on_line] |= site->blame > 0;
    double all = 0, shared = 0;
    ARRAY_EACH (site, &part->sites) {
        all += site->blame;
        shared += is_blamed[site->first_on_line] ? site->blame : 0;
    }
    return shared > all / 2;
}

// Whether `other` explains the same cost, gains clearly more, and leaves `offer` nothing to repair.
// A slip is always told, since it is the easier to mend.
static bool is_superseded(const Offer *offer, const Offer *other)
{
    const double clearly = 1.25;
    const Rule *rule = offer->tally->rule;
    if (rule->threshold == THRESHOLD_PLAIN || !offer->is_warning || !other->is_warning ||
        other->after * clearly > offer->after || !shares_blame(&offer->sketch, &other->sketch))
        return false;
    Sketch both = sketch_copy(&other->sketch);
    return !rule->in_kernel(&both) ||
           level_of(sketch_us(&other->sketch) / sketch_us(&both), both.standing) == LEVEL_NOTE;
}

// A kernel without PTX has a measured time and no counts. Unless starting its blocks explains that
// time, it is given just enough instructions to take as long.
static void invent_work(Sketch *sketch)
{
    const Device *device = sketch->device;
    Workload idle = sketch->workload;
    enum { BISECTIONS = 40 };
    const double explained_share = 0.8;
    double measured_us = sketch->group->measured_us, low = 0;
    double high = measured_us * device->clock_mhz * device->sm_count * device->schedulers_per_sm;
    if (sketch_us(sketch) > explained_share * measured_us)
        return;
    for (int round = 0; round < BISECTIONS; round++) {
        double middle = (low + high) / 2;
        sketch->workload = idle;
        cost_add_instructions(&sketch->workload.cost, PIPE_CONTROL, middle);
        *(sketch_us(sketch) < measured_us ? &low : &high) = middle;
    }
}

static void lint_group(Linter *linter, const ProfileGroup *group)
{
    Arena scratch = {0};
    Sketch recorded = sketch_begin(&scratch, linter->device, linter->kernel, group, linter->code);
    if (!group->sites.count)
        invent_work(&recorded);
    Sketch repaired = recorded;
    bool changed = false;
    Offers offers = {0};
    ARRAY_EACH (tally, &linter->tallies)
        if (!watchdog_is_overdue())
            changed |= try_rule(tally, &recorded, &repaired, changed, &offers);
    for (size_t i = 0; i < offers.count; i++) {
        bool stands = true;
        for (size_t later = i + 1; stands && later < offers.count; later++)
            stands = !is_superseded(&offers.items[i], &offers.items[later]);
        if (stands)
            record(linter, &offers.items[i]);
    }
    arena_free(&scratch);
}

// Turns a tally into a finding for the whole kernel, unless it gains too little.
static void conclude(const Linter *linter, const RuleTally *tally, Findings *findings)
{
    Threshold threshold = tally->rule->threshold;
    Finding finding = tally->finding;
    finding.rule = tally->rule;
    finding.effect = arena_copy(linter->arena, &tally->effect, sizeof(RepairEffect));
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
        (tally->standing == STANDING_TRADE_OFF ? least_trade_off : least_speedup[threshold]))
        return;
    finding.level = level_of(finding_speedup(&finding), tally->standing);
    finding.is_trade_off = tally->standing == STANDING_TRADE_OFF;
    if (finding.level == LEVEL_WARNING && threshold >= THRESHOLD_ADVICE &&
        tally->saved_us < tally->launches * linter->device->kernel_us / 2) {
        finding.level = LEVEL_NOTE;
        finding.caveat = "the saving is small beside the cost of the launch itself";
    }
    if (!linter->code && !finding.caveat)
        finding.caveat = "the kernel has no PTX, so this is the most that the repair could gain";
    ARRAY_PUSH(linter->arena, findings, finding);
}

static void lint_kernel(Linter *linter, KernelCodes *codes, Findings *findings)
{
    Arena scratch = {0};
    linter->code = kernel_code(&scratch, codes, linter->kernel); // without it, few rules apply
    linter->is_library = linter->code && profile_is_library(linter->code->listing->kernel);
    ARRAY_EACH (rule, &all_rules)
        if ((*rule)->in_kernel)
            ARRAY_PUSH(&scratch, &linter->tallies, (RuleTally){*rule});
    ARRAY_EACH (group, &linter->kernel->groups)
        if (!watchdog_is_overdue() && group->workload.blocks > 0 &&
            dim3_volume(group->workload.block))
            lint_group(linter, group);
    ARRAY_EACH (tally, &linter->tallies)
        if (tally->found)
            conclude(linter, tally, findings);
    arena_free(&scratch);
}

void kernel_rules_apply(Arena *arena, const Device *device, const Profile *profile,
                        Findings *findings)
{
    Arena scratch = {0};
    KernelCodes codes = {&scratch, profile};
    ARRAY_EACH (kernel, &profile->kernels)
        if (!watchdog_is_overdue())
            lint_kernel(&(Linter){.arena = arena, .device = device, .kernel = kernel}, &codes,
                        findings);
    arena_free(&scratch);
}
