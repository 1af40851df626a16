// What access.h counts, in closed form, for lanes that lie side by side or all at one address. Any
// of them may be absent. It is inline, so that it takes on its caller's instruction set.
#pragma once

#include "device/access.h"
#include "support/lanes.h"

// The top bit of each group of `size` bits, which is a power of two up to 32.
INLINE uint64_t group_tops(uint32_t size)
{
    static const uint64_t tops[] = {UINT64_MAX,         0xaaaaaaaaaaaaaaaa, 0x8888888888888888,
                                    0x8080808080808080, 0x8000800080008000, 0x8000000080000000};
    return tops[__builtin_ctz(size)];
}

INLINE uint32_t count_groups_with_any(uint64_t bits, uint32_t size)
{
    uint64_t tops = group_tops(size), any = (((bits & ~tops) + ~tops) | bits) & tops;
    return lane_count((uint32_t)any) + lane_count((uint32_t)(any >> 32));
}

// Its passes through the banks, unless it is a wide load from shared memory.
INLINE uint32_t row_passes(LaneMask mask, uint32_t bytes)
{
    return count_groups_with_any(mask, LINE_BYTES >> __builtin_ctz(MAX(bytes, BANK_BYTES)));
}

// `start` is the address of the first lane that takes part.
INLINE GlobalAccess row_in_global(uint64_t start, LaneMask mask, uint32_t bytes, bool is_same)
{
    unsigned shift = (unsigned)__builtin_ctz(bytes);
    uint32_t row = is_same ? 1 : mask >> first_lane(mask), in_sector = SECTOR_BYTES >> shift;
    uint32_t place = (uint32_t)(start % LINE_BYTES) >> shift,
             last = 31 - (uint32_t)__builtin_clz(row);
    uint64_t by_sector = (uint64_t)row << (place & (in_sector - 1));
    uint32_t sectors = count_groups_with_any(by_sector, in_sector);
    uint32_t complete =
        (2 * WARP_SIZE >> (5 - shift)) - count_groups_with_any(~by_sector, in_sector);
    uint32_t lines = bytes < BANK_BYTES
                         ? ((place + last) << shift) / LINE_BYTES + 1
                         : count_groups_with_any((uint64_t)row << place, LINE_BYTES >> shift);
    uint32_t passes = row_passes(mask, bytes),
             look_ups = (uint32_t)divide_up(lines, TAGS_PER_CYCLE);
    return (GlobalAccess){sectors,
                          (uint32_t)divide_up((uint64_t)lane_count(row) << shift, SECTOR_BYTES),
                          sectors - complete, lines, MAX(passes, look_ups)};
}
