// Judges whether a buffer stays in L1, by the other lines that come in between two uses of its own.
#include "observe/counting/tables.h"

#include "device/occupancy.h"

#include <math.h>

static bool is_cached_load(const L1Launch *launch, const SiteRecord *records, size_t site,
                           const Buffer *buffer)
{
    return records[site].buffer == buffer && records[site].kind == ACCESS_LOAD &&
           !launch->sites->all.items[site].skips_l1;
}

void tables_keep_in_l1(const Device *device, const L1Launch *launch, const Buffer *buffer,
                       SiteRecord *records)
{
    double room = occupancy_l1_bytes(device, launch->shared_bytes) / 2 - (double)buffer->size;
    if (room <= 0)
        return;
    double asked = 0, missed = 0, other_lines = 0;
    for (size_t i = 1; i < launch->sites->all.count; i++) {
        const Counters *counters = &records[i].latest;
        if (is_cached_load(launch, records, i, buffer)) {
            asked += counters->global_load_sectors;
            missed += counters->l2_read_sectors;
        } else {
            other_lines += counters->l2_read_lines + counters->l2_write_lines;
        }
    }
    double sectors = ceil((double)buffer->size / SECTOR_BYTES);
    double first_uses = sectors * (double)MIN(launch->blocks, device->sm_count);
    if (missed <= first_uses || other_lines * LINE_BYTES * sectors / asked > room)
        return;
    for (size_t i = 1; i < launch->sites->all.count; i++) {
        if (!is_cached_load(launch, records, i, buffer))
            continue;
        Counters *counters = &records[i].latest;
        counters->l2_read_sectors *= first_uses / missed;
        counters->l2_read_lines *= first_uses / missed;
        counters->l2_trips = fmin(counters->l2_trips, counters->l2_read_lines * launch->warps);
    }
}
