// Finds the memory that an access falls in, and tells the observers. This is also the general
// memory access of semantics.h, in which lanes may lie in different buffers and state spaces. Such
// an access leaves its last region in the port, so that the vector handlers can check a whole team
// at once.
#include "exec/access.h"

#include "device/access.h"
#include "exec/events.h"
#include "exec/sums.h"
#include "support/text.h"

#include <inttypes.h>

// What an address points into.
typedef struct Pointee {
    PortRegion region;
    PtxSpace space; // never generic
    const Buffer *buffer;
} Pointee;

// Finds the region that an address points into. The address may still be outside its bounds.
static Pointee place_of(const Warp *warp, PtxSpace space, uint64_t address)
{
    const ExecRun *run = warp->worker->run;
    const ExecKernel *kernel = run->kernel;
    uint64_t window = space == PTX_GENERIC ? address - address % WINDOW_SIZE : 0;
    if (space == PTX_SHARED || window == SHARED_WINDOW)
        return (Pointee){{window + kernel->shared_low, run->shared_size - kernel->shared_low,
                          kernel->shared_low},
                         PTX_SHARED};
    if (space == PTX_LOCAL || space == PTX_PARAM || window == LOCAL_WINDOW) {
        // A load of parameters that gets here has an index, and goes through the constant cache.
        if (address - window - PARAMETER_BASE < PARAMETER_BASE / 2)
            return (Pointee){{window + PARAMETER_BASE, kernel->listing->kernel->parameter_size, 0,
                              (char *)run->launch->parameters, .is_silent = space != PTX_PARAM},
                             PTX_PARAM};
        return (Pointee){{window, kernel->stack_size, .lane_stride = kernel->stack_size,
                          .is_silent = space == PTX_PARAM},
                         PTX_LOCAL};
    }
    Pointee place = {.space = space == PTX_CONST ? PTX_CONST : PTX_GLOBAL};
    const Buffer *buffer = place.buffer = memory_find(kernel->memory, address);
    if (buffer)
        place.region = (PortRegion){buffer->address, buffer->size, buffer->address, buffer->bytes};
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

static void describe_address(Text *text, const Warp *warp, const Pointee *place, uint64_t address)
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
                  unsigned width, const Pointee *place, uint64_t address)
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

// The bits of an address that must be zero.
static uint64_t misalignment_of(unsigned width)
{
    return width <= 32 && !(width & (width - 1)) ? width - 1 : 0;
}

// Some lanes of a general access, which lie in one region and near enough for one pattern.
typedef struct LaneGroup {
    LaneMask lanes, faulty;
    uint64_t lowest; // address
    uint32_t span;   // up to the highest address
} LaneGroup;

// Takes the lanes that can go with the first of `mask`. Gives them their pointers, and their
// offsets from the lowest. `bytes` is where lane 0 has the region.
ACCESS_VECTORISED static LaneGroup take_lanes(PortRegion region, char *bytes, unsigned width,
                                              const uint64_t *restrict addresses, LaneMask mask,
                                              void **restrict pointers, uint32_t *restrict offsets)
{
    uint64_t misalignment = misalignment_of(width);
    uint64_t origin = addresses[first_lane(mask)] - LARGEST_SPAN;
    uint32_t lanes = 0, faulty = 0, lowest = UINT32_MAX, highest = 0;
    EACH_LANE (lane) {
        uint64_t address = addresses[lane], offset = address - region.low;
        uint32_t bit =
            mask & lane_bits[lane] &
            -(uint32_t)((offset < region.size) & (address - origin < 2ULL * LARGEST_SPAN));
        uint32_t taken = -(uint32_t)(bit != 0);
        lanes |= bit;
        faulty |=
            bit & -(uint32_t)(((address & misalignment) != 0) | (offset + width > region.size));
        offsets[lane] = (uint32_t)(address - origin);
        lowest = MIN(lowest, offsets[lane] | ~taken);
        highest = MAX(highest, offsets[lane] & taken);
        if (bit)
            pointers[lane] = bytes + offset + (size_t)(lane * region.lane_stride);
    }
    EACH_LANE (lane)
        offsets[lane] = (offsets[lane] - lowest) & -(uint32_t)((lanes & lane_bits[lane]) != 0);
    return (LaneGroup){lanes, faulty, origin + lowest, highest - lowest};
}

// Completes the pattern of one warp's lanes, whose offsets are in the first draft, and reports the
// access.
static void report(Warp *warp, Port *port, unsigned width, LaneGroup group)
{
    PatternTable *table = &warp->worker->patterns;
    TeamPattern *alone = &table->team_draft;
    LanePattern *pattern = &table->lane_drafts[0];
    LaneMask lanes = group.lanes, rest = lanes;
    while (pattern->offsets[first_lane(rest)])
        rest &= rest - 1;
    pattern->anchor = (uint8_t)first_lane(rest);
    pattern->mask = lanes;
    alone->span = pattern->span = group.span + width;
    alone->width = pattern->width = (uint16_t)width;
    alone->space = pattern->space = port->access.space;
    pattern_shape_draft(pattern, false);
    alone->mask = (TeamMask){0};
    mask_add_lanes(&alone->mask, warp->member, lanes);
    alone->anchor = warp->member;
    alone->starts[warp->member] = 0;
    alone->of[warp->member] = pattern_intern_lanes(table, port, pattern);
    uint64_t offset = group.lowest - port->region.low;
    if (access_note(warp->team, port, pattern_use_draft(table), offset))
        access_tell(warp->team, port, offset);
}

void access_report_extent(Worker *worker, Port *port)
{
    uint64_t origin = port->region.origin;
    ExecExtent extent = {port->access.buffer, port->access.kind, origin + port->lowest,
                         origin + port->highest, port->bytes};
    if (extent.bytes)
        events_extent(worker, &extent);
    port->lowest = UINT64_MAX;
    port->highest = port->bytes = 0;
}

static bool is_forbidden(AccessKind kind, const Pointee *place)
{
    return access_modifies(kind) && (place->space == PTX_PARAM || place->space == PTX_CONST);
}

// Points a port at another region, first settling what was owed to the old one.
static void aim(Worker *worker, Port *port, AccessKind kind, const Pointee *place)
{
    if (place->buffer != port->access.buffer)
        access_report_extent(worker, port);
    if (place->buffer && place->buffer == worker->sums.buffer && !port->is_blind_sum)
        sums_settle(worker);
    if (place->buffer && access_modifies(kind))
        worker->tiles.written |= tiles_bits_of(place->buffer);
    port->region = place->region;
    port->access.space = (uint8_t)(place->space == PTX_PARAM ? PTX_CONST : place->space);
    port->access.kind = (uint8_t)kind;
    port->access.buffer = place->buffer;
}

bool access_aim(Warp *warp, Port *port, PtxSpace space, AccessKind kind, uint64_t address)
{
    Pointee place = place_of(warp, space, address);
    if (!region_holds(&place.region, address) || is_forbidden(kind, &place))
        return false;
    aim(warp->worker, port, kind, &place);
    return true;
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
    unsigned spaces_seen = 0;
    while (mask) {
        uint64_t first = addresses[first_lane(mask)];
        Pointee place = {port->region, port->access.space, port->access.buffer};
        if (!region_holds(&port->region, first) || !place.buffer || space == PTX_SHARED)
            place = place_of(warp, space, first);
        if (!region_holds(&place.region, first))
            return fault(call, first_lane(mask), EXEC_OUT_OF_BOUNDS, kind, width, &place, first);
        if (is_forbidden(kind, &place))
            return semantic_fail(call, first_lane(mask), EXEC_OUT_OF_BOUNDS,
                                 "a write to read-only %s memory", ptx_space_names[place.space]);
        aim(warp->worker, port, kind, &place);
        PatternTable *table = &warp->worker->patterns;
        pattern_begin(table);
        LaneGroup group = take_lanes(place.region, region_bytes(warp, &place.region), width,
                                     addresses, mask, pointers, table->lane_drafts[0].offsets);
        if (group.faulty) {
            unsigned lane = first_lane(group.faulty);
            return fault(call, lane,
                         addresses[lane] & misalignment_of(width) ? EXEC_MISALIGNED
                                                                  : EXEC_OUT_OF_BOUNDS,
                         kind, width, &place, addresses[lane]);
        }
        port->access.continues = spaces_seen >> place.space & 1;
        report(warp, port, width, group);
        port->access.continues = false;
        spaces_seen |= 1U << place.space;
        mask &= ~group.lanes;
    }
    return true;
}

void *semantic_peek(SemanticCall *call, unsigned lane, PtxSpace space, uint64_t address,
                    uint64_t *available)
{
    Pointee place = place_of(call->warp, space, address);
    if (place.buffer && place.buffer == call->warp->worker->sums.buffer)
        sums_settle(call->warp->worker);
    uint64_t offset = address - place.region.low;
    *available = offset < place.region.size ? place.region.size - offset : 0;
    if (!*available)
        return NULL;
    return region_bytes(call->warp, &place.region) + offset +
           (size_t)lane * place.region.lane_stride;
}

Memory *semantic_memory(const SemanticCall *call)
{
    return call->warp->worker->run->kernel->memory;
}
