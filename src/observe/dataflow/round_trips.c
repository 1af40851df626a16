// The host's arithmetic cannot be seen, so a fetched value is taken to have gone back on either of
// two signs. A number that is sent equals it, its root or the reciprocal of one of them, or keeps
// in proportion to one of those. Or a real number that is sent moves from step to step as no
// counter, clock, wave or decay does, while the value changes too.
#include "observe/dataflow/round_trips.h"

#include "support/bits.h"

#include <math.h>

enum {
    LARGEST_FETCH = 1 << 14, // bytes: the partial sums of a grid's blocks
    LARGEST_VALUE = 32,      // bytes: a few numbers
    MOST_FETCHES = 4,        // between two launches
    MOST_NUMBERS = 96,       // in one call
    FURTHEST_TAKER = 64,     // launches after a fetch
    REMEMBERED_CALLS = 1024,
    REMEMBERED_STEPS = 4,
};

typedef struct Numbers {
    double items[MOST_NUMBERS]; // NAN stands for bytes that can be no such number
    size_t count;
} Numbers;

// What a call sends: all the numbers that its bytes may be, and the likeliest reals among them.
typedef struct SentNumbers {
    Numbers any, reals;
} SentNumbers;

typedef struct Fetch {
    uint32_t event;
    Numbers numbers;
    Numbers growths;  // each real over what the event last fetched
    bool has_changed; // since then
    bool has_gone_back;
} Fetch;

typedef struct FetchedBefore {
    uint64_t contents; // a hash
    Numbers reals;
} FetchedBefore;

// Whether a number has always moved as a function of the step alone might.
typedef enum NumberCourse { COURSE_UNKNOWN, COURSE_SCHEDULED, COURSE_FREE } NumberCourse;

// The reals that one call sent the last few times, the latest first.
typedef struct SentBefore {
    Numbers reals[REMEMBERED_STEPS];
    NumberCourse courses[MOST_NUMBERS];
} SentBefore;

struct RoundTrips {
    Arena *arena;
    EventLog *log;
    Fetch fetches[MOST_FETCHES]; // the latest that had no launch between them
    size_t fetch_count;
    uint64_t launches; // since those
    Map contents;      // FetchedBefore, by event
    Map calls;         // SentBefore
};

RoundTrips *round_trips_new(Arena *arena, EventLog *log)
{
    RoundTrips *trips = ARENA_NEW(arena, RoundTrips);
    trips->arena = arena;
    trips->log = log;
    return trips;
}

static void add_number(Numbers *numbers, double value)
{
    if (numbers->count < MOST_NUMBERS)
        numbers->items[numbers->count++] = value;
}

// Reads a word of 4 or 8 bytes, both as an integer and as a real. Returns the real, or NAN.
static double add_word(Numbers *any, const char *bytes, size_t size)
{
    union {
        float f32;
        double f64;
        int32_t i32;
        int64_t i64;
    } word;
    memcpy(&word, bytes, size);
    bool is_real = size == 4 ? isnormal(word.f32) : isnormal(word.f64);
    double real = !is_real ? NAN : size == 4 ? word.f32 : word.f64;
    add_number(any, real);
    add_number(any, size == 4 ? word.i32 : (double)word.i64);
    return real;
}

// Bytes of no known type: a struct, or a copy's.
static void add_untyped(SentNumbers *sent, const char *bytes, size_t size)
{
    for (size_t at = 0; at + 4 <= size; at += 8) {
        double real = add_word(&sent->any, bytes + at, 4);
        if (at + 8 <= size) {
            uint64_t bits;
            memcpy(&bits, bytes + at, sizeof bits);
            add_word(&sent->any, bytes + at + 4, 4);
            double wide = add_word(&sent->any, bytes + at, 8);
            bool is_address = bits >> 44 && !(bits >> 47);
            real = is_address || !isnan(wide) ? wide : real;
        }
        add_number(&sent->reals, real);
    }
}

static void copy_numbers(Numbers *to, const Numbers *from)
{
    to->count = from->count;
    memcpy(to->items, from->items, from->count * sizeof *from->items);
}

// Each number over its earlier value, where it has changed by clearly more than rounding.
static void find_growths(Numbers *growths, const Numbers *now, const Numbers *before)
{
    static const double least_change = 2e-5;
    growths->count = 0;
    for (size_t i = 0; i < MIN(now->count, before->count); i++)
        if (fabs(now->items[i] / before->items[i] - 1) > least_change)
            add_number(growths, now->items[i] / before->items[i]);
}

void round_trips_fetch(RoundTrips *trips, uint32_t event, const void *bytes, uint64_t size)
{
    if (size > LARGEST_FETCH)
        return;
    trips->log->events.items[event].verdicts[VERDICT_FETCHED]++;
    if (trips->launches || trips->fetch_count == MOST_FETCHES)
        trips->fetch_count = 0;
    trips->launches = 0;
    SentNumbers fetched = {0};
    add_untyped(&fetched, bytes, size <= LARGEST_VALUE ? size : 0);
    void **slot = map_slot(trips->arena, &trips->contents, &event, sizeof event);
    FetchedBefore *before = *slot = *slot ? *slot : ARENA_NEW(trips->arena, FetchedBefore);
    uint64_t contents = bits_hash(bytes, size, 0);
    Fetch *fetch = &trips->fetches[trips->fetch_count++];
    *fetch = (Fetch){event, fetched.any, .has_changed = contents != before->contents};
    find_growths(&fetch->growths, &fetched.reals, &before->reals);
    before->contents = contents;
    copy_numbers(&before->reals, &fetched.reals);
}

static bool is_made_from(const Numbers *sent, const Numbers *fetched)
{
    static const double rounding = 4e-7; // of a few floats
    for (size_t i = 0; i < fetched->count; i++) {
        double value = fabs(fetched->items[i]);
        if (!(value > 0) || value == 1) // flags are equal by chance
            continue;
        double forms[] = {value, 1 / value, sqrt(value), 1 / sqrt(value)};
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            for (size_t j = 0; j < sent->count; j++)
                if (fabs(fabs(sent->items[j]) - forms[form]) <= rounding * forms[form])
                    return true;
    }
    return false;
}

// In a wave, a decay and a parabola, the moves on either side of each add up to the same multiple
// of it.
static void follow_course(SentBefore *before, size_t i, double value)
{
    static const double least_travel = 1e-3, most_error = 2e-5; // of the value
    double moves[REMEMBERED_STEPS], travel = 0, size = fabs(value);
    for (size_t step = 0; step < REMEMBERED_STEPS; step++) {
        moves[step] = value - before->reals[step].items[i];
        value = before->reals[step].items[i];
        travel += fabs(moves[step]);
        size = MAX(fabs(value), size);
    }
    if (!(travel > least_travel * size))
        return;
    double error = (moves[0] + moves[2]) * moves[2] - (moves[1] + moves[3]) * moves[1];
    if (fabs(error) > travel * MIN(most_error * size, least_travel * travel))
        before->courses[i] = COURSE_FREE;
    else if (before->courses[i] == COURSE_UNKNOWN)
        before->courses[i] = COURSE_SCHEDULED;
}

// Also gives the growths of the reals since the last such call.
static bool moves_irregularly(RoundTrips *trips, uint64_t key, const Numbers *reals,
                              Numbers *growths)
{
    static const double most_drift = 0.01; // of a clock's step, by rounding
    growths->count = 0;
    SentBefore *before = map_find(&trips->calls, &key, sizeof key);
    if (!before && trips->calls.count == REMEMBERED_CALLS)
        return false;
    if (!before)
        before = *map_slot(trips->arena, &trips->calls, &key, sizeof key) =
            ARENA_NEW(trips->arena, SentBefore);
    find_growths(growths, reals, &before->reals[0]);
    bool is_irregular = false;
    for (size_t i = 0; i < MIN(reals->count, before->reals[1].count); i++) {
        if (i < before->reals[REMEMBERED_STEPS - 1].count)
            follow_course(before, i, reals->items[i]);
        double step = reals->items[i] - before->reals[0].items[i];
        double last_step = before->reals[0].items[i] - before->reals[1].items[i];
        is_irregular |= step != 0 && before->courses[i] != COURSE_SCHEDULED &&
                        fabs(fabs(step) - fabs(last_step)) > most_drift * fabs(step);
    }
    for (size_t step = REMEMBERED_STEPS; step--;)
        copy_numbers(&before->reals[step], step ? &before->reals[step - 1] : reals);
    return is_irregular;
}

// `key` tells apart the uses of one line, such as a wrapper that updates several arrays.
static void judge_sent(RoundTrips *trips, uint32_t event, uint64_t key, const SentNumbers *sent)
{
    const Call *call = &trips->log->events.items[event].call;
    key = bits_hash((uint32_t[]){call->site, call->kernel}, 2 * sizeof(uint32_t), key);
    Numbers growths;
    bool is_irregular = moves_irregularly(trips, key, &sent->reals, &growths);
    for (Fetch *fetch = trips->fetches; fetch < trips->fetches + trips->fetch_count; fetch++) {
        if (fetch->has_gone_back ||
            !((is_irregular && fetch->has_changed) || is_made_from(&sent->any, &fetch->numbers) ||
              is_made_from(&growths, &fetch->growths)))
            continue;
        fetch->has_gone_back = true;
        trips->log->events.items[fetch->event].verdicts[VERDICT_SENT_BACK]++;
        trips->log->events.items[fetch->event].taker = event;
    }
}

void round_trips_upload(RoundTrips *trips, uint32_t event, const void *bytes, Range to)
{
    if (!trips->fetch_count || range_size(to) > LARGEST_VALUE)
        return;
    SentNumbers sent = {0};
    add_untyped(&sent, bytes, range_size(to));
    judge_sent(trips, event, to.start, &sent);
}

void round_trips_launch(RoundTrips *trips, uint32_t event, const HostLaunch *launch,
                        const BufferUses *uses)
{
    if (!trips->fetch_count || !launch->kernel || ++trips->launches > FURTHEST_TAKER)
        return;
    SentNumbers sent;
    sent.any.count = sent.reals.count = 0;
    ARRAY_EACH (each, &launch->kernel->parameters) {
        const PtxVariable *parameter = *each;
        const char *bytes = launch->parameters + parameter->offset;
        if (parameter->is_array || ptx_types[parameter->type].kind == PTX_KIND_BITS) {
            add_untyped(&sent, bytes, parameter->size);
        } else if (parameter->size == 4 || parameter->size == 8) {
            double real = add_word(&sent.any, bytes, parameter->size);
            add_number(&sent.reals, ptx_is_float(parameter->type) ? real : NAN);
        }
    }
    uint64_t outputs = 0;
    ARRAY_EACH (use, uses)
        outputs += range_size(use->ranges[DIRECTION_WRITE]) ? use->buffer->address : 0;
    judge_sent(trips, event, outputs, &sent);
}
