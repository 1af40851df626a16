// The general memory access, in which lanes may lie in different buffers and state spaces. It
// leaves the last region in the site, so that the vector handlers can check a warp at once.
#include "exec/access.h"

#include "support/bits.h"

#include <inttypes.h>
#include <string.h>

typedef struct Place {
    Region region;
    PtxSpace space; // never generic
    const Buffer *buffer;
} Place;

static bool writes(AccessKind kind)
{
    return kind == ACCESS_STORE || kind == ACCESS_ATOMIC || kind == ACCESS_SURFACE_STORE;
}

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
                  kind == ACCESS_ATOMIC ? "atomic update"
                  : writes(kind)        ? "write"
                                        : "read",
                  text_plural(&arena, width, "byte", "bytes"), text_string(&where));
    arena_free(&arena);
    return false;
}

static void report(Warp *warp, Site *site, unsigned width, const LaneRow addresses, LaneMask lanes)
{
    LanePattern *pattern = pattern_draft(warp->worker);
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
    pattern->span = (uint32_t)(highest - lowest) + width;
    pattern->width = (uint16_t)width;
    pattern->space = site->access.space;
    site->access.pattern = pattern_intern(warp->worker, site);
    access_report(warp, site, lowest - site->region.low);
}

void access_report_extent(Worker *worker, Site *site)
{
    uint64_t origin = site->region.origin;
    ExecExtent extent = {site->access.buffer, site->access.kind, origin + site->lowest,
                         origin + site->highest, site->bytes};
    for (unsigned i = 0; i < EXEC_MOST_OBSERVERS && extent.bytes; i++) {
        const ExecObserver *observer = &worker->run->launch->observers[i];
        if (observer->extent)
            observer->extent(observer->context, worker->index, &extent);
    }
    site->lowest = UINT64_MAX;
    site->highest = site->bytes = 0;
}

bool semantic_access(SemanticCall *call, PtxSpace space, AccessKind kind, unsigned width,
                     const LaneRow addresses, LaneMask mask, void *pointers[WARP_SIZE])
{
    Warp *warp = call->warp;
    const Op *op = warp->worker->op;
    // A copy has a second site, for its shared side.
    Site *site =
        &warp->sites[op->site + (call->instruction->opcode == PTX_OP_CP && space == PTX_SHARED)];
    uint64_t misalignment = width <= 32 && !(width & (width - 1)) ? width - 1 : 0;
    unsigned spaces_seen = 0;
    site->access.kind = (uint8_t)kind;
    while (mask) {
        uint64_t first = addresses[first_lane(mask)];
        Place place = {site->region, site->access.space, site->access.buffer};
        if (!holds(&site->region, first) || !place.buffer || space == PTX_SHARED)
            place = place_of(warp, space, first);
        if (!holds(&place.region, first))
            return fault(call, first_lane(mask), EXEC_OUT_OF_BOUNDS, kind, width, &place, first);
        if (writes(kind) && (place.space == PTX_PARAM || place.space == PTX_CONST))
            return semantic_fail(call, first_lane(mask), EXEC_OUT_OF_BOUNDS,
                                 "a write to read-only %s memory", ptx_space_names[place.space]);
        if (place.buffer != site->access.buffer)
            access_report_extent(warp->worker, site);
        if (place.buffer && place.buffer == warp->worker->sums.buffer && !site->is_blind_sum)
            sums_settle(warp->worker);
        site->region = place.region;
        site->access.space = (uint8_t)place.space;
        site->access.buffer = place.buffer;
        char *bytes = region_bytes(warp, site);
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
        site->access.continues = spaces_seen >> place.space & 1;
        report(warp, site, width, addresses, lanes);
        site->access.continues = false;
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
    Site site = {.region = place.region};
    uint64_t offset = address - site.region.low;
    *available = offset < site.region.size ? site.region.size - offset : 0;
    if (!*available)
        return NULL;
    return region_bytes(call->warp, &site) + offset + (size_t)lane * site.region.lane_stride;
}

HANDLER(access_run_plainly)
{
    uint64_t inner, outer;
    memcpy(&inner, cell(warp, op->slots[INNER_SLOT]), sizeof inner);
    memcpy(&outer, cell(warp, op->slots[OUTER_SLOT]), sizeof outer);
    EACH_ACTIVE_LANE (lane, mask) {
        uint64_t value = op->address_kind == ADDRESS_WIDE
                             ? wide(warp, op->slots[VECTOR_SLOT])[lane]
                             : (uint32_t)(narrow(warp, op->slots[VECTOR_SLOT])[lane] + inner);
        if (op->address_kind == ADDRESS_SIGNED_INDEX)
            value = (uint64_t)(int32_t)value;
        value = value * op->scale + outer + (uint64_t)op->offset;
        warp->scratch[lane] = op->address_kind == ADDRESS_NARROW ? (uint32_t)value : value;
    }
    return plain_run(warp, op, mask);
}
