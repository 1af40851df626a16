// From a team's addresses to host bytes: bounds checks, and word to the observers.
#pragma once

#include "exec/machine.h"
#include "support/bits.h"

// The engine's own instructions: ld, ldu, st, isspacep and the stack. False for any other, and
// with no `run` if it is malformed.
bool transfer_choose(const PtxInstruction *instruction, Semantic *semantic);

// Where lane 0 of the warp has the region's first byte.
static inline char *region_bytes(const Warp *warp, const Region *region)
{
    if (region->bytes)
        return region->bytes;
    return (region->lane_stride ? warp->local : warp->team->shared) + region->origin;
}

// For a vector access that its handler could not make. If the lanes have moved to another region,
// the handler tries again; otherwise the plain path makes it.
Handler access_recover;
void access_report_extent(Worker *worker, Port *port);
void access_tell_watches(const Team *team, const ExecTeamAccess *access);

// Where the worker can add instead of at the port's `lowest` byte; or null.
char *sums_keep(Worker *worker, const Port *port, const char *lowest);
void sums_settle(Worker *worker);

// `offset` is that of the lowest address, in the port's region.
static inline void access_report(const Team *team, Port *port, TeamPattern *pattern,
                                 uint64_t offset)
{
    port->access.pattern = pattern;
    if (port->access.buffer) {
        port->lowest = MIN(port->lowest, offset);
        port->highest = MAX(port->highest, offset + pattern->span);
        port->bytes += (uint64_t)pattern->mask.count * pattern->width;
    }
    if (!team->watch_count || port->region.is_silent)
        return;
    port->access.base = port->region.origin + offset;
    port->access.team = &team->identity;
    if (team->watch_count == 1 && team->watches[0].team_access)
        team->watches[0].team_access(team->watches[0].state, &port->access);
    else
        access_tell_watches(team, &port->access);
}
