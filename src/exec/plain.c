// The handler that serves any instruction: for each warp it gathers the operands, runs the
// instruction's Semantic, and writes the results back.
#include "exec/plain.h"

#include "device/access.h"
#include "exec/events.h"
#include "exec/meet.h"
#include "exec/rows.h"
#include "exec/team.h"

ACCESS_VECTORISED static bool run_warp(Warp *warp, const Op *op)
{
    rows_gather(warp, op->plain, ALL_LANES);
    if (!rows_run(warp, op, warp_running(warp)))
        return false;
    rows_scatter(warp, op->plain, warp_running(warp));
    return true;
}

const Op *plain_run_members(Team *team, const Op *op, uint32_t members)
{
    const Plain *plain = op->plain;
    EACH_MEMBER (member, members) {
        Warp *warp = team->warps[member];
        if (plain->semantic.waits != SEMANTIC_ALONE) {
            if (meet_must_wait(warp, op))
                continue;
            if (team->wanted & WANTS_WARP_SYNCS)
                events_warp_sync(team, op, 1U << member);
        }
        if (!run_warp(warp, op))
            return NULL;
    }
    if (!team->mask.members)
        return team_resume(team);
    NEXT;
}

HANDLER(plain_run)
{
    return plain_run_members(team, op, team->mask.members);
}
