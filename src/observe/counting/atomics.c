// After a launch, reads from the crowds (atomics.h) how long atomics queued, and how often
// compare-and-swaps met.
#include "observe/counting/atomics.h"

#include "device/access.h"
#include "support/bits.h"

#include <math.h>
#include <string.h>

static size_t first_bucket(uint64_t slices)
{
    return (size_t)__builtin_ctzll(slices) * SLICE_SECTORS;
}

static double atomic_sectors(const Counters *counters)
{
    return counters->global_atom_sectors + counters->global_red_sectors;
}

bool atomics_any(const Counters *counters)
{
    return atomic_sectors(counters) + counters->shared_cas_turns > 0;
}

void crowd_empty(Crowd *crowd)
{
    for (; crowd->used; crowd->used &= crowd->used - 1)
        memset(&crowd->buckets[first_bucket(crowd->used)], 0,
               SLICE_SECTORS * sizeof *crowd->buckets);
}

void crowd_add_all(Crowd *restrict into, const Crowd *restrict from)
{
    for (uint64_t rest = from->used; rest; rest &= rest - 1)
        for (size_t first = first_bucket(rest), i = 0; i < SLICE_SECTORS; i++)
            into->buckets[first + i] += from->buckets[first + i];
    into->used |= from->used;
}

void crowd_move(Crowd *into, Crowd *from)
{
    crowd_add_all(into, from);
    crowd_empty(from);
}

static double sum_of(const Crowd *crowd, size_t first, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = first; i < first + count; i++)
        sum += crowd->buckets[i];
    return (double)sum;
}

// The share of the variance between groups of `width` buckets that the two parts do not both have.
static double unshared_variance(const Crowd *earlier, const Crowd *all, size_t width)
{
    double total = sum_of(all, 0, CROWD_BUCKETS), before = sum_of(earlier, 0, CROWD_BUCKETS);
    double even = (double)width / CROWD_BUCKETS, shared = 0, variance = 0;
    if (before <= 0 || before >= total)
        return 0;
    for (size_t i = 0; i < CROWD_BUCKETS; i += width) {
        double both = sum_of(all, i, width), first = sum_of(earlier, i, width);
        shared += (first / before - even) * ((both - first) / (total - before) - even);
        variance += (both / total - even) * (both / total - even);
    }
    return variance > 0 ? 1 - fmin(fmax(shared / variance, 0), 1) : 0;
}

CrowdChance crowd_chance(const Crowd *earlier, const Crowd *all, double share_of_grid)
{
    return (CrowdChance){unshared_variance(earlier, all, 1) * (1 - share_of_grid),
                         unshared_variance(earlier, all, SLICE_SECTORS) * (1 - share_of_grid)};
}

typedef struct Peaks {
    double mean;  // atomics in a bucket
    double queue; // how far the fullest bucket is above what chance would give it: 4 deviations
    double slice; // atomics in the fullest slice, less what a device's further slices would take
} Peaks;

static Peaks find_peaks(const Device *device, const Crowd *crowd, CrowdChance chance)
{
    uint64_t bucket = 0, slice = 0, total = 0;
    for (uint64_t rest = crowd->used; rest; rest &= rest - 1) {
        uint64_t sum = 0, first = first_bucket(rest);
        for (size_t i = first; i < first + SLICE_SECTORS; i++) {
            bucket = MAX(bucket, crowd->buckets[i]);
            sum += crowd->buckets[i];
        }
        slice = MAX(slice, sum);
        total += sum;
    }
    double mean = (double)total / CROWD_BUCKETS;
    return (Peaks){mean, fmax((double)bucket - mean - 4 * sqrt(mean), 0) * (1 - chance.bucket),
                   (double)slice - chance.slice * ((double)slice - mean * SLICE_SECTORS) -
                       mean * SLICE_SECTORS * device->atomic_slice_relief};
}

// A float atomic holds its sector until the sum is known, while the slice goes on to others. An
// integer one needs only the slice, and a sector of 8-byte values needs it for longer.
void atomics_settle_site(const Device *device, Counters *counters, const Crowd *crowd,
                         const Site *site, CrowdChance chance)
{
    double sectors = atomic_sectors(counters);
    Peaks peaks = find_peaks(device, crowd, sectors > 0 ? chance : (CrowdChance){0});
    if (sectors <= 0) {
        counters->shared_cas_overlap =
            counters->shared_cas_turns *
            fmin((peaks.mean + peaks.queue) / counters->shared_atomic_instructions, 1);
        return;
    }
    double wide = counters->atomic_wide_sectors / sectors;
    double turn = device->atomic_slice_turn +
                  wide * (device->atomic_wide_slice_turn - device->atomic_slice_turn);
    counters->atomic_queue = peaks.queue;
    counters->atomic_delay = fmax(site->is_float ? counters->atomic_queue : 0, peaks.slice * turn);
    counters->cas_settling_sectors = site->settles ? counters->cas_sectors : 0;
    counters->cas_overlap =
        counters->cas_sectors *
        fmin(counters->atomic_queue / fmax(counters->global_atomic_requests, 1), 1);
}

void atomics_settle_launch(const Device *device, SiteRecord *records, size_t count,
                           const Crowd *of_all, CrowdChance chance)
{
    double queues = 0, delays = 0, longest_delay = 0, sectors = 0;
    for (size_t i = 0; i < count; i++) {
        queues += records[i].latest.atomic_queue;
        delays += records[i].latest.atomic_delay;
        longest_delay = fmax(longest_delay, records[i].latest.atomic_delay);
        sectors += atomic_sectors(&records[i].latest);
    }
    if (delays <= 0)
        return;
    // The crowd is of the blocks that were watched, and the counters are of them all.
    Peaks peaks = find_peaks(device, of_all, chance);
    double scale = sectors / (peaks.mean * CROWD_BUCKETS);
    double queue_share = queues > 0 ? peaks.queue * scale / queues : 0;
    double delay = fmax(fmax(longest_delay, delays * queue_share),
                        peaks.slice * scale * device->atomic_slice_turn);
    for (size_t i = 0; i < count; i++) {
        records[i].latest.atomic_queue *= queue_share;
        records[i].latest.atomic_delay *= delay / delays;
    }
}

void atomics_settle_footprint(Counters *counters, double footprint_bytes)
{
    if (counters->cas_sectors <= 0 || footprint_bytes <= 0)
        return;
    double bytes = counters->cas_sectors / counters->global_atomic_requests * SECTOR_BYTES;
    counters->cas_overlap =
        fmax(counters->cas_overlap, counters->cas_sectors * fmin(bytes / footprint_bytes, 1));
}

void atomics_settle_words(SiteRecord *record)
{
    if (record->latest.cas_overlap <= 0 || !record->samples.count)
        return;
    double words = 0, sectors = 0;
    uint32_t places = 0; // within a sector, that any lane wanted
    ARRAY_EACH (sample, &record->samples) {
        uint64_t starts[WARP_SIZE] = {0};
        EACH_ACTIVE_LANE (lane, sample->mask) {
            starts[lane] = sample->addresses[lane] / SECTOR_BYTES * SECTOR_BYTES;
            places |= 1U << sample->addresses[lane] % SECTOR_BYTES;
        }
        words += access_distinct(sample->addresses, sample->mask);
        sectors += access_distinct(starts, sample->mask);
    }
    if (places)
        record->latest.cas_overlap *= fmin(words / sectors / __builtin_popcount(places), 1);
}
