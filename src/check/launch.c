// Chooses a kernel's launch by rehearsing plans. A *rehearsal* runs a plan on a few blocks, with
// ample buffers, and counts nothing. Each plan is rehearsed on the first and the last block. The
// one that is chosen is rehearsed again on the whole sample, which shows how large its buffers must
// be, and is then launched and recorded.
#include "check/launch.h"

#include "analysis/blocks.h"
#include "check/stage.h"
#include "exec/semantics/formats.h"
#include "process/interrupt.h"
#include "process/process.h"
#include "support/text.h"

#include <inttypes.h>

enum {
    SAMPLE_WORK = 1 << 19, // warp instructions
    SAMPLE_PAGES = 1 << 11,
    FEWEST_BLOCKS = 4,
    STATED_SAMPLE_FACTOR = 16, // a launch that the user stated is worth a larger sample
    MODEST_WARP_LIMIT = 1 << 17,
    ASSUMED_WARP_LIMIT = 1 << 21,
    STATED_WARP_LIMIT = 1 << 28,
    MOST_THREADS = 1 << 26,   // in a launch that is made up,
    LARGEST_BUFFER = 1 << 30, // and the bytes in one of its buffers,
    BUFFERS_IN_MEMORY = 8,    // of which the device must hold this many
    MOST_LOOP_TRIES = 8,
};

typedef struct Rehearsal {
    Plan plan;
    bool is_chosen; // and so no longer held to a size
    ExecStatus status;
    bool overlaps;                     // see stage_overlaps
    bool is_too_large, has_later_work; // see Stage
    double work, pages;                // for each block: warp instructions, and pages touched
    uint32_t shared_start;
} Rehearsal;

static bool is_stated(const Subject *subject)
{
    return subject->statement.grid.x || subject->statement.arguments.count;
}

// The last plan to be tried is held to no limit, nor is one with sizes of the user's.
static bool must_be_modest(const Subject *subject, const Plan *plan)
{
    return !is_stated(subject) && !(plan->has_zeros && plan->scale == SCALE_TINY);
}

static bool out_of_time(const Launcher *launcher)
{
    return interrupt_has_come() || (launcher->deadline && process_clock() > launcher->deadline);
}

static bool explain(Arena *arena, const Subject *subject, const Stage *stage,
                    const ExecResult *result, Error *error)
{
    if (result->status == EXEC_STOPPED)
        error_set(error, stage->stop ? "a sample of it touches too much memory"
                                     : "it does not come to an end");
    if (result->status != EXEC_STOPPED &&
        result->instruction < subject->listing->instructions.count) {
        ProfileLine at = profile_locate(arena, subject->listing)[result->instruction];
        if (at.file)
            error_add_context(error, "%s:%u", path_name(at.file), at.line);
    }
    return false;
}

// A cooperative grid must fit on the device, or its blocks would wait for each other for ever.
static bool check_resident(Arena *arena, const Subject *subject, const Plan *plan, Error *error)
{
    uint64_t most = plan_resident_blocks(subject, plan);
    return !subject->usage.is_cooperative || dim3_volume(plan->grid) <= most ||
           error_set(error,
                     "it synchronises its grid, so all its blocks must fit on the device at once, "
                     "and %s holds %s",
                     subject->device->name, text_count(arena, most));
}

// The rehearsal has its own copy of the module's variables, so that it leaves no trace.
static bool try_plan(Arena *arena, const Launcher *launcher, const Subject *subject,
                     ExecLaunch launch, Rehearsal *rehearsal, Error *error)
{
    if (!check_resident(arena, subject, &rehearsal->plan, error))
        return false;
    Stage stage = {
        .subject = subject, &rehearsal->plan, launcher->memory, true, launcher->deadline};
    if (!rehearsal->is_chosen && must_be_modest(subject, &rehearsal->plan))
        stage.largest_buffer =
            (int64_t)MIN(LARGEST_BUFFER, subject->device->memory_bytes / BUFFERS_IN_MEMORY);
    ExecModule *module = exec_module_load(subject->listing->module, launcher->memory);
    ExecKernel *kernel = exec_kernel_decode(module, subject->listing, EXEC_PATH_BEST, error);
    ExecResult result = {EXEC_UNSUPPORTED, UINT32_MAX};
    launch.multiprocessors = subject->device->sm_count;
    rehearsal->shared_start = kernel ? exec_kernel_dynamic_shared_start(kernel) : 0;
    bool ran = kernel && stage_open(&stage, module, rehearsal->shared_start, &launch, error) &&
               (exec_launch(kernel, &launch, &result, error) ||
                explain(arena, subject, &stage, &result, error));
    double work = 0, blocks = (double)MAX(result.blocks_done, 1);
    for (size_t i = 0; ran && i < subject->listing->instructions.count; i++)
        work += (double)result.counts[i].warps;
    rehearsal->status = result.status;
    rehearsal->plan.is_idle = !stage.accesses;
    rehearsal->overlaps = stage_overlaps(&stage);
    rehearsal->is_too_large = stage.is_too_large;
    rehearsal->has_later_work = stage.has_later_work;
    if (ran)
        rehearsal->plan.missed = loops_missed(subject->listing, result.counts);
    ran =
        ran && (!stage.is_too_large || error_set(error, "a sample of it touches too much memory"));
    rehearsal->work = work / blocks;
    rehearsal->pages = (double)stage_pages(&stage) / blocks;
    stage_close(&stage);
    exec_module_unload(module);
    return ran;
}

static ExecLaunch limited_launch(const Subject *subject, const Plan *plan)
{
    return (ExecLaunch){plan->grid, plan->block, .cooperative = subject->usage.is_cooperative,
                        .warp_work_limit =
                            is_stated(subject) ? STATED_WARP_LIMIT : ASSUMED_WARP_LIMIT};
}

// Rehearses the first and the last block; only the first, if later blocks may wait for earlier
// ones.
static bool try_ends(Arena *arena, const Launcher *launcher, const Subject *subject,
                     Rehearsal *rehearsal, Error *error)
{
    const uint64_t ends[] = {0, dim3_volume(rehearsal->plan.grid) - 1};
    ExecLaunch launch = limited_launch(subject, &rehearsal->plan);
    if (!is_stated(subject) && !rehearsal->plan.is_long)
        launch.warp_work_limit = MODEST_WARP_LIMIT;
    if (!launch.cooperative) {
        launch.blocks = ends;
        launch.block_count = ends[1] && !blocks_may_wait(subject->listing) ? 2 : 1;
    }
    return try_plan(arena, launcher, subject, launch, rehearsal, error);
}

// The search for a plan. It takes the first with nothing against it, or else the first that ran.
typedef struct PlanSearch {
    Arena *arena;
    const Launcher *launcher;
    const Subject *subject;
    Shapes blocks;
    Rehearsal *chosen;
    Error *error; // of the first plan that was tried to its end
    bool has_tried, found, is_over;
    bool has_stopped; // some plan did not come to an end
} PlanSearch;

static bool is_too_wide(const Subject *subject, const Plan *plan)
{
    return must_be_modest(subject, plan) &&
           (double)dim3_volume(plan->grid) * (double)dim3_volume(plan->block) > MOST_THREADS;
}

// Tries the blocks with the scale and the data of `manner`. Those of less than a warp are for a
// last resort, unless the likeliest is one.
static void try_blocks(PlanSearch *search, Plan manner, bool part_warps)
{
    if (search->is_over || (search->found && !search->chosen->plan.is_idle))
        return;
    const Subject *subject = search->subject;
    const UsageAxis *axes = subject->usage.axes;
    bool has_tile = axes[0].tile || axes[1].tile || axes[2].tile;
    ARRAY_EACH (block, &search->blocks) {
        if (part_warps != (block > search->blocks.items && dim3_volume(*block) < WARP_SIZE))
            continue;
        Rehearsal rehearsal = {plan_launch(search->arena, subject, *block, manner.scale)};
        rehearsal.plan.has_zeros = manner.has_zeros;
        rehearsal.plan.is_long = manner.is_long;
        if (is_too_wide(subject, &rehearsal.plan))
            return;
        Error error;
        bool ran = try_ends(search->arena, search->launcher, subject, &rehearsal, &error);
        if (rehearsal.is_too_large)
            return;
        bool is_sound = ran && !rehearsal.plan.is_idle && !(has_tile && rehearsal.overlaps);
        if (!search->has_tried && !ran)
            *search->error = error;
        if (!search->has_tried || is_sound ||
            (ran && (!search->found || (search->chosen->plan.is_idle && !rehearsal.plan.is_idle))))
            *search->chosen = rehearsal;
        search->has_tried = true;
        search->found |= ran;
        search->has_stopped |= rehearsal.status == EXEC_STOPPED;
        search->is_over =
            is_sound || rehearsal.status == EXEC_UNSUPPORTED || out_of_time(search->launcher);
        if (search->is_over || rehearsal.status == EXEC_STOPPED || (ran && rehearsal.plan.is_idle))
            return;
    }
}

// Smaller sizes are tried before a longer wait, and that before zeros in place of made-up integers.
static bool choose(Arena *arena, const Launcher *launcher, const Subject *subject, bool only_zeros,
                   Rehearsal *chosen, Error *error)
{
    PlanSearch search = {arena, launcher, subject, plan_blocks(arena, subject), chosen, error};
    error_set(error, "no block shape suits it");
    for (Scale scale = 0; scale < SCALE_COUNT && !only_zeros; scale++)
        if (!search.has_stopped || !is_stated(subject))
            try_blocks(&search, (Plan){.scale = scale}, false);
    if (search.has_stopped && !is_stated(subject))
        try_blocks(&search, (Plan){.is_long = true}, false);
    for (Scale scale = 0; scale < SCALE_TINY && !search.has_stopped; scale++)
        try_blocks(&search, (Plan){.scale = scale, .has_zeros = true}, false);
    try_blocks(&search, (Plan){.scale = SCALE_TINY, .has_zeros = true, .is_long = true}, false);
    for (Scale scale = 0; scale < SCALE_COUNT && !search.found && !search.has_stopped; scale++)
        try_blocks(&search, (Plan){.scale = scale}, true);
    return search.found;
}

// A bound may lie where the code does not show it. The grid is cut until its last block has work.
static void cut_idle_blocks(Arena *arena, const Launcher *launcher, const Subject *subject,
                            Rehearsal *chosen)
{
    if (subject->statement.grid.x || chosen->plan.is_idle || subject->usage.is_cooperative ||
        blocks_may_wait(subject->listing))
        return;
    if (chosen->has_later_work || chosen->plan.grid.x == 1)
        return;
    uint32_t working = 1, idle = chosen->plan.grid.x; // grids, by what their last block does
    while (idle - working > 1 && !out_of_time(launcher)) {
        Rehearsal shorter = {plan_copy(arena, &chosen->plan)};
        shorter.plan.grid.x = working + (idle - working) / 2;
        if (!try_ends(arena, launcher, subject, &shorter, &(Error){0}))
            return;
        *(shorter.has_later_work ? &working : &idle) = shorter.plan.grid.x;
    }
    if (working > 1 || dim3_volume(chosen->plan.grid) == chosen->plan.grid.x) // or y is to blame
        chosen->plan.grid.x = working;
}

// A loop that never ran may need a larger bound.
static void enter_loops(Arena *arena, const Launcher *launcher, const Subject *subject,
                        Rehearsal *chosen)
{
    static const uint64_t larger[] = {1 << 8, 1 << 12};
    const unsigned sizes = ROLE_EXTENT | ROLE_PITCH | ROLE_MAGIC | ROLE_SHIFT | ROLE_BLOCK_SIZE;
    unsigned tries = 0;
    for (size_t i = 0; i < chosen->plan.arguments.count * COUNT_OF(larger); i++) {
        size_t number = i / COUNT_OF(larger);
        const Argument *argument = &chosen->plan.arguments.items[number];
        const InputSlot *slot = argument->slot;
        if (!chosen->plan.missed.accesses || tries == MOST_LOOP_TRIES || out_of_time(launcher))
            return;
        if (argument->is_stated || slot->kind != SLOT_INTEGER || slot->size < 4 ||
            (slot->roles & sizes) || argument->bits >= larger[i % COUNT_OF(larger)])
            continue;
        Rehearsal rehearsal = {plan_copy(arena, &chosen->plan)};
        rehearsal.plan.arguments.items[number].bits = larger[i % COUNT_OF(larger)];
        tries++;
        if (try_ends(arena, launcher, subject, &rehearsal, &(Error){0}) &&
            !rehearsal.plan.is_idle &&
            rehearsal.plan.missed.accesses < chosen->plan.missed.accesses)
            *chosen = rehearsal;
        if (rehearsal.status == EXEC_STOPPED)
            return;
    }
}

// A kernel that does nothing may have a lower bound, as in `i > first`, that was taken for a size.
static void try_lower_bounds(Arena *arena, const Launcher *launcher, const Subject *subject,
                             Rehearsal *chosen)
{
    for (size_t i = subject->usage.slots.count; i-- > 0 && chosen->plan.is_idle;) {
        InputSlot *slot = &subject->usage.slots.items[i], before = *slot;
        if (slot->kind != SLOT_INTEGER || !(slot->roles & (ROLE_EXTENT | ROLE_SIDE)))
            continue;
        slot->roles = ROLE_OFFSET;
        slot->degree = 0;
        Error ignored;
        Rehearsal rehearsal = {plan_launch(arena, subject, chosen->plan.block, SCALE_USUAL)};
        if (try_ends(arena, launcher, subject, &rehearsal, &ignored) && !rehearsal.plan.is_idle)
            *chosen = rehearsal;
        else
            *slot = before;
    }
}

static bool check_limits(const Subject *subject, Error *error)
{
    const Statement *stated = &subject->statement;
    const Device *device = subject->device;
    const PtxFunction *kernel = subject->listing->kernel;
    uint64_t most =
        kernel->most_threads.x ? dim3_volume(kernel->most_threads) : device->max_threads_per_block;
    if ((double)stated->block.x * stated->block.y * stated->block.z > (double)most)
        return error_set(error, "a block may have at most %" PRIu64 " threads", most);
    if (MAX(stated->grid.y, stated->grid.z) > LARGEST_GRID_YZ)
        return error_set(error, "a grid's y and z may be at most %u", LARGEST_GRID_YZ);
    if (stated->shared_bytes + subject->resources.shared_bytes >
        device->shared_bytes_per_block_opt_in)
        return error_set(error, "a block may have at most %u bytes of shared memory on %s",
                         device->shared_bytes_per_block_opt_in, device->name);
    return true;
}

// Chooses a plan and a sample of its blocks, and rehearses that.
static bool prepare(Arena *arena, const Launcher *launcher, const Subject *subject, bool only_zeros,
                    Rehearsal *rehearsal, ExecLaunch *launch, Error *error)
{
    if (!choose(arena, launcher, subject, only_zeros, rehearsal, error))
        return false;
    try_lower_bounds(arena, launcher, subject, rehearsal);
    enter_loops(arena, launcher, subject, rehearsal);
    cut_idle_blocks(arena, launcher, subject, rehearsal);
    *launch = limited_launch(subject, &rehearsal->plan);
    double wanted =
        MIN(SAMPLE_WORK / MAX(rehearsal->work, 1), SAMPLE_PAGES / MAX(rehearsal->pages / 2, 0.125));
    wanted *= is_stated(subject) ? STATED_SAMPLE_FACTOR : 1;
    blocks_sample(arena, subject->listing, (size_t)MAX(wanted, FEWEST_BLOCKS), launch);
    rehearsal->is_chosen = true;
    return try_plan(arena, launcher, subject, *launch, rehearsal, error);
}

bool launch_kernel(Arena *arena, const Launcher *launcher, const Subject *subject, Plan *plan,
                   Error *error)
{
    Rehearsal rehearsal = {0};
    SessionLaunch launch = {0};
    bool is_ready = check_limits(subject, error) &&
                    prepare(arena, launcher, subject, false, &rehearsal, &launch.exec, error);
    *plan = rehearsal.plan;
    // The ends of a grid may survive made-up integers that a block between them does not.
    if (!is_ready && rehearsal.is_chosen && !rehearsal.plan.has_zeros)
        is_ready = prepare(arena, launcher, subject, true, &rehearsal, &launch.exec, &(Error){0});
    if (!is_ready)
        return false;
    *plan = rehearsal.plan;
    Stage stage = {.subject = subject,
                   plan,
                   launcher->memory,
                   false,
                   launcher->deadline,
                   session_observers(launcher->session)};
    SessionResult result;
    bool ran = stage_open(&stage, session_module_exec(launcher->module), rehearsal.shared_start,
                          &launch.exec, error) &&
               session_launch(launcher->session, launcher->kernel, &launch, &result, error);
    plan->dynamic_shared = launch.exec.dynamic_shared;
    stage_close(&stage);
    return ran;
}

const char *launch_assumed(Arena *arena, const Subject *subject, const Plan *plan)
{
    Strings words = {0};
    if (plan->grid.x && !subject->statement.grid.x)
        ARRAY_PUSH(arena, &words, arena_format(arena, "grid=%s", text_dim3(arena, plan->grid)));
    if (plan->block.x && !subject->statement.block.x)
        ARRAY_PUSH(arena, &words, arena_format(arena, "block=%s", text_dim3(arena, plan->block)));
    if (plan->dynamic_shared && !subject->statement.shared_bytes)
        ARRAY_PUSH(arena, &words, arena_format(arena, "shared=%u", plan->dynamic_shared));
    ARRAY_EACH (argument, &plan->arguments) {
        const InputSlot *slot = argument->slot;
        const FloatFormat *format = format_of(slot->type);
        if (!argument->is_stated && slot->kind == SLOT_INTEGER)
            ARRAY_PUSH(arena, &words,
                       arena_format(arena, "%s=%" PRIu64, argument->name, argument->bits));
        else if (!argument->is_stated && slot->kind == SLOT_FLOAT && format)
            ARRAY_PUSH(arena, &words,
                       arena_format(arena, "%s=%g", argument->name,
                                    format_decode(format, argument->bits)));
    }
    return text_join(arena, &words, " ");
}

const char *launch_made_up(Arena *arena, const Plan *plan)
{
    Strings parts = {0};
    ARRAY_EACH (argument, &plan->arguments) {
        const InputSlot *slot = argument->slot;
        const char *contents = slot->contents == CONTENTS_FLOATS     ? "random floats"
                               : slot->contents == CONTENTS_POINTERS ? "pointers"
                               : plan->has_zeros                     ? "zeros"
                               : slot->contents == CONTENTS_INDICES  ? "rising indices"
                                                                     : "small integers";
        if (argument->was_read && !argument->is_stated)
            ARRAY_PUSH(arena, &parts,
                       arena_format(arena, "`%s` (%s of %s)", argument->name,
                                    text_bytes(arena, (double)(argument->high - argument->low)),
                                    contents));
    }
    return text_join(arena, &parts, ", ");
}
