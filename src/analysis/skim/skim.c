// A launch runs if it is the first of its kind, if no exemplar is near it, or now and then as a
// check. While a budget lasts, cheap ones all run, so that a small program keeps its right results.
#include "analysis/skim/skim.h"

#include "analysis/fold.h"
#include "analysis/skim/effects.h"
#include "observe/counting/counting.h"
#include "support/bits.h"

#include <math.h>

enum { MOST_NEW_RESULTS = 8, VAST_BUFFER = 1 << 30, CHECKS_WHILE_DRIFTING = 32 };
static const double SAME_WORK = 0.02; // how far two samples of one launch may differ
static const double ERRATIC = 2;      // times the work that was foretold, or that share of it
static const double OUTLIER = 20;     // times the work of a mean block
// In units of effort.
static const double LEAVING_OUT = 1500, RESUMING = 1e6, SCATTERED_LINE = 8;

static double blocks_of(const SkimLaunch *launch)
{
    return (double)dim3_volume(launch->alone->grid);
}

static void find_series(SkimLaunch *launch)
{
    Session *session = launch->session;
    KernelRecord *record = launch->kernel;
    if (!record->skim) {
        record->skim = ARENA_NEW(&session->arena, SkimKernel);
        record->skim->study = study_kernel(&session->arena, record->listing);
    }
    SkimKernel *kernel = record->skim;
    const ExecLaunch *exec = launch->observed->exec;
    const Call *call = launch->observed->call;
    uint32_t key[] = {call ? call->site : 0, exec->block.x, exec->block.y, exec->block.z};
    void **slot = map_slot(&session->arena, &kernel->by_site, key, sizeof key);
    if (!*slot) {
        *slot = *ARRAY_PUSH(&session->arena, &kernel->series, series_create(&session->arena));
        memset(&session->skim->looks, 0, sizeof session->skim->looks);
    }
    launch->series = *slot;
    launch->series->launches++;
    launch->uses = &kernel->uses;
    launch->rounds.spread = kernel->spread;
    kernel->latest = ++session->skim->launches;
    study_launch(&kernel->study, exec, session->settings.memory, &session->skim->ledger,
                 &launch->arguments);
    const Exemplar *latest = launch->series->latest;
    launch->arguments.place[PLACE_SETTINGS] =
        latest ? exemplar_settings(session, latest, &launch->arguments) : 0;
    launch->nearest = series_nearest(launch->series, &launch->arguments, &launch->distance);
}

// An exemplar that ran on right data is worth more than a later launch on wrong data.
static bool would_go_astray(const SkimLaunch *launch)
{
    return launch->distance <= 1 && launch->steering.uncomputed && !launch->nearest->was_guessed;
}

// Whether running the launch may show something that the nearest exemplar does not.
static bool is_worth_measuring(const SkimLaunch *launch, bool can_run_whole)
{
    const Series *series = launch->series;
    const Exemplar *nearest = launch->nearest;
    if (launch->distance > 1)
        return true;
    if (nearest->was_cut || would_go_astray(launch))
        return false;
    // An argument that drifts may pass a bound at which the kernel does something else.
    if (launch->distance > 0 && series->left_out >= series->launches / CHECKS_WHILE_DRIFTING &&
        (series->is_erratic ||
         nearest->whole_effort + RESUMING < launch->rounds.allowance.sample / 2))
        return true;
    if (nearest->is_first && nearest == series->latest && !launch->session->settings.cold_caches)
        return true;
    return series->left_out >= series->gap &&
           (can_run_whole || series->is_erratic ||
            (launch->steering.has_changed && !launch->steering.uncomputed));
}

// Sets the launch's allowance. False if it is to be left out.
static bool allow(SkimLaunch *launch)
{
    Skim *skim = launch->session->skim;
    Series *series = launch->series;
    const Exemplar *nearest = launch->nearest;
    Rounds *rounds = &launch->rounds;
    rounds->allowance = effort_allowance(&skim->budget, 0);
    if (!nearest) {
        series->samples++;
        return true;
    }
    launch->steering = exemplar_assume_uses(launch->session, nearest, &launch->arguments,
                                            blocks_of(launch), launch->uses);
    UseSummary summary = effects_summarise(launch);
    launch->changes_nothing = summary.is_unchanged && nearest->hash == launch->arguments.hash;
    double whole = nearest->whole_effort * blocks_of(launch) / nearest->blocks;
    double fresh_bytes = ledger_fresh_bytes(&skim->ledger, launch->uses, rounds->spread);
    bool is_cheap = !nearest->was_cut && whole <= rounds->allowance.whole &&
                    fresh_bytes <= rounds->allowance.fresh_bytes;
    rounds->is_known_cheap = is_cheap && launch->distance <= 1 &&
                             (whole < rounds->allowance.sample / 16 ||
                              (launch->distance == 0 && !launch->steering.has_changed));
    bool is_new = summary.writes_new_buffer && series->new_results < MOST_NEW_RESULTS;
    launch->is_for_data =
        is_cheap && !would_go_astray(launch) && effort_affords_ram(&skim->budget, fresh_bytes) &&
        (is_new || effort_affords_repeat(&skim->budget, whole,
                                         launch->changes_nothing || summary.reads_uncomputed));
    series->new_results += is_new;
    if (launch->is_for_data)
        return true;

    rounds->allowance = effort_allowance(&skim->budget, series->samples);
    bool can_run_whole = is_cheap && whole <= rounds->allowance.whole;
    rounds->is_known_cheap &= can_run_whole;
    // Even one block may cost more than is allowed. The launches left out then save up for it.
    double least =
        launch->kernel->kernel.polls
            ? nearest->effort
            : fmin(nearest->effort, 3 * nearest->whole_effort / nearest->blocks + RESUMING);
    if (effort_is_exhausted(&skim->budget))
        return false;
    if (summary.writes_flag && can_run_whole)
        return true;
    bool runs = is_worth_measuring(launch, can_run_whole) &&
                (double)(series->left_out + 1) * rounds->allowance.sample >= least;
    series->samples += runs;
    return runs;
}

static void leave_out(SkimLaunch *launch, SessionResult *result)
{
    Session *session = launch->session;
    Exemplar *nearest = launch->nearest;
    session->skim->has_left_out = true;
    session->skim->budget.spent += LEAVING_OUT;
    launch->series->left_out++;
    nearest->used_at = launch->series->launches;
    effects_of_leaving_out(launch);
    result->exec.status = EXEC_DONE;
    result->uses = launch->uses;
    session->other_launches += !launch->kernel->selected;
    if (!launch->kernel->selected)
        return;
    fold_arguments(session, launch->kernel, launch->observed->exec->parameters);
    result->estimated_us =
        exemplar_estimate_us(session->settings.device, nearest, blocks_of(launch));
    nearest->owed_launches++;
    nearest->owed_blocks += blocks_of(launch);
    nearest->owed_us += result->estimated_us;
}

bool skim_leaves_out(SkimLaunch *launch, SessionResult *result)
{
    Session *session = launch->session;
    Rounds *rounds = &launch->rounds;
    find_series(launch);
    if (!allow(launch)) {
        leave_out(launch, result);
        return true;
    }
    rounds->arena = &launch->arena;
    rounds->device = session->settings.device;
    rounds->listing = launch->kernel->listing;
    rounds->kernel = launch->kernel->exec;
    rounds->weights = launch->kernel->skim->study.weights;
    rounds->ledger = &session->skim->ledger;
    rounds->footprint = session->skim->footprint;
    for (size_t i = 0; i < launch->arguments.pointer_count; i++) {
        const Buffer *buffer = launch->arguments.pointers[i].buffer;
        rounds->has_vast_buffer |=
            buffer->size > VAST_BUFFER + ledger_entry(rounds->ledger, buffer)->resident;
    }
    return false;
}

// A launch that is measured stands for many, and may differ from the last, so its L1 is traced too.
void skim_plan_counting(const SkimLaunch *launch, RecorderLaunch *plan)
{
    plan->part = &launch->rounds.part;
    plan->trace_l1 |= !launch->is_for_data && !launch->rounds.is_known_cheap;
    if (launch->kernel->kernel.polls)
        plan->shape.leading = launch->observed->exec->resident_blocks;
}

bool skim_execute(SkimLaunch *launch, ExecResult *result, Error *error)
{
    const Counting *counting = launch->observed->counting;
    launch->rounds.recorder = counting ? counting->recorder : NULL;
    return rounds_run(&launch->rounds, launch->observed->exec, result, error);
}

// The weights of instructions cannot know which accesses touch many lines.
static void charge(SkimLaunch *launch)
{
    Rounds *rounds = &launch->rounds;
    EffortBudget *budget = &launch->session->skim->budget;
    double scattering = SCATTERED_LINE * launch->alone->workload.cost.counters.l1_lines;
    double fixed = effort_of_launch(launch->kernel->listing->instructions.count);
    rounds->whole_effort += fixed + scattering;
    rounds->effort +=
        fixed + scattering / rounds->scale + (launch->series->left_out ? RESUMING : 0);
    budget->spent += rounds->effort;
    budget->on_repeats += launch->is_for_data ? rounds->effort : 0;
}

// In its work as well as its time, since a short launch's time is mostly that of starting it.
static double error_of_nearest(const SkimLaunch *launch, const SessionResult *result)
{
    const Exemplar *nearest = launch->nearest;
    double blocks = blocks_of(launch), times = blocks / nearest->blocks;
    double error = fabs(launch->rounds.whole_effort / (nearest->whole_effort * times) - 1);
    if (!nearest->group)
        return error;
    double us = exemplar_estimate_us(launch->session->settings.device, nearest, blocks);
    return fmax(error, fabs(result->estimated_us / us - 1));
}

// A few heavy blocks that the data picks may mean heavier ones among those that did not run.
static bool has_outliers(const SkimLaunch *launch)
{
    return !launch->rounds.part.is_whole && launch->kernel->skim->study.is_steered_by_data &&
           launch->alone->workload.imbalance.longest > OUTLIER;
}

static bool is_unforeseen(const SkimLaunch *launch)
{
    const Exemplar *nearest = launch->nearest;
    if (!nearest || launch->distance > 1 || launch->guess == PTX_STEERS_ADDRESSES)
        return false;
    double times =
        launch->rounds.whole_effort / blocks_of(launch) / (nearest->whole_effort / nearest->blocks);
    return times > ERRATIC || times < 1 / ERRATIC;
}

static void keep_exemplar(SkimLaunch *launch, GroupRecord *group, const SessionResult *result)
{
    Session *session = launch->session;
    Series *series = launch->series;
    const Rounds *rounds = &launch->rounds;
    Exemplar *kept = launch->nearest;
    if (kept)
        series_learn(series, kept, &launch->arguments, error_of_nearest(launch, result));
    bool is_first = !kept || launch->distance > 1;
    bool did_the_same = !is_first && !kept->is_first && kept->blocks == blocks_of(launch) &&
                        fabs(rounds->whole_effort / kept->whole_effort - 1) < SAME_WORK;
    bool is_right = launch->is_right || (launch->changes_nothing && kept && kept->was_right);
    if (is_first)
        kept = series_make_room(session, launch->kernel, series, &session->skim->exemplar_bytes);
    exemplar_settle(session, launch->kernel, kept);
    memcpy(kept->place, launch->arguments.place, launch->arguments.coordinates * sizeof(double));
    kept->blocks = blocks_of(launch);
    kept->effort = rounds->effort;
    kept->whole_effort = rounds->whole_effort;
    kept->is_first = is_first;
    kept->was_cut = rounds->ending >= ROUNDS_CUT;
    kept->was_guessed = launch->guess;
    kept->used_at = series->launches;
    kept->unseen = launch->unseen;
    kept->was_right = is_right;
    kept->ended_at = session->skim->ledger.clock;
    kept->hash = launch->arguments.hash;
    exemplar_keep_uses(&session->arena, kept, launch->uses, &launch->arguments);
    ARRAY_EACH (each, &kept->uses)
        each->steers = effects_steering(launch, each->use.buffer);
    kept->place[PLACE_SETTINGS] = exemplar_settings(session, kept, &launch->arguments);
    if (group)
        exemplar_keep_counts(session, launch->kernel, kept, group, result->exec.counts,
                             &launch->alone->workload, did_the_same);
    series->latest = kept;
    series->left_out = 0;
}

void skim_end(SkimLaunch *launch, GroupRecord *group, SessionResult *result)
{
    SkimKernel *kernel = launch->kernel->skim;
    Series *series = launch->series;
    kernel->spread = launch->rounds.spread;
    charge(launch);
    bool surprises = series->left_out && is_unforeseen(launch);
    effects_note_writes(launch);
    keep_exemplar(launch, group, result);
    // The new exemplar may be the odd one out, so the next launch is checked too.
    series->gap = surprises ? 0 : series->gap;
    series->is_erratic |= surprises;
    kernel->doubt = MAX(kernel->doubt, surprises              ? DOUBT_ERRATIC
                                       : has_outliers(launch) ? DOUBT_UNEVEN
                                                              : DOUBT_NONE);
    result->exec.counts = NULL;
    arena_free(&launch->arena);
}

void skim_settle(Session *session, const KernelRecord *kernel)
{
    if (!kernel->skim)
        return;
    ARRAY_EACH (series, &kernel->skim->series)
        ARRAY_EACH (exemplar, &(*series)->exemplars)
            exemplar_settle(session, kernel, *exemplar);
}
