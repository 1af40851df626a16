// Copies a team's bytes between memory and rows, for the accesses that accesses.c cannot move
// directly. This depends only on how many bytes a lane moves.
#include "exec/isa/accesses.h"

typedef struct CopyForm {
    size_t width;
    bool is_store, is_padded;
} CopyForm;

INLINE void copy_lanes(char *row, char *memory, size_t count, CopyForm form)
{
    memcpy(form.is_store ? memory : row, form.is_store ? row : memory, count * form.width);
}

INLINE void copy_lane(char *row, size_t lane, char *memory, CopyForm form)
{
    if (form.is_padded && !form.is_store)
        ((uint32_t *)row)[lane] = form.width == 1 ? *(uint8_t *)memory : *(uint16_t *)memory;
    else
        copy_lanes(row + lane * (form.is_padded ? 4 : form.width), memory, 1, form);
}

// Copies those lanes of half a warp that are in `mask`. The others may lie outside the region.
INLINE void copy_half(char *row, char *memory, LaneMask mask, CopyForm form)
{
#ifdef __AVX512BW__
    if (form.width == 4 || form.width == 8) {
        copy_some_of_half(row, memory, mask, form.width, form.is_store);
        return;
    }
    size_t lanes = VECTOR_BYTES / form.width;
    uint64_t ones = low_mask(form.width);
    EACH_UNROLLED (i, MAX(HALF_WARP / lanes, 1)) {
        uint64_t bytes = _pdep_u64(mask >> i * lanes, UINT64_MAX / ones) * ones;
        char *own = row + i * VECTOR_BYTES, *other = memory + i * VECTOR_BYTES;
        if (form.is_store)
            _mm512_mask_storeu_epi8(other, bytes, _mm512_maskz_loadu_epi8(bytes, own));
        else
            _mm512_mask_storeu_epi8(own, bytes, _mm512_maskz_loadu_epi8(bytes, other));
    }
#else
    if (mask == low_mask(HALF_WARP))
        copy_lanes(row, memory, HALF_WARP, form);
    else
        EACH_ACTIVE_LANE (lane, mask)
            copy_lanes(row + lane * form.width, memory + lane * form.width, 1, form);
#endif
}

// Where lanes store to one address, the last one's value stays.
INLINE void copy_same(char *row, char *lowest, const LanePattern *pattern, CopyForm form)
{
    EACH_UNROLLED (octet, WARP_SIZE / OCTET) {
        LaneMask lanes = pattern->mask & lanes_from(octet * OCTET, OCTET);
        if (!lanes)
            continue;
        size_t last = WARP_SIZE - 1 - (size_t)__builtin_clz(lanes);
        char value[WIDEST_VECTOR_ACCESS], *memory = lowest + pattern->offsets[last];
        copy_lanes(form.is_store ? row + last * form.width : value, memory, 1, form);
        for (size_t i = 0; !form.is_store && i < OCTET; i++)
            copy_lanes(row + (octet * OCTET + i) * form.width, value, 1, form);
    }
}

INLINE void copy_warp(char *restrict row, char *restrict lowest,
                      const LanePattern *restrict pattern, size_t stride, CopyForm form)
{
    size_t width = form.width;
    const uint32_t *offsets = pattern->offsets;
    LaneMask mask = pattern->mask;
    PatternShape shape = form.is_padded ? SHAPE_SCATTERED : pattern->shape;
    if (shape == SHAPE_ROWS) {
        EACH_UNROLLED (half, 2)
            copy_half(row + half * HALF_WARP * width, lowest + pattern->halves[half],
                      (uint16_t)(mask >> half * HALF_WARP), form);
    } else if (shape == SHAPE_OCTET_ROWS) {
        EACH_UNROLLED (octet, WARP_SIZE / OCTET)
            if (mask >> octet * OCTET & 1)
                copy_lanes(row + octet * OCTET * width, lowest + offsets[octet * OCTET], OCTET,
                           form);
    } else if (shape != SHAPE_SCATTERED && (form.is_store || mask == ALL_LANES)) {
        copy_same(row, lowest, pattern, form);
    } else if (mask != ALL_LANES) {
        EACH_ACTIVE_LANE (lane, mask)
            copy_lane(row, lane, lowest + offsets[lane] + lane * stride, form);
    } else if (!stride) {
        EACH_UNROLLED (lane, WARP_SIZE)
            copy_lane(row, lane, lowest + offsets[lane], form);
    } else if (pattern->span == width) {
        for (size_t lane = 0; lane < WARP_SIZE; lane += 4, lowest += 4 * stride)
            EACH_UNROLLED (i, 4)
                copy_lane(row, lane + i, lowest + i * stride, form);
    } else {
        EACH_UNROLLED (lane, WARP_SIZE) {
            copy_lane(row, lane, lowest + offsets[lane], form);
            lowest += stride;
        }
    }
}

INLINE void copy_team(const Team *team, const Port *port, uint64_t offset, char *const *rows,
                      CopyForm form)
{
    const TeamPattern *pattern = port->access.pattern;
    PortRegion region = port->region;
    EACH_MEMBER (member, team->mask.members)
        copy_warp(rows[member],
                  region_bytes(team->warps[member], &region) + offset + pattern->starts[member],
                  pattern->of[member], region.lane_stride, form);
}

INLINE void copy_any_width(const Team *team, const Port *port, uint64_t offset, char *const *rows,
                           bool is_store, bool is_padded)
{
    enum { PADDED = 32 };
    switch (port->access.pattern->width + (is_padded ? PADDED : 0)) {
    case PADDED + 1: copy_team(team, port, offset, rows, (CopyForm){1, is_store, true}); break;
    case PADDED + 2: copy_team(team, port, offset, rows, (CopyForm){2, is_store, true}); break;
    case 1: copy_team(team, port, offset, rows, (CopyForm){1, is_store}); break;
    case 2: copy_team(team, port, offset, rows, (CopyForm){2, is_store}); break;
    case 4: copy_team(team, port, offset, rows, (CopyForm){4, is_store}); break;
    case 8: copy_team(team, port, offset, rows, (CopyForm){8, is_store}); break;
    default: copy_team(team, port, offset, rows, (CopyForm){WIDEST_VECTOR_ACCESS, is_store});
    }
}

void FOR_ISA(isa_gather)(const Team *team, const Port *port, uint64_t offset, char *const *rows,
                         bool is_padded)
{
    copy_any_width(team, port, offset, rows, false, is_padded);
}

void FOR_ISA(isa_scatter)(const Team *team, const Port *port, uint64_t offset, char *const *rows,
                          bool is_padded)
{
    copy_any_width(team, port, offset, rows, true, is_padded);
}
