// From a team's addresses to host bytes. Each memory instruction has a Port, which remembers the
// region that it last fell in, and sums up its accesses for the observers.
#pragma once

#include "exec/events.h"

static inline bool region_holds(const PortRegion *region, uint64_t address)
{
    return address - region->low < region->size;
}

// Where lane 0 of the warp has the region's first byte.
static inline char *region_bytes(const Warp *warp, const PortRegion *region)
{
    if (region->bytes)
        return region->bytes;
    return (region->lane_stride ? warp->local : warp->team->shared) + region->origin;
}

// Aims the port at the region that holds an address. False if there is none, or it is read-only.
bool access_aim(Warp *warp, Port *port, PtxSpace space, AccessKind kind, uint64_t address);
// Gives the observers the extent that the port has summed, and starts a new one.
void access_report_extent(Worker *worker, Port *port);

// Notes an access that is in bounds. `offset` is that of its lowest byte in the port's region.
// True if it is also to be told to the observers.
static inline bool access_note(const Team *team, Port *port, TeamPattern *pattern, uint64_t offset)
{
    const Buffer *buffer = port->access.buffer;
    port->access.pattern = pattern;
    if (buffer) {
        port->lowest = MIN(port->lowest, offset);
        port->highest = MAX(port->highest, offset + pattern->span);
        port->bytes += (uint64_t)pattern->mask.count * pattern->width;
    }
    return !events_count_repeat(&team->watch, &port->access, port->region.origin + offset) &&
           team->watch.team_access && !port->region.is_silent;
}

static inline void access_tell(const Team *team, Port *port, uint64_t offset)
{
    port->access.base = port->region.origin + offset;
    port->access.team = &team->identity;
    team->watch.team_access(team->watch.state, &port->access);
}
