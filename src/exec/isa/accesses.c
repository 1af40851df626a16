// Vector loads and stores. Data passes between memory and slots as Words, a vector of lanes at a
// time. Whole rows and broadcasts, which are most accesses, are moved here; other shapes go through
// a row of their own, which scattered.c fills or empties.
#include "exec/isa/accesses.h"

#include "support/shuffles.h"

enum { MOST_WORDS = 4 };

// Each of a vector of lanes' bytes: `of[i]` has word i of every lane. One or two bytes lie at the
// bottom of a word, with anything above them.
typedef struct Words {
    Vector of[MOST_WORDS];
} Words;

INLINE unsigned width_of(AccessShape shape)
{
    return shape.bytes * shape.count;
}

INLINE unsigned word_count(AccessShape shape)
{
    return MAX(width_of(shape) / 4, 1);
}

// Whether its slot is itself a row.
INLINE bool is_verbatim(AccessShape shape)
{
    return shape.count == 1 && shape.bytes == (shape.is_wide ? 8 : 4);
}

// ---- Between rows and words

INLINE Words read_row(const char *row, AccessShape shape)
{
    Words words;
    size_t count = word_count(shape);
    if (width_of(shape) < 4)
        words.of[0] = width_of(shape) == 1 ? vector_load_bytes(row) : vector_load_shorts(row);
    EACH_UNROLLED (i, width_of(shape) / 4)
        words.of[i] = vector_load(row + i * VECTOR_BYTES);
    EACH_UNROLLED (round, count / 2) {
        Words mixed = words;
        EACH_UNROLLED (i, count / 2)
            vector_unzip(mixed.of[2 * i], mixed.of[2 * i + 1], &words.of[i],
                         &words.of[count / 2 + i]);
    }
    return words;
}

INLINE void write_row(char *row, Words words, AccessShape shape)
{
    size_t count = word_count(shape);
    if (width_of(shape) == 1)
        vector_store_bytes(row, words.of[0]);
    if (width_of(shape) == 2)
        *(VectorOfShorts *)row = __builtin_convertvector(words.of[0], VectorOfShorts);
    EACH_UNROLLED (round, count / 2) {
        Words apart = words;
        EACH_UNROLLED (i, count / 2)
            vector_zip(apart.of[i], apart.of[count / 2 + i], &words.of[2 * i],
                       &words.of[2 * i + 1]);
    }
    EACH_UNROLLED (i, width_of(shape) / 4)
        vector_store(row + i * VECTOR_BYTES, words.of[i]);
}

INLINE Words read_same(const char *bytes, AccessShape shape)
{
    Words words;
    if (width_of(shape) < 4)
        words.of[0] =
            vector_of(width_of(shape) == 1 ? *(const uint8_t *)bytes : *(const uint16_t *)bytes);
    EACH_UNROLLED (i, width_of(shape) / 4)
        words.of[i] = vector_of(((const uint32_t *)bytes)[i]);
    return words;
}

// ---- Between words and slots

// An element of up to a word, extended to one.
INLINE Vector element_of(Words words, size_t element, AccessShape shape)
{
    unsigned bits = 8 * MIN(shape.bytes, 4);
    Vector word = words.of[element * shape.bytes / 4] >> element * bits % 32;
    if (shape.variety == LOAD)
        return word & (uint32_t)low_mask(bits);
    word = (Vector)((VectorOfSigned)(word << (32 - bits)) >> (32 - bits));
    return shape.variety == LOAD_SIGNED_SHORT ? word & UINT16_MAX : word;
}

// Writes the vector of lanes from `first`, as far as they are in `mask`.
INLINE void put_words(Warp *warp, DataSlots data, size_t first, LaneMask mask, Words words,
                      AccessShape shape)
{
    LaneMask bits = mask >> first;
    EACH_UNROLLED (i, shape.count) {
        Vector low = element_of(words, i, shape);
        if (!shape.is_wide) {
            Vector *to = (Vector *)(narrow(warp, data.slots[i]) + first);
            *to = vector_choose(bits, low, *to);
            continue;
        }
        Vector *to = (Vector *)(wide(warp, data.slots[i]) + first), old_low, old_high;
        Vector high = shape.bytes == 8        ? words.of[2 * i + 1]
                      : shape.variety == LOAD ? vector_of(0)
                                              : (Vector)((VectorOfSigned)low >> 31);
        vector_unzip(to[0], to[1], &old_low, &old_high);
        vector_zip(vector_choose(bits, low, old_low), vector_choose(bits, high, old_high), &to[0],
                   &to[1]);
    }
}

INLINE Words get_words(Warp *warp, DataSlots data, size_t first, AccessShape shape)
{
    Words words = {0};
    unsigned bits = 8 * MIN(shape.bytes, 4);
    EACH_UNROLLED (i, shape.count) {
        const Vector *pairs = (const Vector *)(wide(warp, data.slots[i]) + first);
        Vector low, high;
        if (shape.is_wide)
            vector_unzip(pairs[0], pairs[1], &low, &high);
        else
            low = *(const Vector *)(narrow(warp, data.slots[i]) + first);
        words.of[i * shape.bytes / 4] |= (low & (uint32_t)low_mask(bits)) << i * bits % 32;
        if (shape.bytes == 8)
            words.of[2 * i + 1] = high;
    }
    return words;
}

// ---- Shapes

// Not for local memory, which lies apart for each warp.
INLINE char *lowest_byte(const Team *team, const Port *port, uint64_t offset)
{
    return (port->region.bytes ? port->region.bytes : team->shared + port->region.origin) + offset;
}

// Moves half a warp, whose lanes all take part, and lie side by side.
INLINE void move_row(Warp *warp, DataSlots data, size_t start, char *row, AccessShape shape)
{
    size_t width = width_of(shape);
    char *own = (char *)warp + data.slots[0] + start * width;
    if (is_verbatim(shape)) {
        EACH_UNROLLED (i, HALF_WARP * width / VECTOR_BYTES)
            vector_store((shape.variety == STORE ? row : own) + i * VECTOR_BYTES,
                         vector_load((shape.variety == STORE ? own : row) + i * VECTOR_BYTES));
        return;
    }
    EACH_VECTOR (first, HALF_WARP)
        if (shape.variety == STORE)
            write_row(row + first * width, get_words(warp, data, start + first, shape), shape);
        else
            put_words(warp, data, start + first, ALL_LANES, read_row(row + first * width, shape),
                      shape);
}

INLINE void prefetch_member(const TeamPattern *pattern, uintptr_t ahead, size_t member,
                            size_t width)
{
    EACH_UNROLLED (half, width == 1 ? 1 : 2)
        EACH_UNROLLED (line, MAX(HALF_WARP * width / CACHE_LINE, 1))
            __builtin_prefetch((const void *)(ahead + (uintptr_t)pattern->halves[member][half] +
                                              line * CACHE_LINE));
}

INLINE void prefetch_rows(Port *port, const TeamPattern *pattern, uint64_t offset, size_t width)
{
    uintptr_t ahead = look_ahead(port, offset);
    if (ahead && width <= 4 && pattern->mask.members == low_mask(TEAM_SIZE))
        EACH_UNROLLED (member, TEAM_SIZE)
            prefetch_member(pattern, ahead, member, width);
    else if (ahead)
        EACH_MEMBER (member, pattern->mask.members)
            prefetch_member(pattern, ahead, member, width);
}

INLINE void load_same(Warp *warp, DataSlots data, const char *low, const char *high, LaneMask mask,
                      AccessShape shape)
{
    Words halves[] = {read_same(low, shape), read_same(high, shape)};
    EACH_VECTOR (first, WARP_SIZE)
        put_words(warp, data, first, mask, halves[first / HALF_WARP], shape);
}

// For a member whose lanes all take part, in rows or else at the same addresses.
INLINE void move_member(const Team *team, DataSlots data, const TeamPattern *pattern, char *lowest,
                        size_t member, bool is_rows, AccessShape shape)
{
    Warp *warp = team->warps[member];
    char *low = lowest + pattern->halves[member][0], *high = lowest + pattern->halves[member][1];
    if (is_rows) {
        move_row(warp, data, 0, low, shape);
        move_row(warp, data, HALF_WARP, high, shape);
    } else {
        load_same(warp, data, low, high, ALL_LANES, shape);
    }
}

INLINE void move_members(const Team *team, DataSlots data, const TeamPattern *pattern, char *lowest,
                         bool is_rows, AccessShape shape)
{
    // Only for the commonest of all is a loop's own work worth saving.
    if (is_verbatim(shape) && team->mask.members == low_mask(TEAM_SIZE))
        EACH_UNROLLED (member, TEAM_SIZE)
            move_member(team, data, pattern, lowest, member, is_rows, shape);
    else
        EACH_MEMBER (member, team->mask.members)
            move_member(team, data, pattern, lowest, member, is_rows, shape);
}

// Where lanes store to one address, the last one's value stays.
INLINE void store_same(const Team *team, DataSlots data, const TeamPattern *pattern, char *lowest,
                       AccessShape shape)
{
    EACH_MEMBER (member, team->mask.members) {
        const char *slot = (char *)team->warps[member] + data.slots[0];
        LaneMask mask = team->mask.of[member];
        EACH_UNROLLED (half, 2) {
            LaneMask lanes = mask & lanes_from(half * HALF_WARP, HALF_WARP);
            if (lanes)
                memcpy(lowest + pattern->halves[member][half],
                       slot + (size_t)(31 - __builtin_clz(lanes)) * (shape.is_wide ? 8 : 4),
                       shape.bytes);
        }
    }
}

#ifdef __AVX512F__
INLINE void move_rows_with_gaps(const Team *team, DataSlots data, const TeamPattern *pattern,
                                char *lowest, AccessShape shape)
{
    EACH_MEMBER (member, team->mask.members) {
        char *slot = (char *)team->warps[member] + data.slots[0];
        LaneMask mask = team->mask.of[member];
        EACH_UNROLLED (half, 2)
            copy_some_of_half(slot + half * HALF_WARP * shape.bytes,
                              lowest + pattern->halves[member][half], mask >> half * HALF_WARP,
                              shape.bytes, shape.variety == STORE);
    }
}

INLINE Vector pick_from_pair(const char *pair, Vector places)
{
    return (Vector)_mm512_permutex2var_epi32((__m512i)vector_load(pair), (__m512i)places,
                                             (__m512i)vector_load(pair + VECTOR_BYTES));
}

// Reads all the bytes near each half of a warp, and picks each lane's from among them. Where there
// is room it starts at a cache line, which halves the work of reading.
INLINE void load_near(const Team *team, DataSlots data, const TeamPattern *pattern,
                      const char *lowest, uint64_t offset, AccessShape shape)
{
    uint32_t reach = pattern->near_bytes;
    EACH_MEMBER (member, team->mask.members) {
        const LanePattern *own = pattern->of[member];
        Warp *warp = team->warps[member];
        LaneMask mask = own->mask;
        EACH_UNROLLED (half, 2) {
            uint32_t start = (uint32_t)pattern->halves[member][half];
            uint32_t before = (uint32_t)(offset + start) % CACHE_LINE;
            before = before + reach <= NEAR_BYTES ? before : 0;
            const char *window = lowest + start - before;
            Vector bytes = vector_load(own->offsets + half * HALF_WARP) +
                           (before - (uint32_t)own->halves[half]);
            Words words;
            EACH_UNROLLED (i, word_count(shape)) {
                Vector places = (bytes >> 2) + (uint32_t)i;
                words.of[i] = vector_choose(vector_at_most(places, vector_of(2 * VECTOR_WORDS - 1)),
                                            pick_from_pair(window, places),
                                            pick_from_pair(window + NEAR_BYTES / 2, places));
            }
            if (width_of(shape) < 4)
                words.of[0] >>= (bytes & 3) * 8;
            put_words(warp, data, half * HALF_WARP, mask, words, shape);
        }
    }
}
#endif

INLINE void load_tile(const Team *team, DataSlots data, const Tile *tile, size_t byte,
                      bool is_whole, AccessShape shape)
{
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        LaneMask mask = is_whole ? ALL_LANES : team->mask.of[member];
        EACH_VECTOR (first, WARP_SIZE) {
            Words words;
            EACH_UNROLLED (i, word_count(shape))
                words.of[i] = vector_load(&tile->words[byte / 4 + i][member][first]);
            if (width_of(shape) < 4)
                words.of[0] >>= byte % 4 * 8;
            put_words(warp, data, first, mask, words, shape);
        }
    }
}

INLINE void move_through_rows(const Team *team, DataSlots data, const Port *port, uint64_t offset,
                              AccessShape shape)
{
    _Alignas(64) char room[TEAM_SIZE * WARP_SIZE * MOST_WORDS * 4];
    size_t width = width_of(shape);
    const TeamPattern *pattern = port->access.pattern;
    bool is_padded = shape.count == 1 && width < 4 && !shape.is_wide &&
                     (shape.variety == LOAD || shape.variety == STORE) &&
                     pattern->of[pattern->anchor]->shape == SHAPE_SCATTERED;
    bool uses_slots = is_verbatim(shape) || is_padded;
    uint32_t packed = uses_slots ? 0 : team->mask.members;
    char *rows[TEAM_SIZE];
    EACH_MEMBER (member, team->mask.members)
        rows[member] = uses_slots ? (char *)team->warps[member] + data.slots[0]
                                  : room + member * WARP_SIZE * width;
    if (shape.variety == STORE) {
        EACH_MEMBER (member, packed)
            EACH_UNROLLED (half, 2)
                move_row(team->warps[member], data, half * HALF_WARP,
                         rows[member] + half * HALF_WARP * width, shape);
        FOR_ISA(isa_scatter)(team, port, offset, rows, is_padded);
        return;
    }
    FOR_ISA(isa_gather)(team, port, offset, rows, is_padded);
    EACH_MEMBER (member, packed) {
        Warp *warp = team->warps[member];
        LaneMask mask = team->mask.of[member];
        EACH_VECTOR (first, WARP_SIZE)
            put_words(warp, data, first, mask, read_row(rows[member] + first * width, shape),
                      shape);
    }
}

INLINE void move_otherwise(const Team *team, const Op *op, Port *port, uint64_t offset,
                           AccessShape shape)
{
    DataSlots data = data_of(op);
    const TeamPattern *pattern = port->access.pattern;
    if (pattern->shape != SHAPE_ROWS)
        prefetch_if_dense(team, port, offset);
#ifdef __AVX512F__
    if (shape.variety != STORE && pattern->near_bytes <= NEAR_BYTES &&
        port->region.low % width_of(shape) == 0 &&
        offset + pattern->span + NEAR_BYTES <= port->region.size) {
        load_near(team, data, pattern, lowest_byte(team, port, offset), offset, shape);
        return;
    }
#endif
    const Tile *tile = shape.variety != STORE && tiles_may_serve(port)
                           ? FOR_ISA(isa_find_tile)(team, port, offset)
                           : NULL;
    if (!tile)
        move_through_rows(team, data, port, offset, shape);
    else if (team->is_whole)
        load_tile(team, data, tile, offset - tile->start, true, shape);
    else
        load_tile(team, data, tile, offset - tile->start, false, shape);
}

INLINE const Op *move(Team *team, const Op *op, Port *port, uint64_t offset, Mover *slowly,
                      AccessShape shape)
{
    const TeamPattern *pattern = port->access.pattern;
    char *lowest = lowest_byte(team, port, offset);
    DataSlots data = data_of(op);
    if (LIKELY(pattern->shape == SHAPE_ROWS)) {
        if (may_miss(port))
            prefetch_rows(port, pattern, offset, width_of(shape));
        if (LIKELY(team->is_whole))
            move_members(team, data, pattern, lowest, true, shape);
#ifdef __AVX512F__
        else if (is_verbatim(shape))
            move_rows_with_gaps(team, data, pattern, lowest, shape);
#endif
        else
            return slowly(team, op, port, offset);
    } else if (pattern->shape != SHAPE_SAME || (shape.variety == STORE && shape.count > 1)) {
        return slowly(team, op, port, offset);
    } else if (shape.variety == STORE) {
        store_same(team, data, pattern, lowest, shape);
    } else if (team->is_whole) {
        move_members(team, data, pattern, lowest, false, shape);
    } else {
        EACH_MEMBER (member, team->mask.members)
            load_same(team->warps[member], data, lowest + pattern->halves[member][0],
                      lowest + pattern->halves[member][1], team->mask.of[member], shape);
    }
    NEXT;
}

__attribute__((noinline)) const Op *FOR_ISA(isa_tell_and_move)(Team *team, const Op *op, Port *port,
                                                               uint64_t offset, Mover *mover)
{
    access_tell(team, port, offset);
    return mover(team, op, port, offset);
}

// clang-format off
#define SIZES(X, variety) \
    X(variety, 1, 1, 0) X(variety, 1, 2, 0) X(variety, 1, 4, 0) X(variety, 1, 1, 1) \
    X(variety, 2, 1, 0) X(variety, 2, 2, 0) X(variety, 2, 4, 0) X(variety, 2, 1, 1) \
    X(variety, 4, 1, 0) X(variety, 4, 2, 0) X(variety, 4, 4, 0) X(variety, 4, 1, 1) \
    X(variety, 8, 1, 1) X(variety, 8, 2, 1)
#define ACCESSES(X) \
    SIZES(X, LOAD) SIZES(X, STORE) \
    X(LOAD_SIGNED, 1, 1, 0) X(LOAD_SIGNED, 2, 1, 0) \
    X(LOAD_SIGNED, 1, 1, 1) X(LOAD_SIGNED, 2, 1, 1) X(LOAD_SIGNED, 4, 1, 1) \
    X(LOAD_SIGNED_SHORT, 1, 1, 0)

#define DEFINE(...) \
    DEFINE_SLOW_MOVER(move_otherwise, __VA_ARGS__) \
    OUT_OF_LINE const Op *STEP_NAME(move, __VA_ARGS__)(Team *team, const Op *op, Port *port, uint64_t offset) \
    { return move(team, op, port, offset, STEP_NAME(slowly, __VA_ARGS__), (AccessShape){__VA_ARGS__}); } \
    DEFINE_HANDLER(move, __VA_ARGS__)
// clang-format on

ACCESSES(DEFINE)

const VectorAccess FOR_ISA(isa_accesses)[] = {ACCESSES(LIST_ACCESS){0}};
