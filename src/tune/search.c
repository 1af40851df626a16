// A coordinate descent. It turns one knob at a time, trying its choices in the order of the time
// model, and goes round the knobs until none helps. A trial is only a few samples, and the least of
// many noisy figures is too low. So the best few then race the original afresh, and only that race
// is believed. Last, every change that the winner does not need is taken back.
#include "tune/search.h"

#include "support/bits.h"
#include "support/map.h"

#include <assert.h>

enum {
    FINALISTS = 3,
    BATCH = 64,   // built at once in an exhaustive search
    HOPELESS = 4, // failures, with no success, after which a knob is left alone
};

static const double worth_moving = 0.99; // a new leader must cost less than this share of the old

const char *const outcome_names[OUTCOME_COUNT] = {
#define X(constant, name) name,
    OUTCOMES(X)
#undef X
};

typedef ARRAY(Attempt *) Attempts;

typedef struct VariantSearch {
    Arena *arena;
    const SearchSubject *subject;
    SearchSettings settings;
    SearchResult *result;
    Map by_variant, by_identity; // attempts; by_identity has only those that have run
    Attempt *leader;
    bool spoils[SEARCH_MOST_KNOBS]
               // The choices that have failed, and are not tried again.
               [SEARCH_MOST_CHOICES];
} VariantSearch;

uint64_t search_space_size(const SearchSubject *subject)
{
    uint64_t size = 1;
    for (size_t knob = 0; knob < subject->knob_count; knob++)
        size = MIN(size * subject->choice_counts[knob], UINT32_MAX);
    return size;
}

static bool out_of_time(VariantSearch *search)
{
    return search->result->cut_short |=
           search->subject->budget_used(search->subject->context) > search->settings.trial_share;
}

// The attempts for some variants, which are built if they are new. An attempt counts as pruned
// until it is tried.
static Attempts build(VariantSearch *search, const Variant *variants, size_t count)
{
    Attempts all = {0}, fresh = {0};
    for (size_t i = 0; i < count; i++) {
        void **slot = map_slot(search->arena, &search->by_variant, &variants[i], sizeof *variants);
        if (!*slot) {
            Attempt *attempt = *slot = ARENA_NEW(search->arena, Attempt);
            *attempt = (Attempt){variants[i], OUTCOME_PRUNED};
            ARRAY_PUSH(search->arena, &fresh, attempt);
            ARRAY_PUSH(search->arena, &search->result->attempts, attempt);
        }
        ARRAY_PUSH(search->arena, &all, *slot);
    }
    if (fresh.count)
        search->subject->build(search->subject->context, fresh.items, fresh.count);
    return all;
}

static Attempt *twin_of(const VariantSearch *search, const Attempt *attempt)
{
    return map_find(&search->by_identity, &attempt->identity, sizeof attempt->identity);
}

static void try(VariantSearch *search, Attempt *attempt)
{
    if (attempt->outcome != OUTCOME_PRUNED)
        return;
    if (twin_of(search, attempt)) {
        attempt->outcome = OUTCOME_SAME;
        return;
    }
    *map_slot(search->arena, &search->by_identity, &attempt->identity, sizeof attempt->identity) =
        attempt;
    search->subject->try(search->subject->context, attempt);
    search->result->trials += attempt->outcome < OUTCOME_UNBUILT;
    if (attempt->outcome == OUTCOME_RIGHT &&
        (!search->leader || attempt->cost < worth_moving * search->leader->cost))
        search->leader = attempt;
}

// Unknown estimates come last, and ties stay in the order of the choices.
static int compare_estimates(const void *a, const void *b)
{
    const Attempt *left = *(Attempt *const *)a, *right = *(Attempt *const *)b;
    if (!left->estimated_us != !right->estimated_us)
        return left->estimated_us ? -1 : 1;
    if (left->estimated_us != right->estimated_us)
        return left->estimated_us < right->estimated_us ? -1 : 1;
    return memcmp(&left->variant, &right->variant, sizeof left->variant);
}

static void turn_knob(VariantSearch *search, size_t knob)
{
    const Attempt *from = search->leader;
    Variant variants[SEARCH_MOST_CHOICES];
    size_t count = search->subject->choice_counts[knob], successes = 0, failures = 0;
    for (size_t choice = 0; choice < count; choice++) {
        variants[choice] = from->variant;
        variants[choice].choices[knob] = choice;
    }
    Attempts attempts = build(search, variants, count);
    ARRAY_SORT(&attempts, compare_estimates);
    ARRAY_EACH (each, &attempts) {
        Attempt *attempt = *each;
        double limit_us = search->leader->estimated_us * search->settings.margin;
        bool *spoils = &search->spoils[knob][attempt->variant.choices[knob]];
        failures += *spoils;
        if (attempt == from || *spoils || (limit_us && attempt->estimated_us > limit_us))
            continue;
        if ((failures >= HOPELESS && !successes) || out_of_time(search))
            return;
        try(search, attempt);
        successes += attempt->outcome == OUTCOME_RIGHT;
        *spoils = attempt->outcome > OUTCOME_RIGHT && attempt->outcome < OUTCOME_UNBUILT;
        failures += *spoils;
    }
}

static void descend(VariantSearch *search)
{
    size_t knobs = search->subject->knob_count;
    for (size_t knob = 0, unmoved = 0; unmoved < knobs && !out_of_time(search);
         knob = (knob + 1) % knobs) {
        const Attempt *before = search->leader;
        turn_knob(search, knob);
        unmoved = search->leader == before ? unmoved + 1 : 1;
    }
}

static void try_everything(VariantSearch *search)
{
    const SearchSubject *subject = search->subject;
    uint64_t size = search_space_size(subject);
    for (uint64_t first = 0; first < size && !out_of_time(search); first += BATCH) {
        Variant variants[BATCH] = {0};
        size_t count = MIN(size - first, BATCH);
        for (size_t i = 0; i < count; i++)
            for (uint64_t knob = 0, rest = first + i; knob < subject->knob_count;
                 rest /= subject->choice_counts[knob++])
                variants[i].choices[knob] = rest % subject->choice_counts[knob];
        Attempts attempts = build(search, variants, count);
        for (size_t i = 0; i < count && !out_of_time(search); i++)
            try(search, attempts.items[i]);
    }
}

// Samples the entrants in turn, so that whatever drifts touches all alike. `contrasts[i]` compares
// entrant i with the first. One that fails now is taken for slower.
static void race(VariantSearch *search, const Attempt *const *entrants, size_t count,
                 Contrast *contrasts)
{
    double samples[FINALISTS + 1][STATISTICS_MOST_SAMPLES];
    bool failed[FINALISTS + 1] = {false};
    size_t rounds = search->settings.rounds;
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            size_t i = (round + turn) % count;
            samples[i][round] = failed[i] ? 0
                                          : search->subject->sample(search->subject->context,
                                                                    &entrants[i]->variant);
            failed[i] = samples[i][round] <= 0;
        }
    }
    for (size_t i = 0; i < count; i++)
        contrasts[i] = failed[0] || failed[i] ? (Contrast){.slower = true}
                                              : statistics_contrast(samples[0], samples[i], rounds);
}

static int compare_costs(const void *a, const void *b)
{
    double left = (*(Attempt *const *)a)->cost, right = (*(Attempt *const *)b)->cost;
    return (left > right) - (left < right);
}

// Races the best few against the original, and yields the winner.
static const Attempt *hold_final(VariantSearch *search)
{
    const Attempt *original = search->result->attempts.items[0],
                  *entrants[FINALISTS + 1] = {original};
    Attempts better = {0};
    ARRAY_EACH (attempt, &search->result->attempts)
        if ((*attempt)->outcome == OUTCOME_RIGHT && (*attempt)->cost < original->cost)
            ARRAY_PUSH(search->arena, &better, *attempt);
    ARRAY_SORT(&better, compare_costs);
    size_t count = MIN(better.count, FINALISTS) + 1, winner = 0;
    for (size_t i = 1; i < count; i++)
        entrants[i] = better.items[i - 1];
    Contrast contrasts[FINALISTS + 1];
    race(search, entrants, count, contrasts);
    for (size_t i = 1; i < count; i++)
        if (contrasts[i].faster && contrasts[i].speedup > contrasts[winner].speedup)
            winner = i;
    search->result->contrast = contrasts[winner];
    return entrants[winner];
}

// Takes back each change that the winner does not need. Every simpler variant is compared with the
// winner itself, so that small losses cannot add up.
static const Attempt *simplify(VariantSearch *search, const Attempt *winner)
{
    const Attempt *simplest = winner, *original = search->result->attempts.items[0];
    for (size_t knob = search->subject->knob_count; knob--;) {
        if (search->subject->budget_used(search->subject->context) > 1)
            break;
        Variant variant = simplest->variant;
        variant.choices[knob] = 0;
        if (!simplest->variant.choices[knob] ||
            !memcmp(&variant, &original->variant, sizeof variant))
            continue;
        Attempt *simpler = build(search, &variant, 1).items[0];
        try(search, simpler);
        const Attempt *tried =
            simpler->outcome == OUTCOME_SAME ? twin_of(search, simpler) : simpler;
        if (tried->outcome != OUTCOME_RIGHT || tried->cost > winner->cost * search->settings.margin)
            continue;
        Contrast contrasts[3];
        race(search, (const Attempt *[]){original, winner, tried}, 3, contrasts);
        if (contrasts[2].faster &&
            contrasts[2].speedup * STATISTICS_SMALLEST_GAIN > contrasts[1].speedup) {
            simpler->difference = tried->difference;
            simplest = simpler;
            search->result->contrast = contrasts[2];
        }
    }
    return simplest;
}

bool search_run(Arena *arena, const SearchSubject *subject, SearchSettings settings,
                SearchResult *result)
{
    assert(subject->knob_count <= SEARCH_MOST_KNOBS && settings.rounds <= STATISTICS_MOST_SAMPLES);
    *result = (SearchResult){0};
    VariantSearch search = {arena, subject, settings, result};
    try(&search, build(&search, &(Variant){0}, 1).items[0]);
    if (!search.leader)
        return false;
    if (settings.exhaustive)
        try_everything(&search);
    else
        descend(&search);
    result->best = simplify(&search, hold_final(&search));
    return true;
}
