// Work that need not be done at all: unused-result and redundant-copy.
#include "rules/program_rules.h"

typedef struct Waste {
    uint64_t wasted, all; // occurrences
    double bytes;
} Waste;

static void drop(Program *program, uint32_t number, uint64_t wasted, Waste *waste)
{
    const Event *event = program_event(program, number);
    Change *change = program_touch(program, number);
    wasted = MIN(wasted, event->count);
    change->dropped = true;
    change->share = (double)wasted / (double)event->count;
    program->claimed[number] |= change->share > 0.5;
    waste->wasted += wasted;
    waste->all += wasted ? event->count : 0;
    waste->bytes += (double)wasted * (double)event->call.bytes;
}

// A few copies of a few bytes each are not worth anyone's attention.
static Level level_of_copies(const Program *program, Waste waste)
{
    Call all = {EVENT_COPY, .from = PLACE_PINNED, .bytes = (uint64_t)waste.bytes};
    bool slight = waste.wasted < MANY_COPIES &&
                  timeline_device_us(program->device, &all) < program->device->copy_call_us;
    return slight ? LEVEL_NOTE : LEVEL_WARNING;
}

// Whether the program times itself, and reads what some other launch of the kernel wrote.
static bool is_benchmarked(const Program *program, uint32_t kernel)
{
    bool timed = false, used = false;
    EACH_EVENT (number, program) {
        const Event *event = program_event(program, number);
        timed = timed || event->call.kind == EVENT_MARK;
        used = used || (event->call.kind == EVENT_LAUNCH && event->call.kernel == kernel &&
                        event->verdicts[VERDICT_UNUSED] < event->count);
    }
    return timed && used;
}

static const char *count_of(Arena *arena, Waste waste, const char *one, const char *many)
{
    const char *all = text_plural(arena, waste.all, one, many);
    return waste.wasted == waste.all
               ? all
               : arena_format(arena, "%s of %s", text_count(arena, waste.wasted), all);
}

// What is dropped would gain without limit, so it is judged among the program's work of its kind.
// Returns whether any of that is of use.
static bool touch_its_kind(Program *program, const Call *call)
{
    bool useful = false;
    EACH_EVENT (number, program) {
        const Event *event = program_event(program, number);
        if (event->call.kind == call->kind &&
            timeline_engine(&event->call) == timeline_engine(call)) {
            program_touch(program, number);
            useful = useful || event->verdicts[VERDICT_UNUSED] < event->count;
        }
    }
    return useful;
}

static void report_unused(Program *program, const EventNumbers *cause)
{
    Arena *arena = program->arena;
    const Event *first = program_event(program, cause->items[0]);
    Waste waste = {0};
    ARRAY_EACH (number, cause)
        drop(program, *number, program_event(program, *number)->verdicts[VERDICT_UNUSED], &waste);
    bool useful = touch_its_kind(program, &first->call);
    Finding finding = {RULE_UNUSED_RESULT, LEVEL_WARNING,
                       .caveat = "true of this run's input; ignore it in a warm-up or a benchmark"};
    if (first->call.kind == EVENT_LAUNCH) {
        // A program that keeps no kernel's result is only timing them.
        if (!useful || is_benchmarked(program, first->call.kernel))
            finding.level = LEVEL_NOTE;
        finding.message = arena_format(arena, "nothing reads what `%s` writes",
                                       program_kernel_name(program, cause->items[0]));
        finding.counted =
            arena_format(arena, "%s whose output was overwritten, freed or left unread",
                         count_of(arena, waste, "launch", "launches"));
        finding.help = "drop the launch, or check that its output goes where you meant it to";
    } else {
        finding.level = level_of_copies(program, waste);
        finding.message = "nothing reads what this copy writes";
        finding.counted =
            arena_format(arena, "%s, %s in all, overwritten, freed or left unread",
                         count_of(arena, waste, "copy", "copies"), text_bytes(arena, waste.bytes));
        finding.help = "drop the copy: a buffer that a kernel only writes needs no first value";
    }
    program_price(program, &finding);
    program_report(program, finding, cause);
}

void find_unused_results(Program *program)
{
    static const EventKind kinds[] = {EVENT_LAUNCH, EVENT_COPY};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        EACH_EVENT (number, program) {
            const Event *event = program_event(program, number);
            if (event->call.kind == kinds[i] && event->verdicts[VERDICT_UNUSED])
                program_choose(program, number);
        }
        Causes causes = program_take_causes(program);
        ARRAY_EACH (cause, &causes)
            report_unused(program, cause);
    }
}

static uint64_t needless(const Event *event)
{
    return event->verdicts[VERDICT_REPEATED] + event->verdicts[VERDICT_RETURNED];
}

static void word_redundant(Program *program, uint32_t number, Finding *finding)
{
    const Event *event = program_event(program, number);
    bool upload = timeline_engine(&event->call) == ENGINE_UPLOAD;
    const char *original = program_line_text(program, event->original);
    if (event->verdicts[VERDICT_REPEATED] >= event->verdicts[VERDICT_RETURNED]) {
        finding->message = upload ? "this copy sends the device what it already has"
                                  : "this copy fetches what the host already has";
        finding->help = "copy it once, outside the loop, and again only when it has changed";
    } else if (upload) {
        finding->message = "this copy sends back, unchanged, what was just fetched from the device";
        finding->help = arena_format(
            program->arena,
            "keep the data on the device: drop this copy, and fetch (%s) only at the end",
            original);
        finding->caveat = "priced without the fetches too: keep any that the host reads";
    } else {
        finding->message = "this copy fetches data that no kernel has changed";
        finding->help =
            arena_format(program->arena, "use the host's own copy, sent at %s", original);
    }
}

static void report_redundant(Program *program, const EventNumbers *cause)
{
    Waste waste = {0};
    uint32_t worst = cause->items[0];
    ARRAY_EACH (number, cause) {
        const Event *event = program_event(program, *number);
        drop(program, *number, needless(event) + event->verdicts[VERDICT_ROUND_TRIP], &waste);
        if (needless(event) * event->call.bytes >
            needless(program_event(program, worst)) * program_event(program, worst)->call.bytes)
            worst = *number;
    }
    Finding finding = {RULE_REDUNDANT_COPY, level_of_copies(program, waste),
                       .at = program_location(program, worst)};
    word_redundant(program, worst, &finding);
    finding.counted = arena_format(program->arena, "%s moved %s for nothing",
                                   count_of(program->arena, waste, "copy", "copies"),
                                   text_bytes(program->arena, waste.bytes));
    ARRAY_EACH (number, cause)
        program_touch(program, program_event(program, *number)->original);
    program_price(program, &finding);
    program_report(program, finding, cause);
}

void find_redundant_copies(Program *program)
{
    EACH_EVENT (number, program) {
        const Event *event = program_event(program, number);
        if (!needless(event) || program->claimed[number])
            continue;
        program_choose(program, number);
        // A round trip is one cause. The first fetch of a later one belongs to its own upload.
        const Event *original = program_event(program, event->original);
        if (original->verdicts[VERDICT_ROUND_TRIP] &&
            2 * event->verdicts[VERDICT_RETURNED] >= original->verdicts[VERDICT_ROUND_TRIP])
            program_join(program, number, event->original);
    }
    Causes causes = program_take_causes(program);
    ARRAY_EACH (cause, &causes)
        report_redundant(program, cause);
}
