// Retries a vector access in another region, or hands it to the plain path.
#include "exec/recover.h"

#include "exec/access.h"
#include "exec/plain.h"

#include <string.h>

// A lane's address, put together as AddressKind (code.h) describes.
static uint64_t address_of(Warp *warp, const Op *op, unsigned lane)
{
    uint64_t inner, outer;
    memcpy(&inner, cell(warp->team, op->slots[INNER_SLOT]), sizeof inner);
    memcpy(&outer, cell(warp->team, op->slots[OUTER_SLOT]), sizeof outer);
    uint64_t value = op->address_kind == ADDRESS_WIDE
                         ? wide(warp, op->slots[VECTOR_SLOT])[lane]
                         : (uint32_t)(narrow(warp, op->slots[VECTOR_SLOT])[lane] + inner);
    if (op->address_kind == ADDRESS_SIGNED_INDEX)
        value = (uint64_t)(int32_t)value;
    value = value * op->scale + outer + (uint64_t)op->offset;
    return op->address_kind == ADDRESS_NARROW ? (uint32_t)value : value;
}

static uint64_t first_address(Warp *warp, const Op *op)
{
    return address_of(warp, op, first_lane(warp_running(warp)));
}

// True if the first lane has left the port's region for another, at which the port now aims.
static bool follow_first_lane(Team *team, const Op *op)
{
    const PtxInstruction *access = op->plain->instruction;
    Port *port = &team->ports[op->port];
    Warp *warp = team->warps[first_lane(team->mask.members)];
    uint64_t address = first_address(warp, op);
    if (region_holds(&port->region, address))
        return false;
    AccessKind kind = access->opcode == PTX_OP_LD   ? ACCESS_LOAD
                      : access->opcode == PTX_OP_ST ? ACCESS_STORE
                                                    : ACCESS_ATOMIC;
    return access_aim(warp, port, access->spaces[0], kind, address);
}

// Whether no one pattern can cover the members, as when each warp has a buffer of its own.
static bool members_are_far_apart(const Team *team, const Op *op)
{
    uint64_t first = first_address(team->warps[first_lane(team->mask.members)], op);
    EACH_MEMBER (member, team->mask.members & (team->mask.members - 1U)) {
        uint64_t address = first_address(team->warps[member], op);
        if (!region_holds(&team->ports[op->port].region, address) ||
            address - first + LARGEST_SPAN / 2 >= LARGEST_SPAN)
            return true;
    }
    return false;
}

HANDLER(recover_access)
{
    if (follow_first_lane(team, op))
        return op->run(team, op);
    if (members_are_far_apart(team, op)) {
        team->must_break_up = true;
        team->pause_at = 0;
    }
    EACH_MEMBER (member, team->mask.members)
        EACH_ACTIVE_LANE (lane, team->mask.of[member])
            team->warps[member]->scratch[lane] = address_of(team->warps[member], op, lane);
    return plain_run(team, op);
}
