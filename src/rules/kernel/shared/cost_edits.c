// Edits of an instruction's cost. The time model reads many of a cost's figures together, so an
// edit changes all those that would change on a GPU.
#include "rules/kernel/shared/cost_edits.h"

#include "support/bits.h"

void cost_scale_instructions(Cost *cost, double factor)
{
    Counters counters = cost->counters;
    cost_scale(cost, factor);
    cost->counters = counters;
}

void cost_add_instructions(Cost *cost, MachinePipe pipe, double warps)
{
    MachineCounts *machine = &cost->machine;
    machine->warp_instructions += warps;
    machine->thread_instructions += warps * WARP_SIZE;
    machine->warps[pipe] += warps;
    machine->threads[pipe] += warps * WARP_SIZE;
    machine->stall_cycles += warps;
}

void cost_add_shared(Cost *cost, double instructions, double wavefronts)
{
    cost_add_instructions(cost, PIPE_SHARED, instructions);
    cost->counters.shared_load_instructions += instructions;
    cost->counters.shared_wavefronts += wavefronts;
    cost->counters.shared_wavefronts_ideal += wavefronts;
}

void cost_drop_repeats(Cost *cost, double kept)
{
    Counters was = cost->counters, *now = &cost->counters;
    cost_scale(cost, kept);
    now->l2_read_sectors = was.l2_read_sectors;
    now->l2_read_lines = was.l2_read_lines;
    now->l2_trips = MIN(was.l2_trips, now->global_load_requests);
    now->dram_trips = MIN(was.dram_trips, now->global_load_requests);
    now->dram_read_bytes = was.dram_read_bytes;
    now->dram_write_bytes = was.dram_write_bytes;
    now->dram_scattered_bytes = was.dram_scattered_bytes;
    now->footprint_bytes = was.footprint_bytes;
    now->reloaded_bytes = now->repeated_requests = 0;
}
