// Replays a part of a grid through the L2 as it stands, each line for itself alone. What the blocks
// that did not run would have fetched is then added, at the rate of the window.
#include "observe/counting/partial.h"

#include "support/bits.h"

#include <math.h>

// A buffer that is touched this often over is being swept again and again. Below that, it is
// neighbours that share its lines, as in a stencil.
static const double MANY_SWEEPS = 3.5;

double partial_footprint(const SiteRecord *records, size_t count, const Buffer *buffer)
{
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += records[i].buffer == buffer ? records[i].latest.footprint_bytes : 0;
    return bytes;
}

// `seen` has a record for each site outside the window, and then one for each inside it.
static void scale_sites(const PartialLaunch *launch, const GridPart *part, const SiteRecord *seen)
{
    size_t count = launch->sites->all.count;
    for (size_t i = 1; i < count; i++) {
        SiteRecord *record = &launch->records[i];
        uint32_t index = launch->sites->all.items[i].index;
        double ran = part->all_runs[index], inside = part->window_runs[index];
        double rest = fmax((double)record->latest_runs - ran, 0);
        double scale = inside > 0 || ran <= 0 ? 1 : 1 + rest / ran;
        site_add_traffic(record, &seen[i], scale);
        site_add_traffic(record, &seen[count + i], inside > 0 ? 1 + rest / inside : scale);
    }
}

// What the part has not seen shared may still be: further off than the part reaches. The more of
// the cache it has `filled`, the likelier that is too far.
static void bound_by_uses(const PartialLaunch *launch, const BufferUses *uses, double capacity,
                          double filled)
{
    size_t count = launch->sites->all.count;
    ARRAY_EACH (use, uses) {
        double size = (double)range_size(use_span(use));
        double footprint = partial_footprint(launch->records, count, use->buffer);
        if (footprint <= size)
            continue;
        double missed = filled >= 1 ? 1 : size > capacity ? filled : 0;
        if (footprint > MANY_SWEEPS * size)
            missed = fmax(missed, 1 - capacity / size);
        double factor = fmax(size / footprint, missed);
        for (SiteRecord *record = launch->records; record < launch->records + count; record++) {
            if (record->buffer != use->buffer)
                continue;
            record->latest.footprint_bytes *= size / footprint;
            record->l2.awaited *= factor;
            record->l2.awaited_again *= factor;
            counters_scale_dram(&record->latest, factor);
        }
    }
}

void partial_replay(L2 *l2, L2Launch order, const PartialLaunch *launch, const GridPart *part)
{
    const Device *device = launch->device;
    double capacity = device->l2_bytes * device->l2_usable_share;
    double dirty_capacity = device->l2_bytes * device->l2_dirty_share, touched = 0, written = 0;
    ARRAY_EACH (use, part->uses) {
        touched += (double)use_distinct_bytes(use);
        written +=
            (double)MIN(range_size(use->ranges[DIRECTION_WRITE]), use->bytes[DIRECTION_WRITE]);
    }
    // The blocks that did not run would have pushed out what earlier launches left.
    if (touched > capacity * (1 + device->cache_spread))
        l2_empty(l2);
    if (written > dirty_capacity)
        l2_fill_with_writes(l2);

    Arena scratch = {0};
    size_t count = launch->sites->all.count;
    SiteRecord *seen = ARENA_ARRAY(&scratch, SiteRecord, 2 * count);
    order.block_scale = 1;
    order.apart = (L2Window){part->window_first, part->window_count, (uint32_t)count};
    l2_replay(l2, &order, seen);
    scale_sites(launch, part, seen);
    double filled = part->window_count ? partial_footprint(seen, 2 * count, NULL) / capacity : 0;
    arena_free(&scratch);
    bound_by_uses(launch, part->uses, capacity, filled);

    // A launch's last writes stay in a cache that started empty.
    for (size_t i = 0; launch->cold && written > dirty_capacity && i < count; i++)
        launch->records[i].latest.dram_write_bytes *= 1 - dirty_capacity / written;
}
