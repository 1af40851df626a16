// Prices several items a thread: streaming accesses merge into vectors, and what a thread did once
// for each item, other than compute on it, it does once for all.
#include "rules/kernel/shared/widening.h"

#include "device/access.h"
#include "rules/kernel/shared/alignment.h"
#include "rules/kernel/shared/trips.h"

#include <math.h>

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

// `kept` is the share of its waits that remain.
static void widen_access(Sketch *sketch, SketchSite *site, uint32_t items, double kept)
{
    // An item that is wide already takes several accesses.
    double merged = MIN(items, MAX(1, WIDEST_ACCESS_BYTES / (item_bytes(site) * sketch->items)));
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    double waits = better.machine.waits[PIPE_GLOBAL], in_flight = better.machine.global_load_bytes;
    cost_scale_instructions(&better, 1 / merged);
    cost_set_global_waits(&better, waits * kept);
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

// Whether the thread also takes the item that is a warp, a block or a grid further on.
static bool steps_along(const Sketch *sketch, const SketchSite *site)
{
    Dim3 block = sketch->group->workload.block, grid = sketch->group->grid;
    const uint64_t steps[] = {WARP_SIZE, block.x, dim3_volume(block), (uint64_t)grid.x * block.x,
                              dim3_volume(grid) * dim3_volume(block)};
    // A row is often as long as the grid is wide, so the last two need a stride over the grid.
    size_t count = COUNT_OF(steps) - (site->step->address->traits & PTX_FROM_GRID_SIZE ? 0 : 2);
    for (size_t i = 0; i < count; i++)
        if (neighbours_within(sketch->neighbours, sketch_buffer_place(sketch, site), site->recorded,
                              steps[i] * item_bytes(site), steps[i] * item_bytes(site) + 1))
            return true;
    return false;
}

// The header of the loop that carries each thread along the stream, and not from one row to the
// next; or PTX_NO_BLOCK. With such a loop, more items mean fewer trips, and no fewer threads.
static uint32_t loop_along(const Sketch *sketch, const SketchSite *site)
{
    uint32_t loop = code_loop(site->step);
    if (loop == PTX_NO_BLOCK || steps_along(sketch, site) ||
        (double)site->recorded->executed.warps <= workload_warps(&sketch->group->workload))
        return loop;
    return site->step->address->traits & PTX_FROM_GRID_SIZE
               ? site->step->flow->blocks.items[loop].outer_loop
               : PTX_NO_BLOCK;
}

bool widening_shortens_loops(const Sketch *sketch)
{
    double all = 0, looping = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!item_bytes(site))
            continue;
        all += site_requests(site);
        looping += loop_along(sketch, site) != PTX_NO_BLOCK ? site_requests(site) : 0;
    }
    return looping > all / 2;
}

double widening_most_items(const Sketch *sketch)
{
    if (!widening_shortens_loops(sketch))
        return INFINITY;
    double most = 0;
    TripsList loops = trips_list(sketch);
    ARRAY_EACH (loop, &loops)
        for (uint32_t i = loop->first; i < loop->end && !loop->is_unrolled; i++)
            if (item_bytes(&sketch->sites.items[i]) && trips_hold(loop, &sketch->sites.items[i]) &&
                loop_along(sketch, &sketch->sites.items[i]) == loop->head->block)
                most = MAX(most, loop->count);
    return most;
}

bool widening_is_aligned(const Sketch *sketch, uint32_t items)
{
    Alignments alignments = {.by_runs = false};
    ARRAY_EACH (site, &sketch->sites) {
        uint32_t bytes = MIN(item_bytes(site) * items, WIDEST_ACCESS_BYTES);
        bytes &= -bytes;
        if (bytes > site->recorded->bytes && !alignment_holds(sketch, &alignments, site, bytes))
            return false;
    }
    return true;
}

void widening_apply(Sketch *sketch, uint32_t items)
{
    // A block with a barrier owns its part of the data. Unless it loops along that, fewer of its
    // threads take as many steps as before.
    bool loops = widening_shortens_loops(sketch), same_grid = loops || sketch->has_barriers;
    bool divides = divides_index(sketch);
    double share = same_grid && !loops ? 1 : 1.0 / items;
    uint32_t merged = widening_is_aligned(sketch, items) ? items : 1;
    double warps = workload_warps(&sketch->group->workload), per_item = warps, waits = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (item_bytes(site)) {
            per_item = MAX(per_item, (double)site->recorded->executed.warps);
            waits += site->cost->machine.waits[PIPE_GLOBAL];
        }
    // A warp that stays still waits once, and runs each instruction once.
    double least = same_grid ? warps : 0;
    double kept = MIN(MAX(share, least / MAX(waits, 1)), 1);
    ARRAY_EACH (site, &sketch->sites) {
        double runs = (double)site->recorded->executed.warps;
        if (item_bytes(site))
            widen_access(sketch, site, merged, kept);
        else if (!site->step->makes_data && !site->recorded->bytes &&
                 !(divides && site->step->makes_address) && runs <= per_item &&
                 site->cost->machine.warps[PIPE_LOCAL] + site->cost->machine.calls <= 0)
            sketch_scale(sketch, site, MIN(MAX(share, least / MAX(runs, 1)), 1));
    }
    if (!same_grid)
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
