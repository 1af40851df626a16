// A launch runs if it is the first of its kind, if no exemplar is near it, or now and then as a
// check. While a budget lasts, cheap ones all run, so that a small program keeps its right results.
#include "analysis/skim/skim.h"

#include "analysis/fold.h"
#include "observe/counting/counting.h"
#include "support/bits.h"

#include <math.h>

enum {
    MOST_NEW_RESULTS = 8,
    LARGEST_FLAG = 256, // bytes of host memory that a launch writes, which the host may spin on
    VAST_BUFFER = 1 << 30,
};
static const double SAME_WORK = 0.02, DENSE = 0.01; // how far a sample may be from either
// In units of effort.
static const double LEAVING_OUT = 1500, RESUMING = 1e6, SCATTERED_LINE = 8;

// What a kernel's figures lack, the gravest last.
#define DOUBTS(X)                                                                                  \
    X(NONE, NULL)                                                                                  \
    X(BRANCHES,                                                                                    \
      "the kernel's branches depend on data that --skim never computed, so they may go otherwise " \
      "in a whole run")                                                                            \
    X(LOOP, "--skim ran only the start of the kernel's long loop, and scaled that up; the code "   \
            "after the "                                                                           \
            "loop is not counted")                                                                 \
    X(CUT, "--skim cut a very long block short, and cannot tell how long it would have run, so "   \
           "the figures are too low")                                                              \
    X(ADDRESSES,                                                                                   \
      "the kernel's addresses or trip counts come from data that --skim never computed, so its "   \
      "figures and findings may be far off")                                                       \
    X(ENDLESS,                                                                                     \
      "the kernel's trip counts come from data that --skim never computed, and it was cut short "  \
      "in a loop that did not end, so its figures and findings may be far off")                    \
    X(FAULT,                                                                                       \
      "the kernel could not go on with data that --skim never computed, so its figures are only "  \
      "of what ran until then")

#define X(name, words) DOUBT_##name,
typedef enum SkimDoubt { DOUBTS(X) } SkimDoubt;
#undef X
#define X(name, words) words,
static const char *const doubt_words[] = {DOUBTS(X)};
#undef X

typedef struct SkimKernel {
    KernelStudy study;
    Map by_site; // Series, by the launch's line and block
    ARRAY(Series *) series;
    BufferUses uses; // of its latest launch
    SkimDoubt doubt;
} SkimKernel;

static double blocks_of(const SkimLaunch *launch)
{
    return (double)dim3_volume(launch->alone->grid);
}

static bool host_can_see(const Buffer *buffer)
{
    return buffer->kind == BUFFER_HOST || buffer->kind == BUFFER_MANAGED;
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
    study_launch(&kernel->study, exec, session->settings.memory, &session->skim->ledger,
                 &launch->arguments);
    launch->nearest = series_nearest(launch->series, &launch->arguments, &launch->distance);
}

// What the ledger says about the buffers that a launch uses.
typedef struct UseSummary {
    bool reads_uncomputed;
    bool is_unchanged; // since the nearest exemplar; and it reads nothing that it writes
    bool writes_new_buffer, writes_flag;
} UseSummary;

static UseSummary summarise_uses(const SkimLaunch *launch)
{
    UseSummary summary = {.is_unchanged = launch->nearest};
    ARRAY_EACH (use, launch->uses) {
        const LedgerEntry *entry = ledger_entry(&launch->session->skim->ledger, use->buffer);
        Range read = use->ranges[DIRECTION_READ], written = use->ranges[DIRECTION_WRITE];
        summary.reads_uncomputed |= range_size(range_overlap(read, entry->uncomputed)) > 0;
        summary.is_unchanged = summary.is_unchanged && !host_can_see(use->buffer) &&
                               entry->changed_at <= launch->nearest->right_at &&
                               !range_size(range_overlap(read, written));
        summary.writes_new_buffer |= range_size(written) && !entry->was_written;
        summary.writes_flag |= range_size(written) && range_size(written) <= LARGEST_FLAG &&
                               use->buffer->kind == BUFFER_HOST;
    }
    return summary;
}

// Whether running the launch may show something that the nearest exemplar does not.
static bool is_worth_measuring(const SkimLaunch *launch, UseSummary summary, bool can_run_whole)
{
    const Series *series = launch->series;
    const Exemplar *nearest = launch->nearest;
    bool is_steered = launch->kernel->skim->study.is_steered_by_data;
    if (launch->distance > 1)
        return true;
    if (nearest->was_cut || (is_steered && summary.reads_uncomputed && !nearest->was_guessed))
        return false;
    if (nearest->is_first && nearest == series->latest && !launch->session->settings.cold_caches)
        return true;
    return series->left_out >= series->gap &&
           (can_run_whole || (is_steered && !summary.reads_uncomputed && !launch->changes_nothing));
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
    exemplar_assume_uses(&launch->session->arena, nearest, &launch->arguments, blocks_of(launch),
                         launch->session->settings.memory, launch->uses);
    UseSummary summary = summarise_uses(launch);
    launch->changes_nothing = summary.is_unchanged && nearest->hash == launch->arguments.hash;
    double whole = nearest->whole_effort * blocks_of(launch) / nearest->blocks;
    bool is_cheap =
        !nearest->was_cut && whole <= rounds->allowance.whole &&
        ledger_fresh_bytes(&skim->ledger, launch->uses) <= rounds->allowance.fresh_bytes;
    rounds->is_known_cheap =
        is_cheap && launch->distance <= 1 &&
        (whole < rounds->allowance.sample / 16 ||
         (launch->distance == 0 && !launch->kernel->skim->study.is_steered_by_data));
    bool is_new = summary.writes_new_buffer && series->new_results < MOST_NEW_RESULTS;
    launch->is_for_data =
        is_cheap &&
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
    bool runs = is_worth_measuring(launch, summary, can_run_whole) &&
                (double)(series->left_out + 1) * rounds->allowance.sample >= least;
    series->samples += runs;
    return runs;
}

static void note_write(SkimLaunch *launch, const Buffer *buffer, Range range, bool is_dense)
{
    Skim *skim = launch->session->skim;
    ledger_note_write(&skim->ledger, buffer, range, is_dense, launch->is_right);
    if (!launch->is_right && host_can_see(buffer))
        skim->shown_bytes = MAX(skim->shown_bytes, range_size(range));
}

// Blocks that did not run may have taken stores that none of those that ran did.
static void note_writes(SkimLaunch *launch)
{
    launch->session->skim->has_news |= !launch->is_right;
    if (launch->changes_nothing)
        return;
    ARRAY_EACH (use, launch->uses) {
        Range written = use->ranges[DIRECTION_WRITE];
        if (range_size(written))
            note_write(launch, use->buffer, written,
                       use->bytes[DIRECTION_WRITE] == range_size(written));
    }
    for (size_t i = 0; !launch->is_right && i < launch->arguments.pointer_count; i++) {
        const PointerArgument *pointer = &launch->arguments.pointers[i];
        if (pointer_is_among(pointer, launch->unseen.stores))
            note_write(launch, pointer->buffer, range_of_buffer(pointer->buffer), false);
    }
}

static void announce(const SkimLaunch *launch, bool has_run)
{
    Session *session = launch->session;
    const Buffer *read[MOST_POINTERS];
    size_t count = 0;
    for (size_t i = 0; i < launch->arguments.pointer_count; i++)
        if (pointer_is_among(&launch->arguments.pointers[i], launch->unseen.loads))
            read[count++] = launch->arguments.pointers[i].buffer;
    bool is_sure =
        has_run ? launch->rounds.ending == ROUNDS_FINISHED && !launch->guess &&
                      !launch->kernel->kernel.polls
                : launch->nearest->hash == launch->arguments.hash &&
                      (launch->changes_nothing || !launch->kernel->skim->study.is_steered_by_data);
    is_sure &= !launch->unseen.stores || launch->changes_nothing;
    announce_pass(session->observers,
                  &(PassedLaunch){session->id, launch->kernel->selected, has_run,
                                  launch->rounds.part.is_whole, launch->uses, is_sure, read, count,
                                  launch->unseen.may_read_anything});
}

static void leave_out(SkimLaunch *launch, SessionResult *result)
{
    Session *session = launch->session;
    Exemplar *nearest = launch->nearest;
    session->skim->has_left_out = true;
    session->skim->budget.spent += LEAVING_OUT;
    launch->series->left_out++;
    nearest->used_at = launch->series->launches;
    launch->unseen = nearest->unseen;
    note_writes(launch);
    announce(launch, false);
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

// Blocks that were cut short, or the first of a grid, have not come to the end of their ranges.
// Others include the corners, so about as many bytes as a range holds mean that it is written once.
static void complete_use(const SkimLaunch *launch, BufferUse *use)
{
    bool reaches_end = launch->rounds.ending == ROUNDS_FINISHED && !launch->kernel->kernel.polls;
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        Range *range = &use->ranges[direction];
        double size = (double)range_size(*range);
        if (size > 0 && !reaches_end)
            range->end = range_of_buffer(use->buffer).end;
        else if (fabs((double)use->bytes[direction] - size) < DENSE * size)
            use->bytes[direction] = range_size(*range);
    }
}

// If the dataflow lost track of the launch, it may have done anything with what it was given.
static void gather_uses(SkimLaunch *launch)
{
    Arena *arena = &launch->session->arena;
    const BufferUses *seen = launch->observed->uses;
    launch->uses->count = 0;
    for (size_t i = 0; !seen && i < launch->arguments.pointer_count; i++) {
        const Buffer *buffer = launch->arguments.pointers[i].buffer;
        ARRAY_PUSH(arena, launch->uses,
                   (BufferUse){buffer, {range_of_buffer(buffer), range_of_buffer(buffer)}});
    }
    for (size_t i = 0; seen && i < seen->count; i++)
        ARRAY_PUSH(arena, launch->uses, seen->items[i]);
    Skim *skim = launch->session->skim;
    double fresh_bytes = ledger_take_bytes(&skim->ledger, launch->uses);
    skim->budget.fresh_bytes += fresh_bytes;
    skim->budget.spent += effort_of_touching(fresh_bytes);
    uses_scale(launch->uses, launch->rounds.scale);
    if (!launch->rounds.part.is_whole)
        ARRAY_EACH (use, launch->uses)
            complete_use(launch, use);
}

// The most that a load of uncomputed data decided.
static PtxSteering find_guess(const SkimLaunch *launch)
{
    const KernelRecord *kernel = launch->kernel;
    PtxSteering guess = PTX_STEERS_NOTHING;
    for (size_t site = 1; site < kernel->sites.all.count; site++)
        if (ledger_is_uncomputed(&launch->session->skim->ledger, kernel->seen[site].buffer))
            guess = MAX(guess, kernel->skim->study.steering[kernel->sites.all.items[site].index]);
    return guess;
}

static SkimDoubt doubt_of(const SkimLaunch *launch)
{
    RoundsEnding ending = launch->rounds.ending;
    if (ending == ROUNDS_FAILED)
        return DOUBT_FAULT;
    if (launch->guess == PTX_STEERS_ADDRESSES)
        return ending == ROUNDS_CUT ? DOUBT_ENDLESS : DOUBT_ADDRESSES;
    if (ending != ROUNDS_FINISHED)
        return ending == ROUNDS_CUT ? DOUBT_CUT : DOUBT_LOOP;
    return launch->guess ? DOUBT_BRANCHES : DOUBT_NONE;
}

bool skim_judge(SkimLaunch *launch, SessionResult *result)
{
    Skim *skim = launch->session->skim;
    Rounds *rounds = &launch->rounds;
    gather_uses(launch);
    rounds->part.uses = launch->uses;
    launch->unseen = study_unseen(&launch->kernel->skim->study, result->exec.counts);
    bool reads_uncomputed = summarise_uses(launch).reads_uncomputed;
    ExecStatus status = result->exec.status;
    // A launch that was left out may be the one that a kernel waits for.
    bool is_excused = reads_uncomputed || skim->has_misled_host || skim->shown_bytes ||
                      (status == EXEC_DEADLOCK && skim->has_left_out);
    if (rounds->ending == ROUNDS_FAILED &&
        (status == EXEC_UNSUPPORTED || status == EXEC_STOPPED || !is_excused))
        return false;
    result->exec.status = EXEC_DONE;
    launch->is_right = rounds->part.is_whole && !reads_uncomputed;
    launch->guess = reads_uncomputed ? find_guess(launch) : PTX_STEERS_NOTHING;
    launch->kernel->skim->doubt = MAX(launch->kernel->skim->doubt, doubt_of(launch));
    skim->has_left_out |= !launch->is_right;
    if (!launch->is_right)
        announce(launch, true);
    if (!rounds->part.is_whole && result->uses)
        result->uses = launch->uses;
    return true;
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

static void keep_exemplar(SkimLaunch *launch, GroupRecord *group, const SessionResult *result)
{
    Session *session = launch->session;
    Series *series = launch->series;
    const Rounds *rounds = &launch->rounds;
    Exemplar *kept = launch->nearest;
    if (kept)
        series_learn(
            series, kept, &launch->arguments,
            group ? result->estimated_us /
                        exemplar_estimate_us(session->settings.device, kept, blocks_of(launch))
                  : rounds->whole_effort / blocks_of(launch) * kept->blocks / kept->whole_effort);
    bool is_first = !kept || launch->distance > 1;
    bool did_the_same = !is_first && !kept->is_first && kept->blocks == blocks_of(launch) &&
                        fabs(rounds->whole_effort / kept->whole_effort - 1) < SAME_WORK;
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
    kept->hash = launch->arguments.hash;
    exemplar_keep_uses(&session->arena, kept, launch->uses, &launch->arguments);
    if (group)
        exemplar_keep_counts(session, launch->kernel, kept, group, result->exec.counts,
                             &launch->alone->workload, did_the_same);
    series->latest = kept;
    series->left_out = 0;
}

void skim_end(SkimLaunch *launch, GroupRecord *group, const SessionResult *result)
{
    Ledger *ledger = &launch->session->skim->ledger;
    charge(launch);
    keep_exemplar(launch, group, result);
    Exemplar *kept = launch->series->latest;
    note_writes(launch);
    kept->right_at = launch->is_right || launch->changes_nothing ? ledger->clock : 0;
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

void skim_describe(const KernelRecord *kernel, ProfileKernel *described)
{
    SkimDoubt doubt = kernel->skim ? kernel->skim->doubt : DOUBT_NONE;
    described->doubt = doubt_words[doubt];
    described->went_astray = doubt >= DOUBT_ENDLESS;
}
