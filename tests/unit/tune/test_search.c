// The search, on made-up subjects whose best variant is known.
#include "testing.h"

#include "tune/search.h"

#include <math.h>

// A variant's cost is the product of a factor for each choice.
typedef struct Fake {
    double factors[4][8];
    Outcome outcomes[4][8];
    bool inert[4]; // the knob changes nothing that the GPU sees
    double noise, model_error;
    uint64_t seed;
    size_t tries, affordable_tries;
} Fake;

static const uint8_t choice_counts[] = {8, 6, 2, 3};
static const SearchSettings guided = {.rounds = 15, .trial_share = 0.85, .margin = 1.15};

static double uniform(uint64_t *seed)
{
    return (double)(test_random(seed) >> 11) / 0x1p53;
}

static Fake flat(uint64_t seed)
{
    Fake fake = {.seed = seed, .noise = 0.01, .affordable_tries = SIZE_MAX};
    for (size_t knob = 0; knob < COUNT_OF(choice_counts); knob++)
        for (size_t choice = 0; choice < choice_counts[knob]; choice++)
            fake.factors[knob][choice] = 1;
    return fake;
}

static double true_cost(const Fake *fake, const Variant *variant)
{
    double cost = 100;
    for (size_t knob = 0; knob < COUNT_OF(choice_counts); knob++)
        cost *= fake->factors[knob][variant->choices[knob]];
    return cost;
}

static void build(void *context, Attempt **attempts, size_t count)
{
    Fake *fake = context;
    for (size_t i = 0; i < count; i++) {
        Variant seen = attempts[i]->variant;
        for (size_t knob = 0; knob < COUNT_OF(choice_counts); knob++)
            seen.choices[knob] *= !fake->inert[knob];
        attempts[i]->identity = bits_hash(&seen, sizeof seen, 0);
        attempts[i]->estimated_us =
            true_cost(fake, &seen) * (1 + fake->model_error * uniform(&fake->seed));
    }
}

static double sample(void *context, const Variant *variant)
{
    Fake *fake = context;
    return true_cost(fake, variant) * (1 + fake->noise * uniform(&fake->seed));
}

static void try(void *context, Attempt *attempt)
{
    Fake *fake = context;
    fake->tries++;
    attempt->outcome = OUTCOME_RIGHT;
    for (size_t knob = 0; knob < COUNT_OF(choice_counts); knob++)
        attempt->outcome =
            MAX(attempt->outcome, fake->outcomes[knob][attempt->variant.choices[knob]]);
    attempt->cost = sample(fake, &attempt->variant);
}

static double budget_used(void *context)
{
    const Fake *fake = context;
    return (double)fake->tries / (double)fake->affordable_tries;
}

static bool search(Arena *arena, Fake *fake, SearchSettings settings, SearchResult *result)
{
    SearchSubject subject = {fake, COUNT_OF(choice_counts), {0}, build, try, sample, budget_used};
    memcpy(subject.choice_counts, choice_counts, sizeof choice_counts);
    return search_run(arena, &subject, settings, result);
}

TEST(comes_near_the_exhaustive_best_in_a_quarter_of_the_trials)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        Arena arena = {0};
        Fake fake = flat(seed);
        fake.model_error = 0.1;
        for (size_t knob = 0; knob < COUNT_OF(choice_counts); knob++)
            for (size_t choice = 1; choice < choice_counts[knob]; choice++)
                fake.factors[knob][choice] = 0.5 + uniform(&fake.seed);
        SearchSettings everything = guided;
        everything.exhaustive = true;
        SearchResult quick, full;
        assert_true(search(&arena, &fake, guided, &quick));
        assert_true(search(&arena, &fake, everything, &full));
        assert_int_equal(full.trials, 8 * 6 * 2 * 3);
        assert_true(4 * quick.trials <= full.trials);
        assert_true(true_cost(&fake, &quick.best->variant) <=
                    1.03 * true_cost(&fake, &full.best->variant));
        arena_free(&arena);
    }
}

TEST(noise_is_seldom_taken_for_a_gain)
{
    size_t fooled = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        Arena arena = {0};
        Fake fake = flat(seed);
        fake.noise = 0.2;
        SearchResult result;
        search(&arena, &fake, guided, &result);
        fooled += result.best != result.attempts.items[0];
        arena_free(&arena);
    }
    assert_in_range(fooled, 0, 10);
}

TEST(a_failure_never_wins_and_never_ends_the_search)
{
    Arena arena = {0};
    Fake fake = flat(1);
    for (Outcome outcome = OUTCOME_WRONG; outcome <= OUTCOME_HUNG; outcome++) {
        fake.factors[0][outcome] = 0.1;
        fake.outcomes[0][outcome] = outcome;
    }
    fake.factors[0][7] = 0.5;
    SearchResult result;
    search(&arena, &fake, guided, &result);
    assert_memory_equal(&result.best->variant, &(Variant){{7}}, sizeof(Variant));
    assert_true(fabs(result.contrast.speedup - 2) < 0.02);

    fake.outcomes[1][0] = OUTCOME_FAULTED;
    assert_false(search(&arena, &fake, guided, &result));
    arena_free(&arena);
}

TEST(the_model_prunes_and_twins_run_once)
{
    Arena arena = {0};
    Fake fake = flat(1);
    fake.noise = 0;
    fake.inert[1] = true;
    for (size_t choice = 1; choice < 8; choice++)
        fake.factors[0][choice] = 2;
    SearchResult result;
    search(&arena, &fake, guided, &result);
    size_t counts[OUTCOME_COUNT] = {0};
    ARRAY_EACH (attempt, &result.attempts)
        counts[(*attempt)->outcome]++;
    assert_int_equal(counts[OUTCOME_PRUNED], 7);
    assert_int_equal(counts[OUTCOME_SAME], 5);
    assert_int_equal(result.trials, 4);
    arena_free(&arena);
}

TEST(a_change_that_hardly_helps_is_taken_back)
{
    Arena arena = {0};
    Fake fake = flat(1);
    fake.noise = 0;
    fake.factors[0][3] = 0.5;
    fake.factors[2][1] = 0.988;
    SearchResult result;
    search(&arena, &fake, guided, &result);
    assert_memory_equal(&result.best->variant, &(Variant){{3}}, sizeof(Variant));
    arena_free(&arena);
}

TEST(the_budget_ends_it_with_the_best_so_far)
{
    Arena arena = {0};
    Fake fake = flat(1);
    fake.factors[0][5] = fake.factors[3][1] = 0.5;
    fake.affordable_tries = 2;
    SearchResult result;
    search(&arena, &fake, guided, &result);
    assert_true(result.cut_short);
    assert_int_equal(result.trials, 2);
    assert_memory_equal(&result.best->variant, &(Variant){{5}}, sizeof(Variant));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comes_near_the_exhaustive_best_in_a_quarter_of_the_trials),
        cmocka_unit_test(noise_is_seldom_taken_for_a_gain),
        cmocka_unit_test(a_failure_never_wins_and_never_ends_the_search),
        cmocka_unit_test(the_model_prunes_and_twins_run_once),
        cmocka_unit_test(a_change_that_hardly_helps_is_taken_back),
        cmocka_unit_test(the_budget_ends_it_with_the_best_so_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
