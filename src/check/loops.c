// Looks for accesses in loops whose header never ran.
#include "check/loops.h"

#include "profile/profile.h"
#include "ptx/origins.h"

static bool is_missed(const PtxValues *values, const ExecCount *counts, uint32_t step)
{
    const PtxPart *part = ptx_step_part(values, step);
    uint32_t header = ptx_step_block(values, step)->loop;
    return header != PTX_NO_BLOCK && counts[part->start].warps &&
           !counts[part->start + part->flow->blocks.items[header].first].warps;
}

static bool is_users_access(const PtxInstruction *instruction)
{
    return ptx_uses_memory(instruction) && instruction->spaces[0] != PTX_LOCAL;
}

MissedLoops loops_missed(const PtxListing *listing, const ExecCount *counts)
{
    Arena scratch = {0};
    const PtxValues *values = ptx_values(listing);
    const PtxOrigins *origins = ptx_origins(&scratch, values);
    const ProfileLine *lines = profile_locate(&scratch, listing);
    size_t count = listing->instructions.count;
    Map lines_run = {0};
    for (uint32_t i = 0; i < count; i++) {
        bool counts_as_run = lines[i].file || ptx_step_block(values, i)->loop != PTX_NO_BLOCK;
        if (counts[i].warps && counts_as_run && is_users_access(listing->instructions.items[i]))
            *map_slot(&scratch, &lines_run, &lines[i].line, sizeof lines[i].line) = &lines_run;
    }
    MissedLoops missed = {0};
    for (uint32_t i = 0; i < count; i++) {
        const PtxInstruction *instruction = listing->instructions.items[i];
        if (!is_users_access(instruction) || !is_missed(values, counts, i) ||
            ptx_is_library_table(&origins->addresses[i]) ||
            map_find(&lines_run, &lines[i].line, sizeof lines[i].line))
            continue;
        if (!missed.accesses++)
            missed.line = lines[i].line;
    }
    arena_free(&scratch);
    return missed;
}
