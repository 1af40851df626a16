// Enters a launch's writes in the ledger, tells the observers what they did not see, and decides
// whether a failure is the program's own.
#include "analysis/skim/effects.h"

#include "support/bits.h"
#include "support/text.h"

#include <math.h>

static const double DENSE = 0.01; // how far a sample's bytes may be from those of a dense range

static const char *const doubt_words[] = {
    [DOUBT_BRANCHES] = "the kernel's branches depend on data that --skim never computed, so they "
                       "may go otherwise in a whole run",
    [DOUBT_LOOP] = "--skim ran only the start of the kernel's long loop, and scaled that up; the "
                   "code after the loop is not counted",
    [DOUBT_CRAMPED] =
        "the kernel's stores are so scattered that --skim had RAM for only a few blocks, "
        "so its DRAM traffic and time may be far off",
    [DOUBT_UNEVEN] = "the kernel's blocks differ so much that --skim's sample of them may be far "
                     "from their mean",
    [DOUBT_ERRATIC] =
        "the kernel's launches differ in ways that --skim could not foretell, so those "
        "that it left out may be unlike those that ran",
    [DOUBT_LATER] =
        "in later launches the kernel's addresses or trip counts come from data that --skim never "
        "computed; those are counted as if they were like the earlier ones",
    [DOUBT_CUT] = "--skim cut a very long block short, and cannot tell how long it would have run, "
                  "so the figures are too low",
    [DOUBT_ADDRESSES] = "the kernel's addresses or trip counts come from data that --skim never "
                        "computed, so its figures and findings may be far off",
    [DOUBT_ENDLESS] = "the kernel's trip counts come from data that --skim never computed, and it "
                      "was cut short in a loop that did not end, so its figures may be far off",
    [DOUBT_FAULT] = "the kernel could not go on, probably for lack of data that --skim never "
                    "computed, so its figures are only of what ran until then",
};

UseSummary effects_summarise(const SkimLaunch *launch)
{
    UseSummary summary = {.is_unchanged = launch->nearest};
    ARRAY_EACH (use, launch->uses) {
        const LedgerEntry *entry = ledger_entry(&launch->session->skim->ledger, use->buffer);
        Range read = use->ranges[DIRECTION_READ], written = use->ranges[DIRECTION_WRITE];
        summary.reads_uncomputed |= range_size(range_overlap(read, entry->uncomputed)) > 0;
        summary.is_unchanged = summary.is_unchanged && !buffer_host_can_see(use->buffer) &&
                               entry->changed_at <= launch->nearest->ended_at &&
                               !range_size(range_overlap(read, written));
        summary.writes_new_buffer |= range_size(written) && !entry->was_written;
        summary.writes_flag |= range_size(written) && range_size(written) <= LARGEST_FLAG &&
                               use->buffer->kind == BUFFER_HOST;
    }
    return summary;
}

static void note_write(SkimLaunch *launch, const Buffer *buffer, Range range, bool is_dense)
{
    Skim *skim = launch->session->skim;
    ledger_note_write(&skim->ledger, buffer, range, is_dense, launch->is_right);
    if (launch->is_right || !buffer_host_can_see(buffer))
        return;
    skim->shown_bytes = MAX(skim->shown_bytes, range_size(range));
    skim->may_have_shown = true;
    skim->owes_flag |= range_size(range) <= LARGEST_FLAG;
}

// Blocks that did not run may have taken stores that none of those that ran did.
void effects_note_writes(SkimLaunch *launch)
{
    Skim *skim = launch->session->skim;
    skim->has_news |= !launch->is_right;
    skim->may_have_shown |= !launch->is_right && launch->kernel->skim->study.is_opaque;
    if (launch->changes_nothing && (!launch->is_right || launch->nearest->was_right))
        return;
    ARRAY_EACH (use, launch->uses) {
        Range written = use->ranges[DIRECTION_WRITE];
        if (range_size(written))
            note_write(launch, use->buffer, written,
                       use->bytes[DIRECTION_WRITE] == range_size(written));
    }
    for (size_t i = 0; !launch->is_right && i < launch->arguments.pointer_count; i++) {
        const PointerArgument *pointer = &launch->arguments.pointers[i];
        if (!pointer_is_among(pointer, launch->unseen.stores))
            continue;
        note_write(launch, pointer->buffer, range_of_buffer(pointer->buffer), false);
        skim->owes_flag |= buffer_host_can_see(pointer->buffer);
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
    bool is_sure = has_run ? launch->rounds.ending == ROUNDS_FINISHED && !launch->guess &&
                                 !launch->kernel->kernel.polls
                           : launch->nearest->hash == launch->arguments.hash &&
                                 !launch->steering.has_changed && !launch->nearest->was_guessed &&
                                 !launch->nearest->was_cut;
    is_sure &= !launch->unseen.stores || (launch->changes_nothing && launch->nearest->was_right);
    announce_pass(session->observers,
                  &(PassedLaunch){session->id, launch->kernel->selected, has_run,
                                  launch->rounds.part.is_whole, launch->uses, is_sure, read, count,
                                  launch->unseen.may_read_anything});
}

void effects_of_leaving_out(SkimLaunch *launch)
{
    SkimKernel *kernel = launch->kernel->skim;
    launch->unseen = launch->nearest->unseen;
    effects_note_writes(launch);
    announce(launch, false);
    // What a kernel polls is mostly its own blocks' progress, which is alike in every launch.
    if (launch->steering.uncomputed == PTX_STEERS_ADDRESSES && !launch->kernel->kernel.polls)
        kernel->doubt = MAX(kernel->doubt, DOUBT_LATER);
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
    double fresh_bytes =
        ledger_take_bytes(&skim->ledger, launch->uses, launch->rounds.spread_as_run);
    skim->budget.fresh_bytes += fresh_bytes;
    skim->budget.spent += effort_of_touching(fresh_bytes);
    uses_scale(launch->uses, launch->rounds.scale);
    if (!launch->rounds.part.is_whole)
        ARRAY_EACH (use, launch->uses)
            complete_use(launch, use);
}

// Only the loads of a kernel that is analysed are known to be from one buffer or another.
PtxSteering effects_steering(const SkimLaunch *launch, const Buffer *buffer)
{
    const KernelRecord *kernel = launch->kernel;
    const KernelStudy *study = &kernel->skim->study;
    PtxSteering most =
        !kernel->selected && study->is_steered_by_data ? PTX_STEERS_ADDRESSES : PTX_STEERS_NOTHING;
    for (size_t site = 1; site < kernel->sites.all.count; site++)
        if (kernel->seen[site].buffer == buffer)
            most = MAX(most, study->steering[kernel->sites.all.items[site].index]);
    return most;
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
    // Later samples are small, but there are many.
    if (launch->rounds.is_unsteady && !launch->nearest)
        return DOUBT_UNEVEN;
    if (launch->rounds.is_cramped && !launch->nearest)
        return DOUBT_CRAMPED;
    return launch->guess ? DOUBT_BRANCHES : DOUBT_NONE;
}

bool effects_judge(SkimLaunch *launch, SessionResult *result)
{
    Skim *skim = launch->session->skim;
    Rounds *rounds = &launch->rounds;
    gather_uses(launch);
    rounds->part.uses = launch->uses;
    launch->unseen = study_unseen(&launch->kernel->skim->study, result->exec.counts);
    bool reads_uncomputed = effects_summarise(launch).reads_uncomputed;
    ExecStatus status = result->exec.status;
    // Data that only feeds arithmetic causes no fault. A launch that was left out may be the one
    // that a kernel waits for.
    const KernelStudy *study = &launch->kernel->skim->study;
    bool is_excused = (reads_uncomputed && (study->is_steered_by_data || study->is_opaque)) ||
                      skim->has_misled_host || skim->shown_bytes ||
                      (status == EXEC_DEADLOCK && skim->has_left_out);
    if (rounds->ending == ROUNDS_FAILED &&
        (status == EXEC_UNSUPPORTED || status == EXEC_STOPPED || !is_excused))
        return false;
    result->exec.status = EXEC_DONE;
    launch->is_right = rounds->part.is_whole && !reads_uncomputed;
    ARRAY_EACH (use, launch->uses)
        if (reads_uncomputed && ledger_is_uncomputed(&skim->ledger, use->buffer))
            launch->guess = MAX(launch->guess, effects_steering(launch, use->buffer));
    launch->kernel->skim->doubt = MAX(launch->kernel->skim->doubt, doubt_of(launch));
    skim->has_left_out |= !launch->is_right;
    if (!launch->is_right)
        announce(launch, true);
    if (!rounds->part.is_whole && result->uses)
        result->uses = launch->uses;
    return true;
}

void effects_describe(Arena *arena, const KernelRecord *kernel, ProfileKernel *described)
{
    SkimDoubt doubt = kernel->skim ? kernel->skim->doubt : DOUBT_NONE;
    described->doubt = doubt_words[doubt];
    described->went_astray = doubt >= DOUBT_ENDLESS;
    // This puts the kernel's sums in doubt, and not its findings.
    const Skim *skim = kernel->module->session->skim;
    if (!kernel->skim || !skim->decided_from || kernel->skim->latest < skim->decided_from)
        return;
    const char *words = "the host has read results that --skim never computed; if they decide the "
                        "size or number of the kernel's launches, its time may be far off";
    described->caveat =
        described->caveat ? arena_format(arena, "%s; %s", words, described->caveat) : words;
}
