// Counts each atomic as it runs and tallies its address in a Crowd (atomics.h). After the launch,
// reads from the crowds how long atomics queued, and how often compare-and-swaps met.
#include "observe/counting/atomics.h"

#include "exec/masks.h"
#include "observe/counting/team_access.h"
#include "support/bits.h"

#include <math.h>
#include <string.h>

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

// Adds `counts`, each 0 or 1, at the low 32 bits of model addresses in `buffer`. A sector's slice
// is the top bits of a multiplicative hash; counted from the buffer's start, it needs only 32 bits.
static inline void crowd_add_sectors(Crowd *crowd, const Buffer *buffer, const uint32_t *addresses,
                                     const uint32_t *counts, size_t size)
{
    enum { SLICE_BYTES = SLICE_SECTORS * SECTOR_BYTES };
    const uint64_t golden = 0x9e3779b97f4a7c15U, first = buffer->model_address / SLICE_BYTES;
    uint32_t origin = (uint32_t)(first * SLICE_BYTES), phase = first * golden >> 32;
    _Alignas(64) uint32_t buckets[TEAM_SIZE * WARP_SIZE], used[2] = {0};
    for (size_t i = 0; i < size; i++) {
        uint32_t sector = (addresses[i] - origin) / SECTOR_BYTES;
        uint32_t hash = phase + sector / SLICE_SECTORS * (uint32_t)(golden >> 32);
        uint32_t slice = hash / (UINT32_MAX / CROWD_SLICES + 1);
        uint32_t bit = counts[i] << slice % 32;
        buckets[i] = slice * SLICE_SECTORS + sector % SLICE_SECTORS;
        used[0] |= bit & (slice / 32 - 1);
        used[1] |= bit & -(slice / 32);
    }
    crowd->used |= (uint64_t)used[1] << 32 | used[0];
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        crowd->buckets[buckets[i]] += counts[i];
}

static void count_global(Counters *counters, const Site *site, uint32_t sectors, uint32_t wide)
{
    *(site->returns ? &counters->global_atom_sectors : &counters->global_red_sectors) += sectors;
    counters->atomic_wide_sectors += wide;
    if (site->swaps_in_loop)
        counters->cas_sectors += sectors;
}

static uint32_t wide_sectors(uint32_t sectors, LaneMask mask, uint32_t bytes)
{
    return bytes > BANK_BYTES && lane_count(mask) > 2 * sectors ? sectors : 0;
}

// ptxas has one lane make the atomic for the warp, if all its lanes name one address.
static bool goes_as_one_lane(const Site *site, const LanePattern *pattern)
{
    return site->machine.aggregated && pattern->span == pattern->width;
}

ACCESS_VECTORISED static void count_warp(Counters *counters, Crowd *crowd, const Site *site,
                                         const ExecAccess *access)
{
    const LanePattern *pattern = access->pattern;
    _Alignas(64) uint64_t addresses[WARP_SIZE];
    uint64_t base = access->buffer ? model_address(access->buffer, access->base) : access->base;
    uint32_t bytes = site_addresses(site, 0, pattern, base, addresses);
    LaneMask mask = goes_as_one_lane(site, pattern) ? 1U << pattern->anchor : pattern->mask;
    if (!access->buffer) {
        count_shared(counters, crowd, site, addresses, mask, bytes);
        return;
    }
    AccessCollisions collisions = access_collisions(addresses, mask);
    count_global(counters, site, collisions.sectors, wide_sectors(collisions.sectors, mask, bytes));
    _Alignas(64) uint32_t places[WARP_SIZE], leads[WARP_SIZE];
    EACH_LANE (lane) {
        places[lane] = (uint32_t)addresses[lane];
        leads[lane] = (collisions.leaders & lane_bits[lane]) != 0;
    }
    crowd_add_sectors(crowd, access->buffer, places, leads, WARP_SIZE);
}

// Counts a whole team at once. False, with nothing counted, if its warps must be taken one by one
// or are quicker so.
ACCESS_VECTORISED static bool count_team(Counters *counters, Crowd *crowd, const Site *site,
                                         const ExecTeamAccess *access)
{
    const TeamPattern *pattern = access->pattern;
    unsigned members = member_count(pattern->mask.members);
    if (members < TEAM_WORTH_COUNTING_AT_ONCE)
        return false;
    EACH_MEMBER (member, pattern->mask.members)
        if (goes_as_one_lane(site, pattern->of[member]))
            return false;
    MachinePiece piece = site_piece(site, 0, pattern->width);
    TeamAccess team = {pattern, access->base + piece.offset, piece.bytes};
    if (!access->buffer) {
        if (site->machine.shared_atomic != SHARED_INCREMENT || site->swaps_in_loop ||
            piece.bytes > BANK_BYTES)
            return false;
        counters->shared_atomic_instructions += members;
        counters->shared_wavefronts += team_access_shared(&team);
        counters->shared_wavefronts_ideal += members;
        return true;
    }
    TeamCollisions collisions;
    team.base = model_address(access->buffer, team.base);
    team_access_collisions(&team, &collisions);
    uint32_t sectors = 0, wide = 0;
    for (unsigned member = 0; member < TEAM_SIZE; member++) {
        sectors += collisions.sectors[member];
        wide += wide_sectors(collisions.sectors[member], pattern->mask.of[member], piece.bytes);
    }
    count_global(counters, site, sectors, wide);
    crowd_add_sectors(crowd, access->buffer, collisions.addresses, collisions.leads,
                      COUNT_OF(collisions.leads));
    return true;
}

void atomics_count(Counters *counters, Crowd *crowd, const Site *site, const ExecTeamAccess *access)
{
    if (access->buffer && !access->continues)
        counters->global_atomic_requests += member_count(access->pattern->mask.members);
    if (!count_team(counters, crowd, site, access))
        EACH_MEMBER (member, access->pattern->mask.members) {
            ExecAccess own = access_of_member(access, member);
            count_warp(counters, crowd, site, &own);
        }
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

void crowd_move(Crowd *restrict into, Crowd *restrict from)
{
    for (uint64_t rest = from->used; rest; rest &= rest - 1)
        for (size_t first = first_bucket(rest), i = 0; i < SLICE_SECTORS; i++)
            into->buckets[first + i] += from->buckets[first + i];
    into->used |= from->used;
    crowd_empty(from);
}

typedef struct Peaks {
    double mean;  // atomics in a bucket
    double queue; // how far the fullest bucket is above what chance would give it: 4 deviations
    double slice; // atomics in the fullest slice, less what a device's further slices would take
} Peaks;

static Peaks find_peaks(const Device *device, const Crowd *crowd)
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
                   (double)slice - mean * SLICE_SECTORS * device->atomic_slice_relief};
}

// A float atomic holds its sector until the sum is known, while the slice goes on to others. An
// integer one needs only the slice, and a sector of 8-byte values needs it for longer.
void atomics_settle_site(const Device *device, Counters *counters, const Crowd *crowd,
                         const Site *site)
{
    Peaks peaks = find_peaks(device, crowd);
    double sectors = atomic_sectors(counters);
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
    counters->cas_overlap =
        counters->cas_sectors *
        fmin(counters->atomic_queue / fmax(counters->global_atomic_requests, 1), 1);
}

void atomics_settle_launch(const Device *device, SiteRecord *records, size_t count,
                           const Crowd *of_all)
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
    Peaks peaks = find_peaks(device, of_all);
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
