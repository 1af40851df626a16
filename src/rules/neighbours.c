// Each warp's samples are sorted by one lane's address when that lane is first asked about. Most
// warps have a lane that is in all their samples, and no lane after that one is ever needed.
#include "rules/neighbours.h"

#include "support/bits.h"

typedef struct Access {
    uint64_t address;
    const WarpSample *sample;
} Access;

typedef ARRAY(Access) Accesses;

typedef struct Warp {
    ARRAY(const WarpSample *) samples;
    uint32_t ever_missing; // lanes that some sample lacks
    Accesses by_lane[WARP_SIZE];
} Warp;

static Warp *warp_of(Neighbours *all, uint64_t class, const WarpSample *sample)
{
    const uint64_t key[] = {class, sample->block, sample->warp};
    void **slot = map_slot(all->arena, &all->warps, key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(all->arena, Warp);
}

void neighbours_add(Neighbours *all, uint64_t class, const ProfileSite *site)
{
    ARRAY_EACH (sample, &site->samples) {
        Warp *warp = warp_of(all, class, sample);
        ARRAY_PUSH(all->arena, &warp->samples, sample);
        warp->ever_missing |= ~sample->mask;
    }
}

static int compare_accesses(const void *first, const void *second)
{
    const Access *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

static const Accesses *sorted(Arena *arena, Warp *warp, unsigned lane)
{
    Accesses *accesses = &warp->by_lane[lane];
    if (accesses->items)
        return accesses;
    ARRAY_RESERVE(arena, accesses, 1);
    ARRAY_EACH (sample, &warp->samples)
        if ((*sample)->mask >> lane & 1)
            ARRAY_PUSH(arena, accesses, (Access){(*sample)->addresses[lane], *sample});
    ARRAY_SORT(accesses, compare_accesses);
    return accesses;
}

// Among the addresses from `low` to below `end`.
static bool has_other(const Accesses *accesses, const WarpSample *sample, unsigned lane,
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

bool neighbours_within(Neighbours *all, uint64_t class, const ProfileSite *site, uint64_t least,
                       uint64_t end)
{
    ARRAY_EACH (sample, &site->samples) {
        Warp *warp = warp_of(all, class, sample);
        for (uint32_t lanes = sample->mask; lanes && least < end; lanes &= lanes - 1) {
            unsigned lane = __builtin_ctz(lanes);
            const Accesses *accesses = sorted(all->arena, warp, lane);
            uint64_t at = sample->addresses[lane], after = at + 1;
            if (has_other(accesses, sample, lane, at + least, at + end) ||
                has_other(accesses, sample, lane, after - MIN(after, end), after - least))
                return true;
            if (!(warp->ever_missing >> lane & 1))
                break;
        }
    }
    return false;
}
