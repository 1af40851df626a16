// Launches that cost more than their work: launch-overhead, fusable-kernels and build-flags.
#include "rules/program_rules.h"

#include <math.h>

static bool is_repeated_launch(const Event *event)
{
    return event->call.kind == EVENT_LAUNCH && !event->call.in_graph &&
           event->count >= MANY_LAUNCHES;
}

// Joins the launches and waits of each loop. Counts for each launch the times that it came after
// another with no copy between them, and for each wait the times that it stood there.
static uint64_t *gather_loops(Program *program)
{
    size_t events = program->log->events.count;
    uint64_t *between = ARENA_ARRAY(program->scratch, uint64_t, events);
    bool *seen = ARENA_ARRAY(program->scratch, bool, events);
    uint32_t launch = NO_EVENT, wait = NO_EVENT;
    for (EventCursor at = {program->log}; events_next(&at);) {
        const Event *event = program_event(program, at.event);
        if (is_repeated_launch(event) && !program->claimed[at.event]) {
            // Its first pass follows whatever came before the loop.
            if (launch != NO_EVENT && seen[at.event])
                program_join(program, launch, at.event);
            if (launch != NO_EVENT && wait != NO_EVENT &&
                program_event(program, wait)->count >= MANY_LAUNCHES) {
                program_join(program, launch, wait);
                between[wait]++;
            }
            between[at.event] += launch != NO_EVENT;
            seen[at.event] = true;
            launch = at.event;
            wait = NO_EVENT;
        } else if (event_is_wait(event)) {
            // A wait for an event is there to time the launch.
            wait = event->call.kind == EVENT_WAIT_MARK ? NO_EVENT : at.event;
        } else if (timeline_engine(&event->call) != ENGINE_NONE) {
            launch = NO_EVENT;
        }
    }
    return between;
}

// Drops the needless waits, and puts the launches in a graph if asked.
static void repair_loop(Program *program, const EventNumbers *cause, const uint64_t *between,
                        bool graph)
{
    ARRAY_EACH (number, cause) {
        const Event *event = program_event(program, *number);
        Change *change = program_touch(program, *number);
        change->dropped = event_is_wait(event);
        if (change->dropped || graph)
            change->share = (double)between[*number] / (double)event->count;
        change->call.in_graph = true;
    }
}

static void report_loop(Program *program, const EventNumbers *cause, const uint64_t *between)
{
    Arena *arena = program->arena;
    uint64_t launches = 0, waits = 0;
    uint32_t wait = NO_EVENT;
    double kernels_us = 0;
    ARRAY_EACH (number, cause) {
        const Event *event = program_event(program, *number);
        if (event_is_wait(event)) {
            waits += between[*number];
            wait = *number;
        } else {
            launches += event->count;
            kernels_us += event->device_us;
        }
    }
    const char *name = program_kernel_name(program, cause->items[0]);
    const char *counted =
        arena_format(arena, "%s launches of about %s each", text_count(arena, launches),
                     text_time(arena, kernels_us / (double)launches));
    if (waits) {
        Finding finding = {
            RULE_LAUNCH_OVERHEAD,
            LEVEL_WARNING,
            .message = arena_format(arena, "the host waits after each launch of `%s`", name),
            .counted = arena_format(arena, "%s, and %s with no copy before the next launch",
                                    counted, text_plural(arena, waits, "wait", "waits")),
            .help = arena_format(arena, "drop the wait at %s: a stream runs its launches in order",
                                 program_line_text(program, wait)),
            .caveat = "keep the wait if the host reads managed or pinned memory there"};
        repair_loop(program, cause, between, false);
        program_price(program, &finding);
        if (rules_level(finding_speedup(&finding), false) == LEVEL_WARNING) {
            program_report(program, finding, cause);
            return;
        }
    }
    Finding finding = {RULE_LAUNCH_OVERHEAD, .counted = counted,
                       .message =
                           arena_format(arena, "launching `%s` costs as much as running it", name),
                       .help = "give each launch more work, or capture the loop in a CUDA graph"};
    repair_loop(program, cause, between, true);
    program_price(program, &finding);
    // A graph makes the program more rigid.
    finding.level = rules_level(finding_speedup(&finding), true);
    if (kernels_us < 2 * (double)launches * program->device->launch_call_us)
        program_report(program, finding, cause);
}

void find_launch_overhead(Program *program)
{
    const uint64_t *between = gather_loops(program);
    Causes causes = program_take_causes(program);
    ARRAY_EACH (cause, &causes)
        if (is_repeated_launch(program_event(program, cause->items[0])))
            report_loop(program, cause, between);
}

typedef struct Pair {
    uint32_t first, second;
    uint64_t count;
} Pair;

static void report_pair(Program *program, Pair pair)
{
    const Event *first = program_event(program, pair.first);
    const Event *second = program_event(program, pair.second);
    const char *producer = program_kernel_name(program, pair.first);
    const char *consumer = program_kernel_name(program, pair.second);
    double saved_us = second->saved_by_fusing_us / (double)second->count;

    Change *fused = program_touch(program, pair.first), *gone = program_touch(program, pair.second);
    fused->share = (double)pair.count / (double)first->count;
    fused->each_us = fmax(fused->each_us + gone->each_us - saved_us, program->device->kernel_us);
    gone->share = (double)pair.count / (double)second->count;
    gone->dropped = true;
    Finding finding = {
        RULE_FUSABLE_KERNELS,
        LEVEL_WARNING,
        .message =
            arena_format(program->arena, "`%s` and `%s` could be one kernel", producer, consumer),
        .counted = arena_format(program->arena,
                                "in the sampled blocks, each thread of `%s` reads only what the "
                                "same thread of `%s` wrote (%s)",
                                consumer, producer,
                                text_plural(program->arena, pair.count, "time", "times")),
        .help = "run both bodies in one kernel, and pass the value between them in a register",
        .caveat = "priced as if nothing else needed the value in memory"};
    program_price(program, &finding);
    program_report(program, finding, &(EventNumbers){(uint32_t[]){pair.second, pair.first}, 2});
}

void find_fusable_kernels(Program *program)
{
    Pair *pairs = ARENA_ARRAY(program->scratch, Pair, program->log->events.count);
    uint32_t last = NO_EVENT;
    for (EventCursor at = {program->log}; events_next(&at);) {
        const Call *call = &program_event(program, at.event)->call;
        if (call->kind != EVENT_LAUNCH)
            continue;
        Pair *pair = &pairs[at.event];
        if (call->fusable && last != NO_EVENT && (!pair->count || pair->first == last))
            *pair = (Pair){last, at.event, pair->count + 1};
        last = at.event;
    }
    EACH_EVENT (number, program)
        if (pairs[number].count && !program->claimed[number])
            report_pair(program, pairs[number]);
}

// No optimised build was run, so this is a bound: what the memory and the launches alone take.
static double optimised_us(const Device *device, const ProfileGroup *group)
{
    Estimate built = estimate(device, &group->workload);
    double floor_us = fmax(built.limit_us[BOUND_DRAM], built.limit_us[BOUND_BLOCK_START]) +
                      group->workload.launches * device->kernel_us;
    return fmin(floor_us, profile_group_us(group));
}

static void add_kernel(Finding *finding, const ProfileKernel *kernel, uint64_t *count)
{
    const ProfileGroup *group = profile_totals(kernel).costliest;
    ProfileLine line = group && group->launched_at.file ? group->launched_at : kernel->at;
    if (!finding->at.file)
        finding->at = (Location){line.file, line.line};
    ++*count;
}

void find_build_flags(Arena *arena, const Device *device, const Profile *profile,
                      Findings *findings)
{
    Finding debug = {RULE_BUILD_FLAGS, LEVEL_WARNING,
                     .message = "the kernels were built with `-G`, which turns optimisation off",
                     .help = "build without `-G`; `-lineinfo` gives source lines at no cost",
                     .caveat = "this is the most that it could gain: rebuild for the real figure"};
    Finding portable = {
        RULE_BUILD_FLAGS, LEVEL_NOTE,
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
    if (debug_count)
        ARRAY_PUSH(arena, findings, debug);
    if (portable_count)
        ARRAY_PUSH(arena, findings, portable);
}
