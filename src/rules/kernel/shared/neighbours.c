// The index of sampled accesses. Each warp's samples are sorted by one lane's address when that
// lane is first asked about. Most warps have a lane that is in all their samples, and no lane after
// that one is ever needed.
#include "rules/kernel/shared/neighbours.h"

#include "support/bits.h"

typedef struct LaneAddress {
    uint64_t address;
    const WarpSample *sample;
} LaneAddress;

typedef ARRAY(LaneAddress) LaneAddresses;

typedef struct SampledWarp {
    ARRAY(const WarpSample *) samples;
    uint32_t ever_missing; // lanes that some sample lacks
    LaneAddresses by_lane[WARP_SIZE];
} SampledWarp;

static SampledWarp *warp_of(NeighbourIndex *all, uint64_t class, const WarpSample *sample)
{
    const uint64_t key[] = {class, sample->block, sample->warp};
    void **slot = map_slot(all->arena, &all->warps, key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(all->arena, SampledWarp);
}

void neighbours_add(NeighbourIndex *all, uint64_t class, const ProfileSite *site)
{
    ARRAY_EACH (sample, &site->samples) {
        SampledWarp *warp = warp_of(all, class, sample);
        ARRAY_PUSH(all->arena, &warp->samples, sample);
        warp->ever_missing |= ~sample->mask;
    }
}

static int compare_accesses(const void *first, const void *second)
{
    const LaneAddress *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

static const LaneAddresses *sorted(Arena *arena, SampledWarp *warp, unsigned lane)
{
    LaneAddresses *accesses = &warp->by_lane[lane];
    if (accesses->items)
        return accesses;
    ARRAY_RESERVE(arena, accesses, 1);
    ARRAY_EACH (sample, &warp->samples)
        if ((*sample)->mask >> lane & 1)
            ARRAY_PUSH(arena, accesses, (LaneAddress){(*sample)->addresses[lane], *sample});
    ARRAY_SORT(accesses, compare_accesses);
    return accesses;
}

// Whether another sample, whose first lane in common with `sample` is `lane`, has an address there
// from `low` to below `end`.
static bool has_other(const LaneAddresses *accesses, const WarpSample *sample, unsigned lane,
                      uint64_t low, uint64_t end)
{
    size_t first = 0;
    for (size_t after = accesses->count; first < after;) {
        size_t middle = (first + after) / 2;
        if (accesses->items[middle].address < low)
            first = middle + 1;
        else
            after = middle;
    }
    for (size_t i = first; i < accesses->count && accesses->items[i].address < end; i++) {
        const WarpSample *other = accesses->items[i].sample;
        if (other != sample && !(other->mask & sample->mask & low_mask(lane)))
            return true;
    }
    return false;
}

bool neighbours_within(NeighbourIndex *all, uint64_t class, const ProfileSite *site, uint64_t least,
                       uint64_t end)
{
    ARRAY_EACH (sample, &site->samples) {
        SampledWarp *warp = warp_of(all, class, sample);
        for (uint32_t lanes = sample->mask; lanes && least < end; lanes &= lanes - 1) {
            unsigned lane = __builtin_ctz(lanes);
            const LaneAddresses *accesses = sorted(all->arena, warp, lane);
            uint64_t at = sample->addresses[lane], after = at + 1;
            if (has_other(accesses, sample, lane, at + least, at + end) ||
                has_other(accesses, sample, lane, after - MIN(after, end),
                          after - MIN(after, least)))
                return true;
            if (!(warp->ever_missing >> lane & 1))
                break;
        }
    }
    return false;
}
