// The list of repairs, and what is done around each of them.
#include "fix/repairers.h"

#include "support/bits.h"

#include <assert.h>

// X(kind, its Repairer). The Repairer `NAME_repairer` is defined in repairs/NAME.c.
#define REPAIRERS(X)                                    \
    X(REPAIR_PAD_SHARED, pad_shared_repairer)           \
    X(REPAIR_LAUNCH_BOUNDS, launch_bounds_repairer)     \
    X(REPAIR_NATIVE_ATOMIC, native_atomic_repairer)     \
    X(REPAIR_PIN_HOST, pin_host_repairer)               \
    X(REPAIR_PREFETCH, prefetch_repairer)               \
    X(REPAIR_FLOAT_MATH, float_math_repairer)           \
    X(REPAIR_FAST_MATH, fast_math_repairer)             \
    X(REPAIR_BLOCK, block_repairer)                     \
    X(REPAIR_GRID, grid_repairer)                       \
    X(REPAIR_SWAP_INDICES, swap_indices_repairer)       \
    X(REPAIR_RESTRICT, restrict_repairer)               \
    X(REPAIR_DROP_DEBUG_CALL, drop_debug_call_repairer) \
    X(REPAIR_SPECIALISE, specialise_repairer)           \
    X(REPAIR_WARP_SUM, warp_sum_repairer)

#define DECLARE(kind, repairer) extern const Repairer repairer;
REPAIRERS(DECLARE)

#define ROW(kind, repairer) [kind] = &(repairer),
static const Repairer *const repairers[REPAIR_KIND_COUNT] = {REPAIRERS(ROW)};

#define KIND(kind, repairer) kind,
_Static_assert(COUNT_OF(((RepairKind[]){REPAIR_NONE, REPAIRERS(KIND)})) == REPAIR_KIND_COUNT,
               "every RepairKind needs a line in REPAIRERS");

const Repairer *repairers_find(RepairKind kind)
{
    assert(kind < REPAIR_KIND_COUNT);
    return repairers[kind];
}

static bool holds_edits(const Node *kernel, const Proposal *proposal)
{
    ARRAY_EACH (edit, &proposal->edits)
        if (!span_contains(kernel->span, edit->span))
            return false;
    return true;
}

bool repairers_propose(Codebase *codebase, const Finding *finding, Proposals *proposals,
                       Error *error)
{
    const Repairer *repairer = repairers_find(finding->repair.kind);
    assert(repairer);
    RepairTask task = task_start(codebase, finding);
    *proposals = (Proposals){0};
    if (repairer->propose(&task, error)) {
        ARRAY_EACH (proposal, &task.proposals) {
            if (!(*proposal)->assumption)
                (*proposal)->assumption = repairer->assumption;
            if (task.kernel && holds_edits(task.kernel, *proposal))
                (*proposal)->confined_to = task.kernel;
            if ((*proposal)->edits.count && !(*proposal)->out_of_reach)
                ARRAY_PUSH(task.arena, proposals, *proposal);
        }
        if (proposals->count)
            return true;
        error_set(error,
                  "what it would change is in a macro, under a directive, or not in your files");
    }
    // Code that clang rejected is missing from the tree, which may be why the repair failed.
    ARRAY_EACH (node, &codebase->nodes)
        if ((*node)->unit->complaint)
            return error_set(error, "%s (clang: %s)", error->message, (*node)->unit->complaint);
    return false;
}
