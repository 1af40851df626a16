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
    ASSUMED_WARP_LIMIT = 1 << 21,
    STATED_WARP_LIMIT = 1 << 28,
};

typedef struct Rehearsal {
    Plan plan;
    ExecStatus status;
    bool overlaps;      // see stage_overlaps
    double work, pages; // for each block: warp instructions, and pages touched
    uint32_t shared_start;
} Rehearsal;

static bool is_stated(const Subject *subject)
{
    return subject->statement.grid.x || subject->statement.arguments.count;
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
    if (!launch.cooperative) {
        launch.blocks = ends;
        launch.block_count = ends[1] && !blocks_may_wait(subject->listing) ? 2 : 1;
    }
    return try_plan(arena, launcher, subject, launch, rehearsal, error);
}

// Takes the first plan with nothing against it, or else the first that ran at all.
static bool choose(Arena *arena, const Launcher *launcher, const Subject *subject,
                   Rehearsal *chosen, Error *error)
{
    Shapes blocks = plan_blocks(arena, subject);
    const UsageAxis *axes = subject->usage.axes;
    bool has_tile = axes[0].tile || axes[1].tile || axes[2].tile, found = false, is_first = true;
    error_set(error, "no block shape suits it");
    for (Scale scale = 0; scale < SCALE_COUNT && (!found || chosen->plan.is_idle); scale++) {
        ARRAY_EACH (block, &blocks) {
            Error later;
            Rehearsal rehearsal = {plan_launch(arena, subject, *block, scale)};
            bool ran = try_ends(arena, launcher, subject, &rehearsal, is_first ? error : &later);
            bool is_sound = ran && !rehearsal.plan.is_idle && !(has_tile && rehearsal.overlaps);
            if (is_first || (ran && !found) || is_sound)
                *chosen = rehearsal;
            is_first = false;
            found |= ran;
            if (is_sound || rehearsal.status == EXEC_UNSUPPORTED || out_of_time(launcher))
                return found;
            if (rehearsal.status == EXEC_STOPPED || (ran && rehearsal.plan.is_idle))
                break;
        }
    }
    return found;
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
    if (MAX(stated->grid.y, stated->grid.z) > UINT16_MAX)
        return error_set(error, "a grid's y and z may be at most %u", UINT16_MAX);
    if (stated->shared_bytes + subject->resources.shared_bytes >
        device->shared_bytes_per_block_opt_in)
        return error_set(error, "a block may have at most %u bytes of shared memory on %s",
                         device->shared_bytes_per_block_opt_in, device->name);
    return true;
}

bool launch_kernel(Arena *arena, const Launcher *launcher, const Subject *subject, Plan *plan,
                   Error *error)
{
    Rehearsal rehearsal = {0};
    bool found =
        check_limits(subject, error) && choose(arena, launcher, subject, &rehearsal, error);
    if (found)
        try_lower_bounds(arena, launcher, subject, &rehearsal);
    *plan = rehearsal.plan;
    if (!found)
        return false;
    SessionLaunch launch = {limited_launch(subject, plan)};
    double wanted =
        MIN(SAMPLE_WORK / MAX(rehearsal.work, 1), SAMPLE_PAGES / MAX(rehearsal.pages / 2, 0.125));
    wanted *= is_stated(subject) ? STATED_SAMPLE_FACTOR : 1;
    blocks_sample(arena, subject->listing, (size_t)MAX(wanted, FEWEST_BLOCKS), &launch.exec);
    if (!try_plan(arena, launcher, subject, launch.exec, &rehearsal, error))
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
                               : plan->scale == SCALE_SMALL          ? "zeros"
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
