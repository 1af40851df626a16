// Finds a log's loops. Sizes, grids, buffers and streams vary from step to step, so calls are told
// apart only by their *statement*: the line, and what it does.
//
// A launch that is made again spans the calls between, and spans that overlap are one loop. So no
// two steps need be alike, and inner loops and occasional output fall inside. The loop then takes
// in the copies and waits that open its first step and close its last.
#include "profile/steps.h"

#include "support/bits.h"
#include "support/text.h"

enum {
    FEW_STEPS = 8,    // fewer may be a helper that is called for several arrays, or a warm-up
    MOST_PASSES = 32, // of a reduction, which halves its grid each time
    UNLIKE = 4,       // sizes and counts that differ by this factor are of different things
    DWARFED = 10,
};

typedef struct HostStatement {
    bool is_launch;
    uint64_t count, first, last; // in the whole log

    // In the candidate with the number `candidate`.
    size_t candidate;
    uint64_t inside, most_bytes;
    uint64_t visits, visited_at; // a burst with no launch between its calls is one visit
    uint64_t taken;              // at the two ends
    // How many of the commonest launch come between two of this one.
    uint64_t seen, seen_at, gap;
    bool gap_varies;
} HostStatement;

// A span of repeated launches, which may be a loop.
typedef struct LoopCandidate {
    uint64_t first, end;
    ARRAY(HostStatement *) launches; // those that repeat, in order
    HostStatement *leader;
    uint64_t steps;
    double kernels_us; // of those
    float widest;      // of them, as a share of the device
    // Of the launches that are made just once:
    double once_before_us;
    double once_inside_us;
    uint64_t once_inside;
    bool waits, is_dropped;
} LoopCandidate;

typedef struct Finder {
    Arena *arena;
    const EventLog *log;
    HostStatement **statements; // by event
    uint64_t calls;
    ARRAY(LoopCandidate) candidates;
    double once_us;         // of all launches that are made just once
    double longest_once_us; // of one of them,
    float longest_share;    // and how much of the device that one fills
    size_t run;             // where event_at last looked
    uint64_t run_first;
} Finder;

static uint64_t calls_in(const EventRun *run)
{
    return (uint64_t)run->length * run->repeats;
}

// Quick for a place near the last one.
static uint32_t event_at(Finder *finder, uint64_t place)
{
    const EventRun *runs = finder->log->runs.items;
    while (place < finder->run_first)
        finder->run_first -= calls_in(&runs[--finder->run]);
    while (place - finder->run_first >= calls_in(&runs[finder->run]))
        finder->run_first += calls_in(&runs[finder->run++]);
    return runs[finder->run].first +
           (uint32_t)((place - finder->run_first) % runs[finder->run].length);
}

static HostStatement *statement_at(Finder *finder, uint64_t place)
{
    return finder->statements[event_at(finder, place)];
}

static const Call *call_at(Finder *finder, uint64_t place)
{
    return &finder->log->events.items[event_at(finder, place)].call;
}

static void find_statements(Finder *finder)
{
    const EventLog *log = finder->log;
    Map known = {0};
    finder->statements = ARENA_ARRAY(finder->arena, HostStatement *, log->events.count);
    for (size_t i = 0; i < log->events.count; i++) {
        const Call *call = &log->events.items[i].call;
        uint32_t key[] = {call->kind, call->site, call->kernel, call->device, call->from, call->to};
        void **slot = map_slot(finder->arena, &known, key, sizeof key);
        finder->statements[i] = *slot = *slot ? *slot : ARENA_NEW(finder->arena, HostStatement);
        finder->statements[i]->is_launch = call->kind == EVENT_LAUNCH;
    }
    for (EventCursor at = {log}; events_next(&at); finder->calls++) {
        HostStatement *statement = finder->statements[at.event];
        if (!statement->count++)
            statement->first = finder->calls;
        statement->last = finder->calls;
    }
}

static void note_launch(Finder *finder, LoopCandidate *open, const Event *event, bool repeats)
{
    double us = event->device_us / (double)event->count;
    if (repeats) {
        open->kernels_us += us;
        open->widest = MAX(open->widest, event->call.share);
        return;
    }
    finder->once_us += us;
    if (us > finder->longest_once_us) {
        finder->longest_once_us = us;
        finder->longest_share = event->call.share;
    }
    if (open) {
        open->once_inside++;
        open->once_inside_us += us;
    }
}

static void find_candidates(Finder *finder)
{
    LoopCandidate *open = NULL;
    uint64_t place = 0;
    for (EventCursor at = {finder->log}; events_next(&at); place++) {
        const Event *event = &finder->log->events.items[at.event];
        HostStatement *statement = finder->statements[at.event];
        open = open && place < open->end ? open : NULL;
        if (statement->is_launch && statement->count > 1 && statement->first == place) {
            if (!open)
                open = ARRAY_PUSH(finder->arena, &finder->candidates,
                                  (LoopCandidate){place, .once_before_us = finder->once_us});
            open->end = MAX(open->end, statement->last + 1);
            ARRAY_PUSH(finder->arena, &open->launches, statement);
        }
        if (statement->is_launch)
            note_launch(finder, open, event, open && statement->count > 1);
        else if (open)
            open->waits |= event->call.blocking || event->call.kind == EVENT_WAIT_STREAM ||
                           event->call.kind == EVENT_WAIT_DEVICE;
    }
}

// ---- How many steps

// The first of the launches whose count the most others share.
static HostStatement *commonest_launch(Finder *finder, const LoopCandidate *candidate)
{
    Map votes = {0};
    uintptr_t most = 0;
    HostStatement *commonest = candidate->launches.items[0];
    ARRAY_EACH (launch, &candidate->launches) {
        void **slot = map_slot(finder->arena, &votes, &(*launch)->count, sizeof(uint64_t));
        *slot = (void *)((uintptr_t)*slot + 1);
    }
    ARRAY_EACH (launch, &candidate->launches) {
        uintptr_t count = (uintptr_t)map_find(&votes, &(*launch)->count, sizeof(uint64_t));
        commonest = count > most ? *launch : commonest;
        most = MAX(most, count);
    }
    return commonest;
}

// A rarer launch that comes at even intervals is output, every so many steps. One that comes at
// uneven intervals is the step, and the common ones are its solver.
static HostStatement *find_leader(Finder *finder, const LoopCandidate *candidate)
{
    HostStatement *common = commonest_launch(finder, candidate), *leader = common;
    uint64_t passed = 0;
    for (uint64_t place = candidate->first; place < candidate->end; place++) {
        HostStatement *statement = statement_at(finder, place);
        passed += statement == common;
        if (!statement->is_launch || statement->count >= common->count)
            continue;
        uint64_t gap = passed - statement->seen_at;
        // Two occurrences have one gap, so it is compared with what lies beyond them.
        if (statement->seen && statement->count == 2)
            statement->gap_varies =
                (!statement->seen_at || passed == common->count) && 2 * gap != common->count;
        statement->gap_varies |= statement->seen > 1 && gap != statement->gap;
        statement->seen++;
        statement->seen_at = passed;
        statement->gap = gap;
    }
    ARRAY_EACH (launch, &candidate->launches)
        if ((*launch)->gap_varies && (leader == common || (*launch)->count > leader->count))
            leader = *launch;
    return leader;
}

// ---- Repeats that are no step

static bool is_one_library_call(Finder *finder, const LoopCandidate *candidate)
{
    ARRAY_EACH (launch, &candidate->launches)
        if (!text_starts_with(finder->log->kernels.items[call_at(finder, (*launch)->first)->kernel],
                              "_ZN3cub"))
            return false;
    return candidate->steps <= FEW_STEPS && !candidate->waits;
}

// A step works on all that its set-up made. Far less work on far fewer threads is only a detail.
static bool is_trivial(const Finder *finder, const LoopCandidate *candidate)
{
    return finder->longest_once_us > DWARFED * candidate->kernels_us &&
           finder->longest_share >= UNLIKE * candidate->widest;
}

// Whether it serves launches that are made once: it fills their arrays, or sums their results.
static bool serves_single_launches(Finder *finder, const LoopCandidate *candidate, bool is_last)
{
    // In a run that was cut in its second step, the rest of the first is made just once.
    bool may_be_cut = candidate->end == finder->calls && candidate->steps == 2;
    double after_us =
        finder->once_us - candidate->once_before_us - (may_be_cut ? candidate->once_inside_us : 0);
    bool is_one_kernel = candidate->launches.count == 1;
    bool shrinks = call_at(finder, candidate->leader->last)->share <
                   call_at(finder, candidate->leader->first)->share;
    bool alternates = candidate->steps > 2 && 2 * candidate->once_inside >= candidate->steps;
    return (alternates && candidate->once_inside_us > candidate->kernels_us) ||
           (is_last && after_us > DWARFED * candidate->kernels_us) ||
           (is_one_kernel && candidate->steps < FEW_STEPS &&
            after_us > candidate->kernels_us / 2) ||
           (is_one_kernel && shrinks && candidate->steps <= MOST_PASSES &&
            candidate->once_before_us > candidate->kernels_us);
}

static void judge_candidates(Finder *finder)
{
    const LoopCandidate *later = NULL; // the longest loop that follows
    for (size_t i = finder->candidates.count; i-- > 0;) {
        LoopCandidate *candidate = &finder->candidates.items[i];
        candidate->leader = find_leader(finder, candidate);
        candidate->steps = candidate->leader->count;
        bool warms_up = later && candidate->steps < FEW_STEPS &&
                        later->steps >= UNLIKE * candidate->steps &&
                        later->kernels_us >= UNLIKE * candidate->kernels_us;
        candidate->is_dropped = warms_up || is_one_library_call(finder, candidate) ||
                                is_trivial(finder, candidate) ||
                                serves_single_launches(finder, candidate, !later);
        if (!candidate->is_dropped && (!later || candidate->kernels_us > later->kernels_us))
            later = candidate;
    }
}

// ---- The two ends

static void count_statements(Finder *finder, const LoopCandidate *candidate, size_t number)
{
    uint64_t launches = 0;
    for (uint64_t place = candidate->first; place < candidate->end; place++) {
        uint32_t event = event_at(finder, place);
        HostStatement *statement = finder->statements[event];
        if (statement->candidate != number) {
            statement->candidate = number;
            statement->inside = statement->most_bytes = statement->visits = statement->taken = 0;
        }
        launches += statement->is_launch;
        statement->inside++;
        statement->most_bytes =
            MAX(statement->most_bytes, finder->log->events.items[event].call.bytes);
        statement->visits += !statement->visits || statement->visited_at != launches;
        statement->visited_at = launches;
    }
}

// The two ends together get no more of a statement than lies between two steps. A helper that
// copies may also serve the set-up, with far more bytes.
static bool take_in(Finder *finder, size_t number, uint64_t place)
{
    HostStatement *statement = statement_at(finder, place);
    if (statement->is_launch || statement->candidate != number ||
        statement->taken >= divide_up(statement->inside, statement->visits) ||
        call_at(finder, place)->bytes / UNLIKE > statement->most_bytes)
        return false;
    statement->taken++;
    return true;
}

// A run that was cut ends with the start of a step. That part would skew the shares, so it is left
// out.
static void drop_unfinished_step(Finder *finder, LoopCandidate *candidate)
{
    const HostStatement *opener = candidate->launches.items[0];
    if (candidate->end < finder->calls || opener->count != candidate->steps)
        return;
    uint64_t previous = opener->last - 1;
    while (statement_at(finder, previous) != opener)
        previous--;
    Finder behind = *finder;
    for (uint64_t place = opener->last; place < candidate->end; place++, previous++)
        if (previous == opener->last ||
            statement_at(finder, place) != statement_at(&behind, previous))
            return;
    // A solver that only took fewer turns has made each of its launches.
    bool lacks_a_launch = false;
    for (; previous < opener->last; previous++) {
        const HostStatement *statement = statement_at(finder, previous);
        lacks_a_launch |= statement->is_launch && statement->last < opener->last;
    }
    if (lacks_a_launch) {
        candidate->end = opener->last;
        candidate->steps--;
    }
}

static void add_loop(Arena *arena, Finder *finder, LoopCandidate *candidate, Steps *steps)
{
    size_t number = steps->loops.count + 1;
    uint64_t free_from =
        steps->stretches.count ? steps->stretches.items[steps->stretches.count - 1].end : 0;
    count_statements(finder, candidate, number);
    while (candidate->end < finder->calls && take_in(finder, number, candidate->end))
        candidate->end++;
    while (candidate->first > free_from && take_in(finder, number, candidate->first - 1))
        candidate->first--;
    drop_unfinished_step(finder, candidate);
    ARRAY_PUSH(arena, &steps->loops,
               (StepLoop){candidate->steps, event_at(finder, candidate->leader->first)});

    StepStretch *open = NULL;
    for (uint64_t place = candidate->first; place < candidate->end; place++) {
        uint32_t event = event_at(finder, place);
        const HostStatement *statement = finder->statements[event];
        if (statement->visits == 1 && !statement->taken && candidate->steps > 1) {
            open = NULL;
            continue;
        }
        if (!open)
            open = ARRAY_PUSH(arena, &steps->stretches,
                              (StepStretch){place, .loop = (uint32_t)number - 1});
        open->end = place + 1;
        steps->in_step[event]++;
    }
}

Steps steps_find(Arena *arena, const EventLog *log)
{
    Arena scratch = {0};
    Finder finder = {&scratch, log};
    Steps steps = {log, .in_step = ARENA_ARRAY(arena, uint64_t, log->events.count)};
    find_statements(&finder);
    find_candidates(&finder);
    judge_candidates(&finder);
    ARRAY_EACH (candidate, &finder.candidates)
        if (!candidate->is_dropped)
            add_loop(arena, &finder, candidate, &steps);
    arena_free(&scratch);
    return steps;
}
