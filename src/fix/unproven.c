// Takes one proposal for each finding, and merges them into one patch.
#include "fix/unproven.h"

#include "fix/repairers.h"

static bool combine_repairs(Arena *arena, Workspace *workspace, const Findings *findings,
                            Error *error)
{
    Codebase *codebase = workspace_read(arena, workspace, error);
    if (!codebase)
        return false;
    Proposal all = {arena};
    // Where two repairs rewrite one thing, as a new block and a new grid do, the later one wins.
    for (size_t i = findings->count; i-- > 0;) {
        const Finding *finding = &findings->items[i];
        const Repairer *repairer = repairers_find(finding->repair.kind);
        Finding moved = workspace_finding(arena, workspace, finding);
        Proposals proposals;
        if (!repairers_propose(codebase, &moved, &proposals, error))
            return error_wrap(error, "cannot %s", repairer->summary);
        edit_merge(&all, proposals.items[repairer->last_is_narrowest ? proposals.count - 1 : 0]);
    }
    return workspace_try(workspace, &all, error);
}

bool unproven_patch(Arena *arena, const Program *program, unsigned architecture,
                    const Findings *findings, Patch *patch, Error *error)
{
    Workspace workspace = {0};
    bool done = source_available(error) &&
                workspace_open(arena, program, architecture, &workspace, error) &&
                combine_repairs(arena, &workspace, findings, error);
    workspace_keep(&workspace);
    done = done && workspace_patch(&workspace, patch, error);
    workspace_close(&workspace);
    return done;
}
