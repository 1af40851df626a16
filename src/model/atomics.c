// Counts each atomic as it runs; and afterwards reads queues and overlaps from the crowds.
#include "model/atomics.h"

#include "exec/masks.h"
#include "model/access.h"
#include "support/bits.h"

#include <math.h>
#include <string.h>

// A float atomic holds its sector until the sum is known, while the slice goes on to others. An
// integer one needs only the slice, and a sector of 8-byte values needs it for longer.
static const double SLICE_TURN = 0.4, WIDE_SLICE_TURN = 0.67;

static void crowd_add(Crowd *crowd, uint64_t bucket)
{
    crowd->buckets[bucket]++;
    crowd->used |= 1ULL << bucket / SLICE_SECTORS;
}

static size_t first_bucket(uint64_t slices)
{
    return (size_t)__builtin_ctzll(slices) * SLICE_SECTORS;
}

static void count_shared(Counters *counters, Crowd *crowd, const Site *site,
                         const uint64_t addresses[WARP_SIZE], LaneMask mask, uint32_t bytes)
{
    uint32_t turns;
    SharedAtomic kind = site->machine.shared_atomic;
    SharedAccess cost = access_shared_atomic(addresses, mask, bytes, kind, &turns);
    counters->shared_atomic_instructions++;
    counters->shared_wavefronts += cost.wavefronts;
    counters->shared_wavefronts_ideal += cost.ideal_wavefronts;
    counters->shared_atomic_repeats += turns - 1;
    if (!site->swaps_in_loop && kind != SHARED_SWAP_LOOP)
        return;
    // A loop in the PTX has already gone round for lanes that meet; one that ptxas made has not.
    counters->shared_cas_turns += kind == SHARED_SWAP_LOOP ? turns : 1;
    EACH_ACTIVE_LANE (lane, access_collisions(addresses, mask).firsts)
        crowd_add(crowd, addresses[lane] / bytes % CROWD_BUCKETS);
}

static inline void crowd_add_sectors(Crowd *crowd, const uint64_t addresses[WARP_SIZE],
                                     LaneMask lanes)
{
    _Alignas(64) uint64_t buckets[WARP_SIZE], counts[WARP_SIZE], used = 0;
    for (uint64_t lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t sector = addresses[lane] / SECTOR_BYTES;
        uint64_t slice =
            sector / SLICE_SECTORS * 0x9e3779b97f4a7c15U / (UINT64_MAX / CROWD_SLICES + 1);
        buckets[lane] = slice * SLICE_SECTORS + sector % SLICE_SECTORS;
        counts[lane] = (uint64_t)lanes >> lane & 1;
        used |= counts[lane] << slice;
    }
    crowd->used |= used;
#pragma GCC unroll 8
    EACH_LANE (lane)
        crowd->buckets[buckets[lane]] += counts[lane];
}

ACCESS_VECTORISED void atomics_count(Counters *counters, Crowd *crowd, const Site *site,
                                     const ExecAccess *access)
{
    const LanePattern *pattern = access->pattern;
    _Alignas(64) uint64_t addresses[WARP_SIZE];
    uint64_t base = access->buffer ? model_address(access->buffer, access->base) : access->base;
    uint32_t bytes = site_addresses(site, 0, pattern, base, addresses);
    bool one_lane = site->machine.aggregated && pattern->span == pattern->width;
    LaneMask mask = one_lane ? 1U << pattern->anchor : pattern->mask;
    if (!access->buffer) {
        count_shared(counters, crowd, site, addresses, mask, bytes);
        return;
    }
    AccessCollisions collisions = access_collisions(addresses, mask);
    counters->global_atomic_requests += !access->continues;
    *(site->returns ? &counters->global_atom_sectors : &counters->global_red_sectors) +=
        collisions.sectors;
    if (bytes > BANK_BYTES && lane_count(mask) > 2 * collisions.sectors)
        counters->atomic_wide_sectors += collisions.sectors;
    if (site->swaps_in_loop)
        counters->cas_sectors += collisions.sectors;
    crowd_add_sectors(crowd, addresses, collisions.leaders);
}

static double global_sectors(const Counters *counters)
{
    return counters->global_atom_sectors + counters->global_red_sectors;
}

bool atomics_any(const Counters *counters)
{
    return global_sectors(counters) + counters->shared_cas_turns > 0;
}

void crowd_empty(Crowd *crowd)
{
    for (; crowd->used; crowd->used &= crowd->used - 1)
        memset(&crowd->buckets[first_bucket(crowd->used)], 0,
               SLICE_SECTORS * sizeof *crowd->buckets);
}

void crowd_move(Crowd *restrict into, Crowd *restrict from)
{
    for (uint64_t rest = from->used; rest; rest &= rest - 1)
        for (size_t first = first_bucket(rest), i = 0; i < SLICE_SECTORS; i++)
            into->buckets[first + i] += from->buckets[first + i];
    into->used |= from->used;
    crowd_empty(from);
}

typedef struct Peaks {
    double mean;  // bucket
    double queue; // by which the fullest stands above what chance would give it
    double slice; // the fullest; there are fewer of them here than on a device, so a little less
} Peaks;

static Peaks find_peaks(const Crowd *crowd)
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
    return (Peaks){mean, fmax((double)bucket - mean - 4 * sqrt(mean), 0),
                   (double)slice - mean * SLICE_SECTORS / 4};
}

void atomics_settle_site(Counters *counters, const Crowd *crowd, const Site *site)
{
    Peaks peaks = find_peaks(crowd);
    double sectors = global_sectors(counters);
    if (sectors <= 0) {
        counters->shared_cas_overlap =
            counters->shared_cas_turns *
            fmin((peaks.mean + peaks.queue) / counters->shared_atomic_instructions, 1);
        return;
    }
    double wide = counters->atomic_wide_sectors / sectors;
    counters->atomic_queue = peaks.queue;
    counters->atomic_delay =
        fmax(site->is_float ? counters->atomic_queue : 0,
             peaks.slice * (SLICE_TURN + wide * (WIDE_SLICE_TURN - SLICE_TURN)));
    counters->cas_overlap =
        counters->cas_sectors *
        fmin(counters->atomic_queue / fmax(counters->global_atomic_requests, 1), 1);
}

void atomics_settle_launch(SiteRecord *records, size_t count, const Crowd *of_all)
{
    double queues = 0, delays = 0, longest_delay = 0, sectors = 0;
    for (size_t i = 0; i < count; i++) {
        queues += records[i].latest.atomic_queue;
        delays += records[i].latest.atomic_delay;
        longest_delay = fmax(longest_delay, records[i].latest.atomic_delay);
        sectors += global_sectors(&records[i].latest);
    }
    if (delays <= 0)
        return;
    // The crowd is of the blocks that were watched, and the counters are of them all.
    Peaks peaks = find_peaks(of_all);
    double scale = sectors / (peaks.mean * CROWD_BUCKETS);
    double queue_share = queues > 0 ? peaks.queue * scale / queues : 0;
    double delay =
        fmax(fmax(longest_delay, delays * queue_share), peaks.slice * scale * SLICE_TURN);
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
