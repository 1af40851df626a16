// Each edit keeps a cost's figures consistent with each other, as the time model expects.
#include "rules/edit.h"

#include "support/bits.h"

void edit_scale_instructions(Cost *cost, double factor)
{
    Counters counters = cost->counters;
    cost_scale(cost, factor);
    cost->counters = counters;
}

void edit_add_instructions(Cost *cost, MachinePipe pipe, double warps)
{
    MachineCounts *machine = &cost->machine;
    machine->warp_instructions += warps;
    machine->thread_instructions += warps * WARP_SIZE;
    machine->warps[pipe] += warps;
    machine->threads[pipe] += warps * WARP_SIZE;
    machine->stall_cycles += warps;
}

void edit_add_shared(Cost *cost, double instructions, double wavefronts)
{
    edit_add_instructions(cost, PIPE_SHARED, instructions);
    cost->counters.shared_load_instructions += instructions;
    cost->counters.shared_wavefronts += wavefronts;
    cost->counters.shared_wavefronts_ideal += wavefronts;
}

void edit_drop_repeats(Cost *cost, double kept)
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
