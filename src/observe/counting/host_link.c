// Turns a site's traffic beyond L1 into bytes and packets on the link.
#include "observe/counting/host_link.h"

#include <math.h>

// A packet holds one unbroken run of bytes. So a store that leaves gaps takes one for each lane.
static double store_packets(const SiteRecord *record)
{
    const double gappy = 1.5; // times the ideal sectors; a store that is only misaligned has fewer
    const Counters *counters = &record->latest;
    if (counters->global_store_sectors <= gappy * counters->global_store_sectors_ideal)
        return counters->l2_write_lines;
    double lanes = counters->global_store_sectors_ideal * SECTOR_BYTES / fmax(record->bytes, 1);
    return fmin(lanes, counters->l2_partial_lines * LINE_BYTES / 2 / fmax(record->bytes, 1)) +
           counters->l2_write_lines - counters->l2_partial_lines;
}

void host_link_settle(SiteRecord *record)
{
    if (!record->buffer || record->buffer->kind != BUFFER_HOST)
        return;
    Counters *counters = &record->latest;
    double atomics = counters->global_atom_sectors + counters->global_red_sectors;
    counters->host_read_bytes = (counters->l2_read_sectors + atomics) * SECTOR_BYTES;
    counters->host_write_bytes = (counters->l2_write_sectors + atomics) * SECTOR_BYTES;
    counters->host_packets = counters->l2_read_lines + store_packets(record) + atomics;
    counters->host_trips = counters->l2_trips;
    counters->host_atomic_queue = counters->atomic_queue;
    counters_scale_dram(counters, 0);
    counters->dram_trips = 0;
}
