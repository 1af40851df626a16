// Data that has to move, but could move faster: small-copies, pageable-copy, managed-faults and
// missed-overlap.
#include "rules/program_rules.h"

enum {
    STAGES = 8,
    SMALLEST_STAGED_COPY = 1 << 16, // a smaller one is a table or a count, sent once for all stages
};

typedef struct Totals {
    uint64_t count;
    double bytes;
} Totals;

static Totals totals_of(const Program *program, const EventNumbers *cause, EventKind kind)
{
    Totals totals = {0};
    ARRAY_EACH (number, cause) {
        const Event *event = program_event(program, *number);
        if (event->call.kind == kind) {
            totals.count += event->count;
            totals.bytes += (double)event->count * (double)event->call.bytes;
        }
    }
    return totals;
}

// Counts, for each event, the occurrences that came straight after another copy the same way.
static uint64_t *count_followers(Program *program)
{
    uint64_t *followers = ARENA_ARRAY(program->scratch, uint64_t, program->log->events.count);
    uint32_t last = NO_EVENT;
    for (EventCursor at = {program->log}; events_next(&at);) {
        const Event *event = program_event(program, at.event);
        Engine engine = timeline_engine(&event->call);
        if (engine == ENGINE_NONE)
            continue;
        // Small means that its bytes take less time than a few calls.
        bool small = event->call.kind == EVENT_COPY && !event->call.in_graph &&
                     !program->claimed[at.event] &&
                     event_each_us(event) < 4 * program->device->copy_call_us;
        if (small && last != NO_EVENT &&
            timeline_engine(&program_event(program, last)->call) == engine) {
            followers[at.event]++;
            program_join(program, last, at.event);
        }
        last = small ? at.event : NO_EVENT;
    }
    return followers;
}

void find_small_copies(Program *program)
{
    Arena *arena = program->arena;
    const uint64_t *followers = count_followers(program);
    Causes causes = program_take_causes(program);
    ARRAY_EACH (cause, &causes) {
        Totals copies = totals_of(program, cause, EVENT_COPY);
        uint64_t batches = copies.count;
        ARRAY_EACH (number, cause)
            batches -= followers[*number];
        // Two or three arrays that go together are not worth packing.
        if (copies.count < MANY_COPIES || copies.count < 4 * batches)
            continue;
        // A follower's bytes still move, but as part of the copy before: no call, and no wait.
        ARRAY_EACH (number, cause) {
            Change *change = program_touch(program, *number);
            change->share =
                (double)followers[*number] / (double)program_event(program, *number)->count;
            change->call.in_graph = true;
            change->call.blocking = false;
        }
        Finding finding = {
            RULE_SMALL_COPIES, LEVEL_WARNING,
            .message = "many small copies follow each other, and each pays for a call",
            .counted = arena_format(arena, "%s copies of %s on average, where %s would do",
                                    text_count(arena, copies.count),
                                    text_bytes(arena, copies.bytes / (double)copies.count),
                                    text_count(arena, batches)),
            .help =
                "gather the pieces in one buffer and copy that; `cudaMemcpy2D` copies rows that "
                "are evenly spaced"};
        program_price(program, &finding);
        if (program_report(program, finding, cause))
            ARRAY_EACH (number, cause)
                program->claimed[*number] = true;
    }
}

static bool is_pageable(const Event *event)
{
    return event_is_transfer(event) &&
           (event->call.from == PLACE_PAGEABLE || event->call.to == PLACE_PAGEABLE);
}

// Yields the bytes that would have to be pinned for it.
static double pin(Program *program, uint32_t number)
{
    const Event *event = program_event(program, number);
    Call call = event->call;
    *(call.from == PLACE_PAGEABLE ? &call.from : &call.to) = PLACE_PINNED;
    program_replace(program, number, call);
    // A log that was measured does not tell host buffers apart: each line is taken to have one.
    uint64_t buffers = program->log->measured ? 1 : event->verdicts[VERDICT_NEW_HOST];
    return (double)buffers * (double)call.bytes;
}

void find_pageable_copies(Program *program)
{
    Arena *arena = program->arena;
    EACH_EVENT (number, program) {
        const Event *event = program_event(program, number);
        if (is_pageable(event) && !program->claimed[number])
            program_join(program, event->host_first, number);
    }
    Causes causes = program_take_causes(program);
    ARRAY_EACH (cause, &causes) {
        double pinned = 0;
        ARRAY_EACH (number, cause)
            pinned += is_pageable(program_event(program, *number)) ? pin(program, *number) : 0;
        double pinning_us = program->added_us =
            timeline_device_us(program->device, &(Call){EVENT_ALLOCATE, .to = PLACE_PINNED,
                                                        .bytes = (uint64_t)pinned});
        Totals copies = totals_of(program, cause, EVENT_COPY);
        Finding finding = {
            RULE_PAGEABLE_COPY,
            LEVEL_WARNING,
            .message =
                "these copies go through pageable host memory, which the driver has to stage",
            .counted = arena_format(arena, "%s, %s in all, through %s of host memory",
                                    text_plural(arena, copies.count, "copy", "copies"),
                                    text_bytes(arena, copies.bytes), text_bytes(arena, pinned)),
            .help = "allocate the host buffer once with `cudaMallocHost`, and free it with "
                    "`cudaFreeHost`",
            .caveat = arena_format(arena, "the gain is after the %s that pinning takes",
                                   text_time(arena, pinning_us)),
            .repair.kind = REPAIR_PIN_HOST};
        program_price(program, &finding);
        program_report(program, finding, cause);
    }
}

void find_managed_faults(Program *program)
{
    EACH_EVENT (number, program)
        if (program_event(program, number)->call.kind == EVENT_FAULTS)
            program_choose(program, number);
    Causes causes = program_take_causes(program);
    ARRAY_EACH (cause, &causes) {
        ARRAY_EACH (number, cause) {
            Call call = program_event(program, *number)->call;
            call.kind = EVENT_PREFETCH;
            program_replace(program, *number, call);
        }
        const Call *faults = &program_event(program, cause->items[0])->call;
        const char *kernel = "the kernel";
        EACH_EVENT (number, program) {
            const Call *call = &program_event(program, number)->call;
            if (call->kind == EVENT_LAUNCH && call->site == faults->site) {
                program_touch(program, number);
                kernel =
                    arena_format(program->scratch, "`%s`", program_kernel_name(program, number));
            }
        }
        Totals moved = totals_of(program, cause, EVENT_FAULTS);
        Finding finding = {
            RULE_MANAGED_FAULTS,
            LEVEL_WARNING,
            .message = arena_format(program->arena,
                                    "%s waits for managed memory to arrive by page faults", kernel),
            .counted = arena_format(program->arena, "%s not yet on the device, over %s",
                                    text_bytes(program->arena, moved.bytes),
                                    text_plural(program->arena, moved.count, "launch", "launches")),
            .help = "call `cudaMemPrefetchAsync` on each buffer before the launch, or use "
                    "`cudaMalloc` and copies",
            .repair.kind = REPAIR_PREFETCH};
        program_price(program, &finding);
        program_report(program, finding, cause);
    }
}

// The step of an upload, compute, download pipeline that an event could be; else ENGINE_NONE.
static Engine stage_of(const Program *program, uint32_t number)
{
    const Event *event = program_event(program, number);
    Engine engine = timeline_engine(&event->call);
    if (program->claimed[number] || event->call.in_graph)
        return ENGINE_NONE;
    if (event->call.kind == EVENT_LAUNCH)
        return event->verdicts[VERDICT_STREAMING] == event->count ? engine : ENGINE_NONE;
    // Copies from pageable memory cannot overlap anything.
    bool can_overlap = event_is_transfer(event) && !is_pageable(event);
    return can_overlap && (engine == ENGINE_UPLOAD || event->verdicts[VERDICT_CHAINED])
               ? engine
               : ENGINE_NONE;
}

// Joins the events of each upload, compute, download sequence on one stream.
static void gather_pipelines(Program *program)
{
    EventNumbers chain = {0};
    const Event *last = NULL;
    for (EventCursor at = {program->log}; events_next(&at);) {
        const Event *event = program_event(program, at.event);
        if (timeline_engine(&event->call) == ENGINE_NONE ||
            (event->call.kind == EVENT_COPY && event->call.bytes < SMALLEST_STAGED_COPY))
            continue;
        Engine stage = stage_of(program, at.event);
        Engine before = last && last->call.stream == event->call.stream
                            ? timeline_engine(&last->call)
                            : ENGINE_NONE;
        bool follows = stage == before ||
                       (stage == ENGINE_KERNELS && before == ENGINE_UPLOAD &&
                        event->verdicts[VERDICT_CHAINED]) ||
                       (stage == ENGINE_DOWNLOAD && before == ENGINE_KERNELS);
        if (!follows)
            chain.count = 0;
        last = stage != ENGINE_NONE && (follows || stage == ENGINE_UPLOAD) ? event : NULL;
        if (!last)
            continue;
        if (!chain.count || chain.items[chain.count - 1] != at.event)
            ARRAY_PUSH(program->scratch, &chain, at.event);
        if (stage == ENGINE_DOWNLOAD) {
            ARRAY_EACH (earlier, &chain)
                program_join(program, at.event, *earlier);
            chain.items[0] = at.event;
            chain.count = 1;
        }
    }
}

// One pass of the pipeline, cut into stages on streams of their own.
static double staged_us(const Program *program, const EventNumbers *cause, uint64_t passes)
{
    static const Engine order[] = {ENGINE_UPLOAD, ENGINE_KERNELS, ENGINE_DOWNLOAD};
    Timeline *timeline = timeline_new(program->scratch, program->device);
    for (uint32_t stage = 1; stage <= STAGES; stage++) {
        for (size_t step = 0; step < COUNT_OF(order); step++) {
            ARRAY_EACH (number, cause) {
                const Event *event = program_event(program, *number);
                if (timeline_engine(&event->call) != order[step])
                    continue;
                Call call = event->call;
                call.stream = stage;
                call.blocking = false;
                double whole_us = event->device_us / (double)passes;
                double fixed_us =
                    call.kind == EVENT_LAUNCH
                        ? program->device->kernel_us * (double)event->count / (double)passes
                        : 0;
                timeline_add(timeline, &call, fixed_us + (whole_us - fixed_us) / STAGES);
            }
        }
    }
    return timeline_end_us(timeline) + program->device->synchronize_us;
}

void find_missed_overlap(Program *program)
{
    Arena *arena = program->arena;
    gather_pipelines(program);
    Causes causes = program_take_causes(program);
    ARRAY_EACH (cause, &causes) {
        uint64_t passes = UINT64_MAX;
        double busy_us[ENGINE_NONE] = {0};
        uint32_t upload = cause->items[0];
        ARRAY_EACH (number, cause) {
            const Event *event = program_event(program, *number);
            Engine engine = timeline_engine(&event->call);
            program_touch(program, *number);
            passes = MIN(passes, event->count);
            upload = engine == ENGINE_UPLOAD && !busy_us[engine] ? *number : upload;
            busy_us[engine] += event->device_us;
        }
        Finding finding = {
            RULE_MISSED_OVERLAP,
            LEVEL_WARNING,
            .at = program_location(program, upload),
            .message = "the copy in, the kernel and the copy back run one after another",
            .counted = arena_format(arena, "%s copied, and each byte used once by the kernel",
                                    text_bytes(arena, totals_of(program, cause, EVENT_COPY).bytes)),
            .help = arena_format(arena,
                                 "cut the work into %d parts, each with `cudaMemcpyAsync` "
                                 "and a launch on a stream of its own",
                                 STAGES),
            .caveat = "each part of the output must need only its own part of the input",
            .before_us = program_touched_us(program),
            .after_us = (double)passes * staged_us(program, cause, passes)};
        program_forget_changes(program);
        // Work that overlaps already would only be cut finer.
        double serial_us =
            busy_us[ENGINE_UPLOAD] + busy_us[ENGINE_KERNELS] + busy_us[ENGINE_DOWNLOAD];
        if (finding.before_us >= 0.95 * serial_us)
            program_report(program, finding, cause);
    }
}
