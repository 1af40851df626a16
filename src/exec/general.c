// Handlers with no vector form: jump tables, scalar steps, the end of a guard, and instructions
// that are not supported.
#include "exec/general.h"

#include "exec/events.h"
#include "exec/failure.h"
#include "exec/team.h"

#include <string.h>

HANDLER(general_jump_table)
{
    ExecCount *tally = count_block(team, op);
    const SlotValue *index = &op->plain->values[0];
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        uint32_t first = (uint32_t)value_read(warp, index, first_lane(warp_running(warp)));
        bool splits = false;
        EACH_ACTIVE_LANE (lane, warp_running(warp)) {
            uint32_t choice = (uint32_t)value_read(warp, index, lane);
            if (choice >= op->plain->instruction->operand_count - 1)
                return failure_in_lane(warp, op, lane, EXEC_TRAP,
                                       "a jump past the end of its table");
            parts_park_lanes(warp, op + 1 + choice, 1U << lane, team->depth);
            splits |= choice != first;
        }
        tally->divergent += splits;
    }
    return team_resume(team);
}

static const Op *fail_running(Team *team, const Op *op, ExecStatus status, const char *cause)
{
    Warp *warp = team->warps[first_lane(team->mask.members)];
    return failure_in_lane(warp, op, first_lane(warp_running(warp)), status, "%s", cause);
}

HANDLER(general_trap)
{
    return fail_running(team, op, EXEC_TRAP, "the kernel trapped");
}

HANDLER(general_refuse)
{
    return fail_running(team, op, EXEC_UNSUPPORTED, op->plain->refusal);
}

HANDLER(general_breathe)
{
    (void)team;
    return op + 1;
}

HANDLER(general_run_scalars)
{
    char *cells = team->cells;
    for (const ScalarStep *step = op->steps, *end = step + op->length; step < end; step++) {
        uint64_t a, b, c;
        // A uniform register's first lanes serve as a cell, so these are not all 64-bit objects.
        memcpy(&a, cells + step->a, sizeof a);
        memcpy(&b, cells + step->b, sizeof b);
        memcpy(&c, cells + step->c, sizeof c);
        *(uint64_t *)(cells + step->result) =
            (((a & step->keep) ^ step->sign) - step->sign) * b + c;
    }
    NEXT;
}

HANDLER(general_end_guard)
{
    team->mask = team->unguarded;
    parts_count_running(team);
    NEXT;
}

HANDLER(general_fence)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (team->wanted & WANTS_FENCES)
        events_fence(team, op);
    NEXT;
}

HANDLER(general_stop)
{
    (void)team, (void)op;
    return NULL;
}
