// Decides whether a loop can load ahead of itself, and prices that.
#include "rules/kernel/shared/lookahead.h"

#include "device/geometry.h"

enum {
    LEAST_TRIPS = 2 * LOOKAHEAD_TRIPS,
    MOST_ACCESSES = 64, // in one round; so many have little need of company
};

typedef ARRAY(SketchSite *) LoopAccesses;

double lookahead_waits(const Sketch *sketch, const Trips *loop)
{
    double waits = 0;
    for (uint32_t i = loop->first; i < loop->end; i++)
        if (trips_hold_directly(loop, &sketch->sites.items[i]))
            waits += sketch->sites.items[i].cost->machine.waits[PIPE_GLOBAL];
    return waits;
}

// The loop's reads of memory that go into these values.
static LoopAccesses reads_behind(const Sketch *sketch, const Trips *loop, const PtxIndices *values)
{
    LoopAccesses found = {0};
    const bool *feeds = code_slice(sketch->arena, sketch->code, values);
    for (uint32_t i = loop->first; i < loop->end; i++) {
        SketchSite *site = &sketch->sites.items[i];
        if (feeds[site->step->index] && ptx_uses_memory(site->step->instruction) &&
            !ptx_is_library_table(site->step->address) && trips_hold(loop, site))
            ARRAY_PUSH(sketch->arena, &found, site);
    }
    return found;
}

static LoopAccesses indices_of(const Sketch *sketch, const Trips *loop, const LoopAccesses *loads)
{
    PtxIndices bases = {0};
    ARRAY_EACH (load, loads)
        code_add_base(sketch->arena, sketch->code, (*load)->step, &bases);
    return reads_behind(sketch, loop, &bases);
}

// Whether it deals with other blocks, or what it reads decides when it ends.
static bool is_unforeseeable(const Sketch *sketch, const Trips *loop)
{
    PtxIndices deciding = {0};
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        const CodeStep *step = site->step;
        if (!trips_hold(loop, site))
            continue;
        if (ptx_class(step->instruction) == PTX_CLASS_FENCE ||
            (site_accesses(site, PTX_GLOBAL) &&
             (ptx_is_coherent(step->instruction) || site_is_atomic(site)) &&
             ptx_result_is_read(sketch->code->values, step->index)))
            return true;
        if (ptx_class(step->instruction) == PTX_CLASS_CONTROL && trips_hold_directly(loop, site) &&
            ptx_block_leaves_loop(step->flow, code_block(step)))
            code_add_reads(sketch->arena, sketch->code, step, &deciding);
    }
    return reads_behind(sketch, loop, &deciding).count > 0;
}

// Whether an earlier trip may have written what a load reads: the loop stores to its buffer, and
// not just to that element as the address moves on.
static bool may_read_own_stores(const Sketch *sketch, const SketchSite *load,
                                const LoopAccesses *stores)
{
    const PtxValues *values = sketch->code->values;
    bool is_written = false, in_place = false;
    ARRAY_EACH (at, stores) {
        const SketchSite *store = *at;
        is_written |= store->recorded->buffer == load->recorded->buffer;
        in_place |= ptx_base(values, store->step->index) == ptx_base(values, load->step->index) &&
                    ptx_address(store->step->instruction)->value ==
                        ptx_address(load->step->instruction)->value;
    }
    return is_written && (!in_place || load->step->address->traits & PTX_FROM_GATHER ||
                          load->cost->counters.repeated_requests > site_requests(load) / 2);
}

// How many of the source's trips the compiler has put in one round.
static double unrolling(const LoopAccesses *loads)
{
    size_t most = 1;
    ARRAY_EACH (load, loads) {
        const ProfileSite *own = (*load)->recorded;
        size_t copies = 0;
        ARRAY_EACH (other, loads)
            copies += (*other)->recorded->buffer == own->buffer &&
                      (*other)->recorded->at.line == own->at.line &&
                      (*other)->recorded->at.column == own->at.column;
        most = MAX(most, copies);
    }
    return (double)most;
}

bool lookahead_apply(Sketch *sketch, const Trips *loop)
{
    LoopAccesses loads = {0}, stores = {0};
    for (uint32_t i = loop->first; i < loop->end; i++) {
        SketchSite *site = &sketch->sites.items[i];
        if (site_is_global_load(site) && trips_hold_directly(loop, site))
            ARRAY_PUSH(sketch->arena, &loads, site);
        else if (site_is_global(site) && !site_is_global_load(site) && trips_hold(loop, site))
            ARRAY_PUSH(sketch->arena, &stores, site);
    }
    if (!loads.count || loads.count + stores.count > MOST_ACCESSES ||
        is_unforeseeable(sketch, loop))
        return false;
    double copies = unrolling(&loads), words = 0;
    double trips = copies * (double)trips_head(sketch, loop)->recorded->executed.warps;
    ARRAY_EACH (load, &loads) {
        if (may_read_own_stores(sketch, *load, &stores))
            return false;
        words += MAX((*load)->recorded->bytes / BANK_BYTES, 1) / copies;
    }
    // Indices can be loaded ahead too, unless each comes from another, as down a list.
    LoopAccesses indices = indices_of(sketch, loop, &loads);
    ARRAY_EACH (index, &indices)
        if (!site_is_global_load(*index))
            return false;
    double waits = lookahead_waits(sketch, loop);
    double left = MAX(waits, trips * (indices.count ? 2 : 1)) / LOOKAHEAD_TRIPS;
    if (trips < LEAST_TRIPS * loop->entries.warps || left > waits * 2 / 3 ||
        indices_of(sketch, loop, &indices).count)
        return false;
    for (uint32_t i = loop->first; i < loop->end; i++) {
        SketchSite *site = &sketch->sites.items[i];
        Cost better = *site->cost;
        if (!trips_hold_directly(loop, site) || better.machine.waits[PIPE_GLOBAL] <= 0)
            continue;
        cost_set_global_waits(&better, better.machine.waits[PIPE_GLOBAL] * left / waits);
        sketch_replace(sketch, site, &better);
    }
    ARRAY_EACH (load, &loads)
        (*load)->blame +=
            (*load)->cost->counters.l2_trips * sketch->device->l2_cycles + site_requests(*load);
    KernelResources *resources = &sketch->workload.resources;
    resources->registers = MIN(resources->registers + (uint32_t)(words * (LOOKAHEAD_TRIPS - 1) / 2),
                               sketch->device->max_registers_per_thread);
    return true;
}

static bool holds_loads_back(const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    return ptx_class(instruction) == PTX_CLASS_CONTROL || ptx_is_block_barrier(instruction) ||
           (site_is_global(site) && !site_is_global_load(site)) ||
           site->cost->counters.local_store_requests > 0;
}

static bool can_go_early(const SketchSite *site)
{
    return site_is_global_load(site) && !(site->step->address->traits & PTX_FROM_LOAD);
}

void lookahead_across(Sketch *sketch, const bool *is_gone)
{
    enum { MOST_TOGETHER = 2 * LOOKAHEAD_TRIPS };
    SketchSite *sites = sketch->sites.items;
    for (size_t first = 0, last; first < sketch->sites.count; first = last + 1) {
        uint32_t header = code_loop(sites[first].step);
        double gone = 0, loads = 0;
        for (last = first;
             last + 1 < sketch->sites.count && (is_gone[last] || !holds_loads_back(&sites[last])) &&
             code_loop(sites[last + 1].step) == header;
             last++) {
            gone += is_gone[last];
            loads += can_go_early(&sites[last]);
        }
        // nvcc unrolls a loop that is nothing but such code.
        LoopSites loop =
            header == PTX_NO_BLOCK ? (LoopSites){0} : sketch_loop(sketch, &sites[first], header);
        double trips = loop.first == first && loop.end == last + 1 ? LOOKAHEAD_TRIPS : 1;
        double together = MIN(MIN(gone, loads) * trips, MOST_TOGETHER);
        for (SketchSite *site = sites + first; together > 1 && site < sites + last; site++) {
            Cost better = *site->cost;
            double waits = site_requests(site) / together;
            if (!can_go_early(site) || better.machine.waits[PIPE_GLOBAL] <= waits)
                continue;
            cost_set_global_waits(&better, waits);
            sketch_replace(sketch, site, &better);
        }
    }
}
