// The general memory access, in which lanes may lie in different buffers and state spaces. It
// leaves the last region in the port, so that the vector handlers can check a team at once.
#include "exec/access.h"

#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

typedef struct Place {
    Region region;
    PtxSpace space; // never generic
    const Buffer *buffer;
} Place;

static bool holds(const Region *region, uint64_t address)
{
    return address - region->low < region->size;
}

// The region in which an address should lie. It may not.
static Place place_of(const Warp *warp, PtxSpace space, uint64_t address)
{
    const Run *run = warp->worker->run;
    const ExecKernel *kernel = run->kernel;
    uint64_t window = space == PTX_GENERIC ? address - address % WINDOW_SIZE : 0;
    if (space == PTX_SHARED || window == SHARED_WINDOW)
        return (Place){{window + kernel->shared_low, run->shared_size - kernel->shared_low,
                        kernel->shared_low},
                       PTX_SHARED};
    if (space == PTX_LOCAL || space == PTX_PARAM || window == LOCAL_WINDOW) {
        if (address - window - PARAMETER_BASE < PARAMETER_BASE / 2)
            return (Place){{window + PARAMETER_BASE, kernel->listing->kernel->parameter_size, 0,
                            (char *)run->launch->parameters, .is_silent = true},
                           PTX_PARAM};
        return (Place){{window, kernel->stack_size, .lane_stride = kernel->stack_size,
                        .is_silent = space == PTX_PARAM},
                       PTX_LOCAL};
    }
    Place place = {.space = space == PTX_CONST ? PTX_CONST : PTX_GLOBAL};
    const Buffer *buffer = place.buffer = memory_find(kernel->memory, address);
    if (buffer)
        place.region = (Region){buffer->address, buffer->size, buffer->address, buffer->bytes};
    return place;
}

static void describe_distance(Text *text, uint64_t address, uint64_t low, uint64_t size)
{
    if (address < low)
        text_addf(text, "%s before", text_plural(text->arena, low - address, "byte", "bytes"));
    else if (address - low < size)
        text_addf(text, "at offset %s of", text_count(text->arena, address - low));
    else if (address - low == size)
        text_add(text, "just past the end of");
    else
        text_addf(text, "%s past the end of",
                  text_plural(text->arena, address - low - size, "byte", "bytes"));
}

static void describe_address(Text *text, const Warp *warp, const Place *place, uint64_t address)
{
    enum { NULL_PAGE = 1 << 16 };
    Arena *arena = text->arena;
    if (place->space == PTX_SHARED || place->space == PTX_LOCAL || place->space == PTX_PARAM) {
        // A small negative offset wraps around to the top of the window.
        uint64_t low = place->region.low % WINDOW_SIZE + WINDOW_SIZE;
        describe_distance(text, WINDOW_SIZE + (uint64_t)(int32_t)address, low, place->region.size);
        text_addf(text, " the %s %s of %s", place->space == PTX_SHARED ? "block's" : "thread's",
                  text_plural(arena, place->region.size, "byte", "bytes"),
                  place->space == PTX_PARAM    ? "parameters"
                  : place->space == PTX_SHARED ? "shared memory"
                                               : "local memory");
        return;
    }
    text_addf(text, "at 0x%" PRIx64 "%s, ", address,
              address < NULL_PAGE ? " (a null pointer)" : "");
    const Buffer *nearest = memory_nearest(warp->worker->run->kernel->memory, address);
    if (!nearest) {
        text_add(text, "with no buffer allocated");
        return;
    }
    describe_distance(text, address, nearest->address, nearest->size);
    text_addf(text, " the nearest buffer (%s%s%s)",
              text_plural(arena, nearest->size, "byte", "bytes"), nearest->name ? ", " : "",
              nearest->name ? nearest->name : "");
}

static bool fault(SemanticCall *call, unsigned lane, ExecStatus status, AccessKind kind,
                  unsigned width, const Place *place, uint64_t address)
{
    Arena arena = {0};
    Text where = {&arena};
    describe_address(&where, call->warp, place, address);
    semantic_fail(call, lane, status, "%s %s of %s %s",
                  status == EXEC_MISALIGNED ? "misaligned" : "out-of-bounds",
                  kind == ACCESS_ATOMIC   ? "atomic update"
                  : access_modifies(kind) ? "write"
                                          : "read",
                  text_plural(&arena, width, "byte", "bytes"), text_string(&where));
    arena_free(&arena);
    return false;
}

static void report(Warp *warp, Port *port, unsigned width, const LaneRow addresses, LaneMask lanes)
{
    PatternTable *table = &warp->worker->patterns;
    TeamPattern *alone = pattern_begin(table);
    LanePattern *pattern = &table->lane_drafts[0];
    uint64_t lowest = UINT64_MAX, highest = 0;
    pattern->anchor = 0;
    EACH_ACTIVE_LANE (lane, lanes) {
        pattern->anchor = addresses[lane] < lowest ? (uint8_t)lane : pattern->anchor;
        lowest = MIN(lowest, addresses[lane]);
        highest = MAX(highest, addresses[lane]);
    }
    EACH_LANE (lane)
        pattern->offsets[lane] = lanes >> lane & 1 ? (uint32_t)(addresses[lane] - lowest) : 0;
    pattern->mask = lanes;
    alone->span = pattern->span = (uint32_t)(highest - lowest) + width;
    alone->width = pattern->width = (uint16_t)width;
    alone->space = pattern->space = port->access.space;
    alone->mask = (TeamMask){0};
    mask_add_lanes(&alone->mask, warp->member, lanes);
    alone->anchor = warp->member;
    alone->starts[warp->member] = 0;
    alone->of[warp->member] = pattern_intern_lanes(table, port, pattern);
    access_report(warp->team, port, pattern_use_draft(table), lowest - port->region.low);
}

void access_tell_watches(const Team *team, const ExecTeamAccess *access)
{
    for (const ExecWatch *watch = team->watches; watch < team->watches + team->watch_count;
         watch++) {
        if (watch->team_access)
            watch->team_access(watch->state, access);
        else
            EACH_MEMBER (member, access->pattern->mask.members) {
                ExecAccess own = access_of_member(access, member);
                watch->access(watch->state, &own);
            }
    }
}

void access_report_extent(Worker *worker, Port *port)
{
    uint64_t origin = port->region.origin;
    ExecExtent extent = {port->access.buffer, port->access.kind, origin + port->lowest,
                         origin + port->highest, port->bytes};
    for (unsigned i = 0; i < worker->run->launch->observer_count && extent.bytes; i++) {
        const ExecObserver *observer = &worker->run->launch->observer_list[i];
        if (observer->extent)
            observer->extent(observer->context, worker->index, &extent);
    }
    port->lowest = UINT64_MAX;
    port->highest = port->bytes = 0;
}

static bool is_forbidden(AccessKind kind, const Place *place)
{
    return access_modifies(kind) && (place->space == PTX_PARAM || place->space == PTX_CONST);
}

static void aim(Worker *worker, Port *port, AccessKind kind, const Place *place)
{
    if (place->buffer != port->access.buffer)
        access_report_extent(worker, port);
    if (place->buffer && place->buffer == worker->sums.buffer && !port->is_blind_sum)
        sums_settle(worker);
    port->region = place->region;
    port->access.space = (uint8_t)place->space;
    port->access.kind = (uint8_t)kind;
    port->access.buffer = place->buffer;
}

bool semantic_access(SemanticCall *call, PtxSpace space, AccessKind kind, unsigned width,
                     const LaneRow addresses, LaneMask mask, void *pointers[WARP_SIZE])
{
    Warp *warp = call->warp;
    const Op *op = warp->worker->op;
    // A copy has a second port, for its shared side.
    Port *port =
        &warp->team
             ->ports[op->port + (call->instruction->opcode == PTX_OP_CP && space == PTX_SHARED)];
    uint64_t misalignment = width <= 32 && !(width & (width - 1)) ? width - 1 : 0;
    unsigned spaces_seen = 0;
    while (mask) {
        uint64_t first = addresses[first_lane(mask)];
        Place place = {port->region, port->access.space, port->access.buffer};
        if (!holds(&port->region, first) || !place.buffer || space == PTX_SHARED)
            place = place_of(warp, space, first);
        if (!holds(&place.region, first))
            return fault(call, first_lane(mask), EXEC_OUT_OF_BOUNDS, kind, width, &place, first);
        if (is_forbidden(kind, &place))
            return semantic_fail(call, first_lane(mask), EXEC_OUT_OF_BOUNDS,
                                 "a write to read-only %s memory", ptx_space_names[place.space]);
        aim(warp->worker, port, kind, &place);
        char *bytes = region_bytes(warp, &place.region);
        LaneMask lanes = 0;
        EACH_ACTIVE_LANE (lane, mask) {
            uint64_t address = addresses[lane], offset = address - place.region.low;
            if (offset >= place.region.size ||
                address - first + LARGEST_SPAN >= 2ULL * LARGEST_SPAN)
                continue;
            if (address & misalignment || offset + width > place.region.size)
                return fault(call, lane,
                             address & misalignment ? EXEC_MISALIGNED : EXEC_OUT_OF_BOUNDS, kind,
                             width, &place, address);
            pointers[lane] = bytes + offset + (size_t)lane * place.region.lane_stride;
            lanes |= 1U << lane;
        }
        port->access.continues = spaces_seen >> place.space & 1;
        report(warp, port, width, addresses, lanes);
        port->access.continues = false;
        spaces_seen |= 1U << place.space;
        mask &= ~lanes;
    }
    return true;
}

void *semantic_peek(SemanticCall *call, unsigned lane, PtxSpace space, uint64_t address,
                    uint64_t *available)
{
    Place place = place_of(call->warp, space, address);
    if (place.buffer && place.buffer == call->warp->worker->sums.buffer)
        sums_settle(call->warp->worker);
    uint64_t offset = address - place.region.low;
    *available = offset < place.region.size ? place.region.size - offset : 0;
    if (!*available)
        return NULL;
    return region_bytes(call->warp, &place.region) + offset +
           (size_t)lane * place.region.lane_stride;
}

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

static bool follow_first_lane(Team *team, const Op *op)
{
    const PtxInstruction *access = op->plain->instruction;
    Port *port = &team->ports[op->port];
    Warp *warp = team->warps[first_lane(team->mask.members)];
    uint64_t address = first_address(warp, op);
    if (holds(&port->region, address))
        return false;
    AccessKind kind = access->opcode == PTX_OP_LD   ? ACCESS_LOAD
                      : access->opcode == PTX_OP_ST ? ACCESS_STORE
                                                    : ACCESS_ATOMIC;
    Place place = place_of(warp, access->spaces[0], address);
    if (!holds(&place.region, address) || is_forbidden(kind, &place))
        return false;
    aim(team->worker, port, kind, &place);
    return true;
}

// As when each warp has a buffer of its own. One pattern cannot cover them.
static bool members_are_far_apart(const Team *team, const Op *op)
{
    uint64_t first = first_address(team->warps[first_lane(team->mask.members)], op);
    EACH_MEMBER (member, team->mask.members & (team->mask.members - 1U)) {
        uint64_t address = first_address(team->warps[member], op);
        if (!holds(&team->ports[op->port].region, address) ||
            address - first + LARGEST_SPAN / 2 >= LARGEST_SPAN)
            return true;
    }
    return false;
}

HANDLER(access_recover)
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
