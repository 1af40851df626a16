// Counts a team's accesses by sorting. A vector here, a Column, holds one lane of every member. A
// sorting network then puts all their addresses in order at once, and each count needs only to
// compare an address with the one before it.
//
// A lane that takes no part has offset zero, so it merely repeats its warp's lowest address.
#include "observe/counting/team_access.h"

#include "exec/masks.h"

#include <string.h>

#define EACH_UNROLLED(i, count) _Pragma("GCC unroll 32") for (size_t i = 0; i < (count); i++)
#define EACH_ROLLED(i, count) _Pragma("GCC unroll 1") for (size_t i = 0; i < (count); i++)

typedef uint32_t Column __attribute__((vector_size(4 * TEAM_SIZE), may_alias));
typedef int32_t SignedColumn __attribute__((vector_size(sizeof(Column))));

// GCC makes scalar code of its own vector comparisons and divisions, so these stand in for them.
#define SIGNED_CHOICE(a, b, choose)                                                  \
    __extension__({                                                                  \
        SignedColumn left_ = (SignedColumn)(a), right_ = (SignedColumn)(b), chosen_; \
        for (size_t at_ = 0; at_ < TEAM_SIZE; at_++)                                 \
            chosen_[at_] = choose(left_[at_], right_[at_]);                          \
        (Column) chosen_;                                                            \
    })
#define LESSER(a, b) SIGNED_CHOICE(a, b, MIN)
#define GREATER(a, b) SIGNED_CHOICE(a, b, MAX)
#define BELOW(column, limit) ((Column)((SignedColumn)((column) - (limit)) >> 31)) // all ones, or 0
#define OVER(column, power_of_two) ((column) >> __builtin_ctz(power_of_two))
#define ALL(value) ((Column){0} + (value))

enum { MERGES = 5 }; // rounds that sort 32 keys, each merging runs into ones twice as long

// A key is an address, counted from the line in which its warp starts.
#define FAR_FROM_ANY_KEY ALL(INT32_MAX)

static uint32_t start_of(const TeamAccess *access, size_t member)
{
    return (uint32_t)access->base + access->pattern->starts[member];
}

// In a wide access, an absent lane must repeat one of its own group of banks. Returns how many
// groups have none.
INLINE uint32_t fill_groups(const LanePattern *pattern, size_t group, uint32_t *restrict offsets)
{
    uint32_t empty = 0;
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        LaneMask all = lanes_from(first, group), lanes = pattern->mask & all;
        uint32_t repeated = lanes ? pattern->offsets[first_lane(lanes)] : 0;
        LaneMask absent = all & ~lanes;
        EACH_LANE (lane)
            offsets[lane] |= repeated & -(uint32_t)((absent & lane_bits[lane]) != 0);
        empty += !lanes;
    }
    return empty;
}

// Turns the members' addresses into a Column of keys for each lane. An empty group will seem to
// take one pass, so `passes` starts that much below zero.
INLINE void fill_keys(const TeamAccess *access, size_t group, Column keys[restrict WARP_SIZE],
                      Column *passes)
{
    const TeamPattern *pattern = access->pattern;
    const uint32_t *rows[TEAM_SIZE];
    _Alignas(64) uint32_t filled[TEAM_SIZE][WARP_SIZE];
    uint32_t starts[TEAM_SIZE], rounding = -access->bytes, *turned = (uint32_t *)keys;
    for (size_t member = 0; member < TEAM_SIZE; member++) {
        const LanePattern *own = pattern->of[pattern->mask.of[member] ? member : pattern->anchor];
        rows[member] = own->offsets;
        starts[member] = start_of(access, member) % LINE_BYTES;
        if (group < WARP_SIZE && pattern->mask.of[member] && own->mask != ALL_LANES) {
            rows[member] = memcpy(filled[member], own->offsets, sizeof own->offsets);
            (*passes)[member] -= fill_groups(own, group, filled[member]);
        }
    }
    VECTOR_LANES (lane)
        EACH_UNROLLED (member, TEAM_SIZE)
            turned[lane * TEAM_SIZE + member] = (starts[member] + rows[member][lane]) & rounding;
}

INLINE void put_in_order(Column *first, Column *second)
{
    Column lesser = LESSER(*first, *second);
    *second = GREATER(*first, *second);
    *first = lesser;
}

// Batcher's odd-even merge of two sorted halves.
INLINE void merge(Column *keys, size_t count)
{
    EACH_UNROLLED (i, count / 2)
        put_in_order(&keys[i], &keys[i + count / 2]);
    EACH_UNROLLED (stage, MERGES - 1)
        EACH_UNROLLED (i, count) {
            size_t gap = count / 4 >> stage;
            if (i & gap && i + gap < count)
                put_in_order(&keys[i], &keys[i + gap]);
        }
}

// Adds the most distinct words that one bank holds. Bit b of plane p is bit p of bank b's count.
INLINE void add_fullest_bank(const Column *sorted, size_t count, Column *sum)
{
    enum { PLANES = 6 };
    Column planes[PLANES] = {{0}}, last = FAR_FROM_ANY_KEY, fullest = ALL(UINT32_MAX);
    EACH_ROLLED (at, count / 2) {
        const Column *key = &sorted[2 * at];
        Column pair[2];
        EACH_UNROLLED (i, 2) {
            pair[i] = (BELOW(key[i] ^ last, BANK_BYTES) + 1)
                      << (OVER(key[i], BANK_BYTES) & (BANK_COUNT - 1));
            last = key[i];
        }
        Column odd = pair[0] ^ pair[1], carry = (pair[0] & pair[1]) | (planes[0] & odd);
        planes[0] ^= odd;
        EACH_UNROLLED (below, PLANES - 1) {
            planes[below + 1] ^= carry;
            carry &= ~planes[below + 1];
        }
    }
    EACH_UNROLLED (above, PLANES) {
        size_t plane = PLANES - 1 - above;
        Column left = fullest & planes[plane], any = BELOW(left | -left, 0);
        fullest &= planes[plane] | ~any;
        *sum += any & 1U << plane;
    }
}

// The banks serve lanes in groups. Each is sorted on the way, and its passes are counted then.
INLINE void sort_keys(Column keys[WARP_SIZE], size_t group, Column *passes)
{
    EACH_UNROLLED (stage, MERGES) {
        size_t run = 2U << stage;
        for (size_t first = 0; first < WARP_SIZE; first += run)
            merge(keys + first, run);
        for (size_t first = 0; run == group && first < WARP_SIZE; first += run)
            add_fullest_bank(keys + first, run, passes);
    }
}

INLINE uint32_t total(const TeamAccess *access, const Column *column)
{
    uint32_t sum = 0;
    for (size_t member = 0; member < TEAM_SIZE; member++)
        sum += (*column)[member] & -(access->pattern->mask.of[member] != 0);
    return sum;
}

INLINE void count_complete_sectors(const Column keys[WARP_SIZE], uint32_t bytes, Column *complete)
{
    Column last = FAR_FROM_ANY_KEY, filled = {0};
    EACH_ROLLED (i, WARP_SIZE) {
        Column distance = keys[i] ^ last, is_new = ~BELOW(distance, 1);
        last = keys[i];
        filled = (filled & BELOW(distance, SECTOR_BYTES)) + (is_new & bytes);
        *complete += OVER(filled, SECTOR_BYTES) & is_new;
    }
}

ACCESS_VECTORISED GlobalAccess team_access_global(const TeamAccess *access)
{
    Column keys[WARP_SIZE], passes = {0}, complete = {0};
    uint32_t bytes = access->bytes, group = access_group_size(bytes);
    fill_keys(access, group, keys, &passes);
    sort_keys(keys, group, &passes);
    Column last = FAR_FROM_ANY_KEY, distinct = ALL(WARP_SIZE), sectors = distinct, lines = distinct;
    EACH_ROLLED (i, WARP_SIZE) {
        Column distance = keys[i] ^ last;
        last = keys[i];
        distinct += BELOW(distance, 1);
        sectors += BELOW(distance, SECTOR_BYTES);
        lines += BELOW(distance, LINE_BYTES);
    }
    // Unless some sector has enough lanes beside its first, none can be complete.
    Column any_complete = ~BELOW((distinct - sectors + 1) * bytes, SECTOR_BYTES);
    if (total(access, &any_complete))
        count_complete_sectors(keys, bytes, &complete);
    Column ideal = OVER(distinct * bytes + SECTOR_BYTES - 1, SECTOR_BYTES);
    Column partial = LESSER(sectors - complete, lines);
    Column wavefronts = GREATER(passes, OVER(lines + TAGS_PER_CYCLE - 1, TAGS_PER_CYCLE));
    return (GlobalAccess){total(access, &sectors), total(access, &ideal), total(access, &partial),
                          total(access, &lines), total(access, &wavefronts)};
}

ACCESS_VECTORISED uint32_t team_access_shared(const TeamAccess *access)
{
    Column keys[WARP_SIZE], passes = {0};
    fill_keys(access, WARP_SIZE, keys, &passes);
    sort_keys(keys, WARP_SIZE, &passes);
    return total(access, &passes);
}

ACCESS_VECTORISED void team_access_collisions(const TeamAccess *access, TeamCollisions *collisions)
{
    Column keys[WARP_SIZE];
    fill_keys(access, WARP_SIZE, keys, NULL);
    sort_keys(keys, 0, NULL);
    Column last = keys[0], turn, is_member, first_line, sector_turns = {0}, sectors = {0};
    for (size_t member = 0; member < TEAM_SIZE; member++) {
        LaneMask lanes = access->pattern->mask.of[member];
        turn[member] = lane_count(lanes) - WARP_SIZE; // the absent lanes come first
        is_member[member] = -(lanes != 0);
        first_line[member] = start_of(access, member) & -LINE_BYTES;
    }
    EACH_ROLLED (i, WARP_SIZE) {
        Column distance = keys[i] ^ last;
        last = keys[i];
        turn = (turn & BELOW(distance, 1)) + 1;
        Column before = sector_turns & BELOW(distance, SECTOR_BYTES);
        sector_turns = GREATER(before, turn);
        sectors += ((Column *)collisions->leads)[i] = (sector_turns - before) & is_member;
        ((Column *)collisions->addresses)[i] = keys[i] + first_line;
    }
    memcpy(collisions->sectors, &sectors, sizeof sectors);
}
