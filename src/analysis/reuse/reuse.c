// Decides which launches are kept, how closely memory is compared, and when a launch is reused.
//
// Only speed hangs on the choices here; effect.h and the observers say what is exact. Effort is
// counted in the time that it takes to digest a byte. Each kernel has two accounts, one for keeping
// launches and sketching memory, and one for digests. A launch that runs adds a small share of its
// cost to both, and one that is reused a large share. An account in debt pays for nothing, so a
// kernel that never repeats is soon left nearly alone.
#include "analysis/reuse/reuse.h"

#include "support/bits.h"

enum {
    COST_OF_A_LAUNCH = 32 << 10,
    COST_OF_AN_INSTRUCTION = 16, // of a warp's
    COST_OF_KEEPING = 32 << 10,
    COST_OF_A_KEPT_BYTE = 4,
    COST_OF_A_LOOK_UP = 1 << 10, // of a key, and again for each launch that has it
    COST_OF_COUNTING_THREADS = 128 << 10,
    FIRST_KEEPING_CREDIT = 16 << 20,
    FIRST_DIGEST_CREDIT = 4 << 20,
    SHARE_OF_A_RUN = 256, // one part in so many, for each account
    SHARE_OF_A_REUSE = 4,

    MOST_HOPEFUL_KEEPS = 8,
    LOOK_UPS_FOR_A_KEEP = 4,
    MOST_WITH_ONE_KEY = 32,
    WHOLE_WITH_ONE_KEY = 2, // of later ones only the effect is kept, until that seems to recur
    MOST_RERUNS = 12,
    MOST_SAVED_IN_HOPE = 1 << 20, // bytes
};

struct Reuse {
    Arena arena;
    const SessionSettings *settings;
    Observers *observers;
    Histories *histories;
    LaunchStore store;
    uint64_t known_release, charged_effort; // of the histories
    FILE *dump;
};

Reuse *reuse_create(const SessionSettings *settings, Observers *observers)
{
    if (!observers_histories(observers))
        return NULL;
    Arena arena = {0};
    Reuse *reuse = ARENA_NEW(&arena, Reuse);
    reuse->arena = arena;
    reuse->settings = settings;
    reuse->observers = observers;
    reuse->histories = observers_histories(observers);
    store_open(&reuse->store);
    const char *path = getenv("WARPLINT_DUMP_REUSE");
    if (path && *path && !(reuse->dump = fopen(path, "ae")))
        perror("warplint: cannot write to WARPLINT_DUMP_REUSE");
    return reuse;
}

void reuse_destroy(Reuse *reuse)
{
    if (!reuse)
        return;
    if (reuse->dump)
        fclose(reuse->dump);
    store_close(&reuse->store);
    arena_free(&reuse->arena);
}

static void dump(const Reuse *reuse, const char *outcome, const ReuseAttempt *attempt)
{
    if (reuse->dump)
        dprintf(fileno(reuse->dump), "%s %s\n", outcome, attempt->observed->kernel);
}

// Whether it does or learns something that its accesses do not show: printf, malloc and free; the
// read that is part of `sured`; the launch's number. Clocks count instructions, and so do repeat.
static bool is_unrepeatable(const PtxInstruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SPECIAL &&
            instruction->operands[i].special == PTX_SPECIAL_GRIDID)
            return true;
    const PtxFunction *callee = ptx_callee(instruction);
    return instruction->opcode == PTX_OP_SURED || (callee && !callee->is_defined);
}

static void survey(Arena *arena, KernelReuse *kernel, const PtxListing *listing)
{
    kernel->is_surveyed = true;
    kernel->keeping_credit = FIRST_KEEPING_CREDIT;
    kernel->digest_credit = FIRST_DIGEST_CREDIT;
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        const PtxInstruction *instruction = listing->instructions.items[i];
        kernel->uses_textures |= ptx_class(instruction) == PTX_CLASS_TEXTURE;
        kernel->watches |= instruction->opcode == PTX_OP_LD && ptx_is_coherent(instruction) &&
                           instruction->spaces[0] <= PTX_GLOBAL;
        if (is_unrepeatable(instruction))
            ARRAY_PUSH(arena, &kernel->unrepeatable, i);
    }
}

// Charges an account with the looks at memory since the last charge.
static void charge(Reuse *reuse, int64_t *credit)
{
    uint64_t effort = histories_effort(reuse->histories);
    *credit -= (int64_t)(effort - reuse->charged_effort);
    reuse->charged_effort = effort;
}

static void earn(KernelReuse *kernel, uint64_t amount)
{
    kernel->keeping_credit += (int64_t)amount;
    kernel->digest_credit += (int64_t)amount;
}

static void forgive_debts(KernelReuse *kernel)
{
    kernel->keeping_credit = MAX(kernel->keeping_credit, 0);
    kernel->digest_credit = MAX(kernel->digest_credit, 0);
    kernel->hopeful_keeps = 0;
}

static bool is_worth_digests(const KeptLaunch *kept)
{
    return effect_effort(&kept->effect) <= kept->cost;
}

// Sets `same` or `similar`, if it finds either.
static void consider(Reuse *reuse, ReuseAttempt *attempt, KeptLaunch *kept)
{
    KernelReuse *kernel = attempt->kernel;
    Likeness likeness = effect_compare(&kept->effect, DEPTH_SKETCH);
    charge(reuse, &kernel->keeping_credit);
    if (likeness == LIKE_PROBABLY && is_worth_digests(kept)) {
        likeness = effect_compare(&kept->effect, DEPTH_DIGEST);
        charge(reuse, &kernel->digest_credit);
        if (likeness != LIKE_EXACTLY && kernel->digest_credit < 0) {
            store_forget(&reuse->store, kept);
            return;
        }
    }
    if (likeness == LIKE_EXACTLY)
        attempt->same = kept;
    else if (likeness == LIKE_UNPROVABLY && !attempt->similar)
        attempt->similar = kept;
}

static void search(Reuse *reuse, ReuseAttempt *attempt)
{
    KernelReuse *kernel = attempt->kernel;
    KeptLaunch *kept = store_next(&reuse->store, &attempt->key, NULL);
    for (KeptLaunch *next; kept && !attempt->same; kept = next) {
        next = store_next(&reuse->store, &attempt->key, kept);
        if (++attempt->same_key_count > MOST_WITH_ONE_KEY)
            store_forget(&reuse->store, kept);
        else
            consider(reuse, attempt, kept);
    }
    kernel->keeping_credit -= (1 + (int64_t)attempt->same_key_count) * COST_OF_A_LOOK_UP;
}

// What a launch finds in memory that it then overwrites can be learnt only before it runs, when an
// earlier launch must say where to look.
static void look_ahead(Reuse *reuse, ReuseAttempt *attempt)
{
    KernelReuse *kernel = attempt->kernel;
    const KeptLaunch *model =
        attempt->similar ? attempt->similar : store_next(&reuse->store, &attempt->key, NULL);
    if (!model)
        return;
    attempt->was_digested =
        attempt->similar && kernel->digest_credit >= 0 && is_worth_digests(model);
    bool digests = attempt->was_digested ||
                   kernel->digest_credit >= 2 * (int64_t)effect_effort(&model->effect);
    effect_look_ahead(&model->effect, digests ? DEPTH_DIGEST : DEPTH_SKETCH);
    charge(reuse, digests ? &kernel->digest_credit : &kernel->keeping_credit);
}

static bool note_wait(void *context, ExecPolling how, bool has_moved)
{
    ReuseAttempt *attempt = context;
    attempt->has_waited = true;
    return attempt->polling(attempt->polling_context, how, has_moved);
}

static void prepare_to_keep(Reuse *reuse, ReuseAttempt *attempt, ExecLaunch *exec)
{
    KernelReuse *kernel = attempt->kernel;
    attempt->may_keep = true;
    if (!attempt->same)
        look_ahead(reuse, attempt);
    if (kernel->uses_host_memory && reuse->settings->is_host_still) {
        attempt->was_host_still = reuse->settings->is_host_still();
        kernel->keeping_credit -= COST_OF_COUNTING_THREADS;
    }
    if (exec->polling) {
        attempt->polling = exec->polling;
        attempt->polling_context = exec->polling_context;
        exec->polling = note_wait;
        exec->polling_context = attempt;
    }
}

static bool is_plain(const ExecLaunch *exec)
{
    return !exec->blocks && !exec->cooperative && !exec->warp_work_limit && !exec->observer_count &&
           !(exec->stop && *exec->stop);
}

static LaunchKey key_of(const Reuse *reuse, const ReuseAttempt *attempt, const ExecLaunch *exec)
{
    Memory *memory = reuse->settings->memory;
    return (LaunchKey){{attempt->code, exec->grid, exec->block, exec->dynamic_shared,
                        attempt->kernel->uses_textures ? memory_removed_handles(memory) : 0},
                       exec->parameters,
                       attempt->observed->listing->kernel->parameter_size};
}

bool reuse_try(Reuse *reuse, ReuseAttempt *attempt, ExecLaunch *exec, ExecResult *result)
{
    if (!reuse)
        return false;
    KernelReuse *kernel = attempt->kernel;
    if (!kernel->is_surveyed)
        survey(&reuse->arena, kernel, attempt->observed->listing);
    histories_note_host_code(reuse->histories);
    if (reuse->known_release != histories_last_release(reuse->histories))
        store_forget_released(&reuse->store);
    reuse->known_release = histories_last_release(reuse->histories);
    bool had_credit = kernel->keeping_credit >= 0;
    if ((!had_credit && !kernel->look_ups_owed) || !is_plain(exec))
        return false;
    kernel->look_ups_owed -= kernel->look_ups_owed > 0;
    attempt->key = key_of(reuse, attempt, exec);
    attempt->was_key_seen = store_note_key(&reuse->store, &attempt->key);
    search(reuse, attempt);

    KeptLaunch *same = attempt->same;
    if (same || attempt->similar)
        attempt->previous_use = (same ? same : attempt->similar)->last_use;
    if (same && same->observed &&
        observers_can_repeat(reuse->observers, attempt->observed, same->observed) &&
        effect_apply(&same->effect, reuse->settings->is_host_still)) {
        store_note_use(&reuse->store, same);
        same->reruns = 0;
        forgive_debts(kernel);
        earn(kernel, same->cost / SHARE_OF_A_REUSE);
        exec_skip_launch();
        *result = same->result;
        dump(reuse, "reused", attempt);
        return true;
    }
    if (same ||
        (had_credit && (attempt->was_key_seen || kernel->hopeful_keeps < MOST_HOPEFUL_KEEPS)))
        prepare_to_keep(reuse, attempt, exec);
    return false;
}

// Another host thread may change what a kernel reads or writes while it runs. So may a signal
// handler, if the kernel watches for that, or a process that shares registered memory. Memory would
// then not show what the launch itself found or did.
static bool was_undisturbed(ReuseAttempt *attempt)
{
    bool was = !attempt->has_waited;
    ARRAY_EACH (use, attempt->observed->uses) {
        if (!buffer_host_can_see(use->buffer))
            continue;
        attempt->kernel->uses_host_memory = true;
        was = was && attempt->was_host_still && !attempt->polling && !attempt->kernel->watches &&
              use->buffer->owns_bytes;
    }
    return was;
}

static bool is_repeatable(ReuseAttempt *attempt)
{
    const ObservedLaunch *observed = attempt->observed;
    ARRAY_EACH (index, &attempt->kernel->unrepeatable)
        if (observed->result->counts[*index].enabled_warps)
            return false;
    return observed->uses && was_undisturbed(attempt);
}

static uint64_t cost_of(const ObservedLaunch *observed)
{
    uint64_t cost = COST_OF_A_LAUNCH + COST_OF_AN_INSTRUCTION * observed->result->work;
    for (size_t i = 0; observed->uses && i < observed->uses->count; i++)
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            cost += observed->uses->items[i].bytes[direction] / 2;
    return cost;
}

static void keep_whole(Reuse *reuse, const ReuseAttempt *attempt, KeptLaunch *kept)
{
    const ObservedLaunch *observed = attempt->observed;
    if (!kept->observed)
        kept->result.counts =
            KEEP(&kept->room, observed->result->counts, observed->listing->instructions.count);
    announce_keep(reuse->observers, observed, &kept->observed, &kept->room);
    uint64_t unsaved = effect_unsaved_bytes(&kept->effect);
    if (unsaved && (attempt->same || attempt->was_digested || unsaved <= MOST_SAVED_IN_HOPE) &&
        store_make_room_to_save(&reuse->store, unsaved, attempt->previous_use)) {
        effect_save(&kept->effect);
        attempt->kernel->digest_credit -= (int64_t)unsaved;
    }
}

static void keep_new(Reuse *reuse, const ReuseAttempt *attempt)
{
    KernelReuse *kernel = attempt->kernel;
    if (attempt->similar)
        store_forget(&reuse->store, attempt->similar);
    KeptLaunch *kept = store_add(&reuse->store, &attempt->key);
    kept->cost = cost_of(attempt->observed);
    kept->result = *attempt->observed->result;
    kept->result.counts = NULL;
    kept->effect = effect_take(reuse->histories, attempt->observed->uses,
                               (uint64_t)MAX(kernel->digest_credit / 2, 0), &kept->room);
    charge(reuse, kernel->digest_credit > 0 || attempt->was_digested ? &kernel->digest_credit
                                                                     : &kernel->keeping_credit);
    bool hopes =
        attempt->same_key_count < WHOLE_WITH_ONE_KEY && kernel->hopeful_keeps < MOST_HOPEFUL_KEEPS;
    if (attempt->was_digested || hopes)
        keep_whole(reuse, attempt, kept);
    kernel->hopeful_keeps += hopes;
    kernel->look_ups_owed = LOOK_UPS_FOR_A_KEEP;
    kernel->keeping_credit -= COST_OF_KEEPING + (int64_t)kept->room.bytes * COST_OF_A_KEPT_BYTE;
    store_settle(&reuse->store, kept);
}

// It had to run for want of something that can be kept now, unless that goes on too long.
static void keep_more(Reuse *reuse, const ReuseAttempt *attempt)
{
    KeptLaunch *kept = attempt->same;
    bool recurred = effect_take_again(&kept->effect, reuse->histories, attempt->observed->uses) &&
                    kept->result.work == attempt->observed->result->work;
    charge(reuse, &attempt->kernel->digest_credit);
    if (recurred) {
        store_note_use(&reuse->store, kept);
        keep_whole(reuse, attempt, kept);
    }
    if (!recurred || effect_unsaved_bytes(&kept->effect) || ++kept->reruns > MOST_RERUNS) {
        attempt->kernel->digest_credit -= (int64_t)kept->cost;
        store_forget(&reuse->store, kept);
        return;
    }
    forgive_debts(attempt->kernel);
    store_settle(&reuse->store, kept);
}

// If anything else happened while it ran, `uses` is null, and `same` and `similar` may be gone.
void reuse_learn(Reuse *reuse, ReuseAttempt *attempt, bool succeeded)
{
    if (!reuse)
        return;
    dump(reuse, "ran", attempt);
    earn(attempt->kernel, cost_of(attempt->observed) / SHARE_OF_A_RUN);
    if (!succeeded || !attempt->may_keep || !is_repeatable(attempt))
        effect_note_writes(reuse->histories, succeeded ? attempt->observed->uses : NULL);
    else if (attempt->same)
        keep_more(reuse, attempt);
    else
        keep_new(reuse, attempt);
}
