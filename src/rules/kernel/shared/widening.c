// Prices several items a thread: streaming accesses merge into vectors, and what a thread did once
// for each item, other than compute on it, it does once for all.
#include "rules/kernel/shared/widening.h"

#include "device/access.h"

// Widening suits a kernel if this share of its requests stream.
static const double least_streaming_share = 0.75;

// The bytes from one thread's item to the next, if a warp streams through them; else 0.
static uint32_t item_bytes(const SketchSite *site)
{
    Stride across = site->geometry->across;
    if (!site_is_global(site) || !across.regular || across.bytes <= 0 ||
        site->step->address->traits & PTX_FROM_GATHER)
        return 0;
    bool packed = across.bytes == site->recorded->bytes || across.bytes < WORD_BYTES;
    return packed ? (uint32_t)across.bytes : 0;
}

static void widen_access(Sketch *sketch, SketchSite *site, uint32_t items)
{
    // An item that is wide already takes several accesses.
    double merged = MIN(items, MAX(1, WIDEST_ACCESS_BYTES / (item_bytes(site) * sketch->items)));
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    double waits = better.machine.waits[PIPE_GLOBAL], in_flight = better.machine.global_load_bytes;
    cost_scale_instructions(&better, 1 / merged);
    cost_set_global_waits(&better, waits / items);
    better.machine.global_load_bytes = in_flight;
    counters->global_load_requests /= merged;
    counters->global_store_requests /= merged;
    // Whole lines now travel together; the bytes that miss are the same.
    double requests = counters->global_load_requests + counters->global_store_requests;
    counters->l1_lines = counters->l1_wavefronts =
        MAX(requests, site_ideal_sectors(site) / SECTORS_PER_LINE);
    counters->l2_read_lines =
        MIN(counters->l2_read_lines,
            MAX(counters->l2_trips / merged, counters->l2_read_sectors / SECTORS_PER_LINE));
    counters->l2_write_sectors =
        MIN(counters->l2_write_sectors, counters->global_store_sectors_ideal);
    counters->l2_write_lines = counters->l2_write_sectors / SECTORS_PER_LINE;
    counters->l2_partial_lines = 0;
    counters->l2_trips /= merged;
    counters->dram_trips /= merged;
    site->blame = site_requests(site);
    sketch_replace(sketch, site, &better);
}

// An index that is split by division must be split again for each item.
static bool divides_index(const Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites) {
        PtxOpcode opcode = site->step->instruction->opcode;
        if ((opcode == PTX_OP_DIV || opcode == PTX_OP_REM) && site->step->makes_address &&
            site->step->inputs->traits & PTX_FROM_THREAD_X)
            return true;
    }
    return false;
}

void widening_apply(Sketch *sketch, uint32_t items)
{
    bool strides = false, divides = divides_index(sketch);
    uint64_t per_item = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!item_bytes(site))
            continue;
        strides |= code_loop(site->step) != PTX_NO_BLOCK &&
                   site->step->address->traits & PTX_FROM_GRID_SIZE;
        per_item = MAX(per_item, site->recorded->executed.warps);
        widen_access(sketch, site, items);
    }
    per_item = MAX(per_item, (uint64_t)workload_warps(&sketch->group->workload));
    ARRAY_EACH (site, &sketch->sites)
        if (!site->step->makes_data && !site->recorded->bytes &&
            !(divides && site->step->makes_address) && site->recorded->executed.warps <= per_item)
            sketch_scale(sketch, site, 1.0 / items);
    if (!strides)
        sketch->workload.blocks = MAX(sketch->workload.blocks / items, sketch->workload.launches);
    sketch->workload.resources.local_bytes *= items;
    sketch->items *= items;
}

Streaming widening_survey(const Sketch *sketch)
{
    Streaming streams = {.narrowest = WIDEST_ACCESS_BYTES};
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_global(site))
            continue;
        uint32_t bytes = item_bytes(site) * sketch->items;
        streams.all += site_requests(site) - site->cost->counters.uniform_requests;
        if (!bytes)
            continue;
        streams.streaming += site_requests(site);
        streams.below_word += bytes < WORD_BYTES ? site_requests(site) : 0;
        streams.narrowest = MIN(streams.narrowest, bytes);
    }
    return streams;
}

bool widening_suits(Streaming streams)
{
    return streams.streaming > 0 && streams.streaming >= least_streaming_share * streams.all;
}
