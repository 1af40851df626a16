// The subject that search.h searches, for one launch: the workshop builds each variant, the
// forecaster estimates it, and the replay checks and measures it.
#include "tune/kernel.h"

#include "process/interrupt.h"
#include "process/process.h"
#include "tune/advice.h"
#include "tune/forecast.h"

#include <assert.h>
#include <math.h>

enum { TRIAL_SAMPLES = 3, REPORTED_SAMPLES = 9 };

// Power takes half a second a sample, and a slower variant may still be the more frugal.
static const SearchSettings for_time = {.rounds = 15, .trial_share = 0.85, .margin = 1.15};
static const SearchSettings for_energy = {.rounds = 5, .trial_share = 0.6, .margin = 1.4};

// Building stops after this share of the budget, so that what was built can still be tried.
static const double building_share = 0.6;

typedef struct Tuner {
    Arena *arena;
    Workshop *workshop;
    const KernelJob *job;
    Space space;
    Forecaster forecaster;
    Map built; // each BuiltVariant, by its Variant
    double started;
} Tuner;

static BuiltVariant *built_of(const Tuner *tuner, const Variant *variant)
{
    return map_find(&tuner->built, variant, sizeof *variant);
}

static void build(void *context, Attempt **attempts, size_t count)
{
    Tuner *tuner = context;
    Arena *arena = tuner->arena;
    BuiltVariant **variants = ARENA_ARRAY(arena, BuiltVariant *, count);
    for (size_t i = 0; i < count; i++) {
        const Variant *variant = &attempts[i]->variant;
        variants[i] = *map_slot(arena, &tuner->built, variant, sizeof *variant) =
            ARENA_NEW(arena, BuiltVariant);
        variants[i]->changes = space_changes(arena, &tuner->space, variant);
    }
    workshop_make(tuner->workshop, variants, count);
    for (size_t i = 0; i < count; i++) {
        Error error;
        const char *failure = variants[i]->failure;
        if (!failure && !forecast_check(tuner->workshop->gpu->device, variants[i], &error))
            failure = error.message;
        if (failure) {
            attempts[i]->outcome = OUTCOME_UNBUILT;
            attempts[i]->reason = arena_string(arena, failure);
            continue;
        }
        attempts[i]->identity = variants[i]->identity;
        attempts[i]->estimated_us = forecast(&tuner->forecaster, variants[i]).us;
    }
}

// Takes `count` samples, and stops at the first failure. The result's value is their median.
static ReplayResult time_launch(Replay *replay, const ReplayLaunch *launch, size_t count,
                                Summary *us)
{
    assert(count <= REPORTED_SAMPLES);
    double samples[REPORTED_SAMPLES];
    ReplayResult result = {REPLAY_RIGHT};
    for (size_t i = 0; i < count; i++) {
        if ((result = replay_time(replay, launch)).end != REPLAY_RIGHT)
            return result;
        samples[i] = result.value;
    }
    *us = statistics_summarise(samples, count);
    result.value = us->median;
    return result;
}

static ReplayResult measure_joules(Replay *replay, const ReplayLaunch *launch, double us)
{
    ReplayResult result = replay_power(replay, launch);
    result.value *= us / 1e6;
    return result;
}

static ReplayResult measure_cost(const Tuner *tuner, const ReplayLaunch *launch, size_t samples)
{
    Replay *replay = tuner->workshop->replay;
    bool for_joules = tuner->job->request->for_energy;
    Summary us;
    ReplayResult result = time_launch(replay, launch, for_joules ? TRIAL_SAMPLES : samples, &us);
    return for_joules && result.end == REPLAY_RIGHT ? measure_joules(replay, launch, result.value)
                                                    : result;
}

static void try(void *context, Attempt *attempt)
{
    static const Outcome outcomes[] = {[REPLAY_RIGHT] = OUTCOME_RIGHT,
                                       [REPLAY_WRONG] = OUTCOME_WRONG,
                                       [REPLAY_REFUSED] = OUTCOME_UNBUILT,
                                       [REPLAY_FAULTED] = OUTCOME_FAULTED,
                                       [REPLAY_HUNG] = OUTCOME_HUNG};
    Tuner *tuner = context;
    const BuiltVariant *built = built_of(tuner, &attempt->variant);
    progress_show(&tuner->workshop->gpu->progress,
                  arena_format(tuner->arena, "tuning %s: %s",
                               gpu_kernel_name(tuner->arena, built->launch.symbol),
                               advice_summary(tuner->arena, tuner->workshop->gpu->device, built)));
    ReplayResult result = replay_check(tuner->workshop->replay, &built->launch);
    attempt->difference = result.value;
    if (result.end == REPLAY_RIGHT)
        result = measure_cost(tuner, &built->launch, TRIAL_SAMPLES);
    attempt->outcome = outcomes[result.end];
    if (result.end == REPLAY_RIGHT)
        attempt->cost = result.value;
    else
        attempt->reason = arena_string(tuner->arena, result.reason.message);
}

static double sample(void *context, const Variant *variant)
{
    if (interrupt_has_come())
        return 0;
    ReplayResult result = measure_cost(context, &built_of(context, variant)->launch, 1);
    return result.end == REPLAY_RIGHT ? result.value : 0;
}

static double budget_used(void *context)
{
    const Tuner *tuner = context;
    return interrupt_has_come() ? INFINITY
                                : (process_clock() - tuner->started) / tuner->job->budget;
}

// The floating-point types that a kernel stores. If it stores only plain bits, those could be of
// any type that it computes in.
static Precisions precisions_of(const PtxListing *listing)
{
    Precisions stored = {0}, computed = {0};
    ARRAY_EACH (each, &listing->instructions) {
        const PtxInstruction *instruction = *each;
        PtxOpcode opcode = instruction->opcode;
        bool stores =
            (opcode == PTX_OP_ST || opcode == PTX_OP_ATOM || opcode == PTX_OP_RED) &&
            (instruction->spaces[0] == PTX_GLOBAL || instruction->spaces[0] == PTX_GENERIC);
        Precisions *seen = stores ? &stored : &computed;
        seen->floats |= instruction->types[0] == PTX_F32;
        seen->doubles |= instruction->types[0] == PTX_F64;
    }
    return stored.floats || stored.doubles ? stored : computed;
}

// Builds the original, lays out the space and opens the replay. A build with no limit on its
// registers shows how many the kernel would take.
static bool prepare(Tuner *tuner, Error *error)
{
    const TuneRequest *request = tuner->job->request;
    Workshop *workshop = tuner->workshop;
    BuiltVariant *original = ARENA_NEW(tuner->arena, BuiltVariant),
                 *unlimited = ARENA_NEW(tuner->arena, BuiltVariant);
    unlimited->changes.limit = LIMIT_NONE;
    workshop_make(workshop, (BuiltVariant *[]){original, unlimited}, 2);
    if (original->failure)
        return error_set(error, "%s", original->failure);
    SpaceFacts facts = {workshop->gpu->device,
                        workshop->capture,
                        original->listing,
                        original->resources,
                        unlimited->resources.registers,
                        request->run.program.sources.count,
                        request->unsafe,
                        tuner->job->macros};
    tuner->space = space_make(tuner->arena, &facts);
    ReplaySettings settings = {workshop->capture,
                               original->launch,
                               tuner->job->helpers,
                               request->run.settings.cold_caches,
                               precisions_of(original->listing),
                               request->tolerance,
                               request->unsafe};
    workshop->replay = replay_open(tuner->arena, &settings, error);
    return workshop->replay || error_wrap(error, "its launch cannot be replayed");
}

// The figures to report for a variant. The final race gave its time or its energy, and the other is
// measured now.
static TuneFigures figures_of(Tuner *tuner, const Attempt *attempt, Summary cost)
{
    const BuiltVariant *built = built_of(tuner, &attempt->variant);
    const ReplayLaunch *launch = &built->launch;
    Replay *replay = tuner->workshop->replay;
    TuneFigures figures = {launch->grid, launch->block, launch->dynamic_shared,
                           built->resources.registers, cost};
    if (tuner->job->request->for_energy) {
        figures.joules = cost.median;
        time_launch(replay, launch, REPORTED_SAMPLES, &figures.us);
    } else {
        figures.joules = measure_joules(replay, launch, cost.median).value;
    }
    figures.gbps = forecast(&tuner->forecaster, built).dram_bytes / figures.us.median / 1000;
    return figures;
}

// Whether every value of a macro gave the same code and launch. A macro's index is that of its
// knob, since those come first.
static bool is_idle(const Tuner *tuner, const SearchResult *search, size_t macro)
{
    size_t twins = 0;
    ARRAY_EACH (attempt, &search->attempts) {
        if (!(*attempt)->variant.choices[macro])
            continue;
        if ((*attempt)->outcome != OUTCOME_SAME)
            return false;
        twins++;
    }
    return twins && tuner->job->macros.items[macro].values.count > 1;
}

static void record_search(Tuner *tuner, const SearchResult *search, TunedKernel *tuned)
{
    Workshop *workshop = tuner->workshop;
    const Attempt *original = search->attempts.items[0];
    tuned->trials = search->trials;
    tuned->cut_short = search->cut_short;
    tuned->seconds = process_clock() - tuner->started;
    ARRAY_EACH (each, &search->attempts) {
        const Attempt *attempt = *each;
        const BuiltVariant *built = built_of(tuner, &attempt->variant);
        ARRAY_PUSH(tuner->arena, &tuned->attempts,
                   (TuneAttempt){advice_summary(tuner->arena, workshop->gpu->device, built),
                                 attempt->outcome, attempt->reason, attempt->estimated_us,
                                 attempt->cost});
    }
    for (size_t i = 0; i < tuner->job->macros.count; i++)
        if (is_idle(tuner, search, i))
            ARRAY_PUSH(tuner->arena, &tuned->idle_macros, tuner->job->macros.items[i].name);
    tuned->improved = search->best != original;
    tuned->gain = search->contrast.speedup;
    tuned->difference = search->best->difference;
    tuned->after = tuned->before = figures_of(tuner, original, search->contrast.before);
    if (tuned->improved) {
        tuned->after = figures_of(tuner, search->best, search->contrast.after);
        advice_give(workshop, built_of(tuner, &original->variant),
                    built_of(tuner, &search->best->variant), tuned);
    }
}

bool kernel_tune(Workshop *workshop, const KernelJob *job, TunedKernel *tuned, Error *error)
{
    const TuneRequest *request = job->request;
    SessionSettings session = {workshop->gpu->device, .jobs = workshop->jobs,
                               .cold_caches = request->run.settings.cold_caches};
    Tuner tuner = {
        workshop->arena, workshop, job,
        .forecaster = {workshop->arena, session, job->shape->us / (double)job->shape->launches},
        .started = process_clock()};
    workshop->deadline = tuner.started + job->budget * building_share;
    if (!prepare(&tuner, error))
        return false;
    SearchSubject subject = {&tuner, tuner.space.knobs.count, {0}, build, try, sample, budget_used};
    for (size_t i = 0; i < subject.knob_count; i++)
        subject.choice_counts[i] = tuner.space.knobs.items[i].count;
    tuned->variants = search_space_size(&subject);
    SearchSettings settings = request->for_energy ? for_energy : for_time;
    settings.exhaustive = request->exhaustive;

    SearchResult search;
    bool done = false;
    if (request->exhaustive && tuned->variants > SEARCH_MOST_VARIANTS)
        error_record(error, EXIT_CANNOT, "it has %s variants, and --exhaustive takes at most %s",
                     text_count(tuner.arena, tuned->variants),
                     text_count(tuner.arena, SEARCH_MOST_VARIANTS));
    else if (!search_run(tuner.arena, &subject, settings, &search))
        error_record(error, EXIT_CANNOT, "%s", search.attempts.items[0]->reason);
    else if (!(done = search.contrast.before.median > 0))
        error_record(error, EXIT_CANNOT,
                     interrupt_has_come() ? "it was interrupted"
                                          : "its original failed in the final race");
    if (done)
        record_search(&tuner, &search, tuned);
    replay_close(workshop->replay);
    return done;
}
