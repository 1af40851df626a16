// Vector atomics. Lanes take their turns in order, as on the plain path. Where no other worker can
// be updating the same memory, a turn is an ordinary read and write.
#include "exec/isa/accesses.h"

#include "exec/semantics/floats.h"
#include "exec/sums.h"

// The slots of an atomic's data.
enum { OLD_VALUE, OPERAND, REPLACEMENT };

// What holds for all the lanes of one atomic.
typedef struct Update {
    AccessShape shape;
    DataSlots data;
    bool is_shared;
    bool is_private; // no other worker can be updating there
    bool keeps_old;
} Update;

INLINE uint64_t read_word(const void *words, size_t index, AccessShape shape)
{
    return shape.is_wide ? ((const uint64_t *)words)[index] : ((const uint32_t *)words)[index];
}

INLINE void write_word(void *words, size_t index, uint64_t value, AccessShape shape)
{
    if (shape.is_wide)
        ((uint64_t *)words)[index] = value;
    else
        ((uint32_t *)words)[index] = (uint32_t)value;
}

INLINE uint64_t updated(uint64_t a, Warp *warp, size_t lane, Update update)
{
    AccessShape shape = update.shape;
    uint64_t b = read_word((char *)warp + update.data.slots[OPERAND], lane, shape);
    bool is_less = shape.is_wide ? (int64_t)a < (int64_t)b : (int32_t)a < (int32_t)b;
    switch (shape.variety) {
    case ADD_INTEGER: return shape.is_wide ? a + b : (uint32_t)(a + b);
    case ADD_FLOAT:
        return shape.is_wide ? double_atomic_sum(a, b, !update.is_shared)
                             : float_atomic_sum(a, b, !update.is_shared);
    case MIN_SIGNED: return is_less ? a : b;
    case MAX_SIGNED: return is_less ? b : a;
    case MIN_UNSIGNED: return MIN(a, b);
    case MAX_UNSIGNED: return MAX(a, b);
    case AND_BITS: return a & b;
    case OR_BITS: return a | b;
    case XOR_BITS: return a ^ b;
    case INCREMENT: return a >= b ? 0 : a + 1;
    case DECREMENT: return a == 0 || a > b ? b : a - 1;
    case COMPARE_AND_SWAP:
        return a == b ? read_word((char *)warp + update.data.slots[REPLACEMENT], lane, shape) : a;
    default: return b;
    }
}

OUT_OF_LINE uint32_t add_rare_floats(uint32_t a, uint32_t b, bool in_global)
{
    return float_atomic_sum(a, b, in_global);
}

INLINE bool is_normal_or_zero(uint32_t bits)
{
    uint32_t magnitude = bits << 1;
    return magnitude - (1U << 24) < 0xfe000000 || !magnitude;
}

// The same as `updated`. Where each lane waits for the last, the tests of a float sum are better
// left to branches.
INLINE uint64_t updated_in_turn(uint64_t old, Warp *warp, size_t lane, Update update)
{
    if (update.shape.variety != ADD_FLOAT || update.shape.is_wide)
        return updated(old, warp, lane, update);
    uint32_t a = (uint32_t)old, b = narrow(warp, update.data.slots[OPERAND])[lane];
    uint32_t sum = float_bits(float_of(a) + float_of(b));
    return LIKELY(is_normal_or_zero(a) && is_normal_or_zero(b) && is_normal_or_zero(sum))
               ? sum
               : add_rare_floats(a, b, !update.is_shared);
}

INLINE uint64_t read_atomically(const char *word, AccessShape shape)
{
    return shape.is_wide ? __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE)
                         : __atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE);
}

INLINE bool replace_atomically(char *word, uint64_t old, uint64_t new, AccessShape shape)
{
    return shape.is_wide ? __sync_bool_compare_and_swap((uint64_t *)word, old, new)
                         : __sync_bool_compare_and_swap((uint32_t *)word, old, new);
}

INLINE uint64_t add_atomically(char *word, uint64_t value, AccessShape shape)
{
    return shape.is_wide ? __sync_fetch_and_add((uint64_t *)word, value)
                         : __sync_fetch_and_add((uint32_t *)word, (uint32_t)value);
}

// Gives their turns to lanes that all name one word, which is written once. Returns whether any of
// them changed it. An integer sum needs no second try, as it can be made from zero and then added.
INLINE bool update_word(Warp *warp, char *word, LaneMask lanes, Update update)
{
    AccessShape shape = update.shape;
    bool adds = shape.variety == ADD_INTEGER && !update.is_private;
    uint64_t olds[WARP_SIZE], first, value, changes;
    do {
        value = first = adds ? 0 : read_atomically(word, shape);
        changes = 0;
        EACH_ACTIVE_LANE (lane, lanes) {
            olds[lane] = value;
            value = updated_in_turn(value, warp, lane, update);
            changes |= value ^ first;
        }
    } while (!adds && !update.is_private && !replace_atomically(word, first, value, shape));
    if (update.is_private)
        write_word(word, 0, value, shape);
    uint64_t before = adds ? add_atomically(word, value, shape) : 0;
    EACH_ACTIVE_LANE (lane, update.keeps_old ? lanes : 0)
        write_word((char *)warp + update.data.slots[OLD_VALUE], lane, before + olds[lane], shape);
    return changes;
}

INLINE bool update_privately(Warp *warp, char *word, size_t lane, Update update)
{
    uint64_t old = read_word(word, 0, update.shape), new = updated(old, warp, lane, update);
    write_word(word, 0, new, update.shape);
    if (update.keeps_old)
        write_word((char *)warp + update.data.slots[OLD_VALUE], lane, old, update.shape);
    return new != old;
}

// The usual sums: by a whole warp, with no rival, and with no use for the old values.
INLINE void add_blindly(Warp *warp, char *lowest, const LanePattern *pattern, Update update)
{
    update.keeps_old = false;
    if (pattern->shape != SHAPE_ROWS) {
        _Pragma("GCC unroll 8") EACH_LANE (lane)
            update_privately(warp, lowest + pattern->offsets[lane], lane, update);
        return;
    }
    for (size_t half = 0; half < 2; half++) {
        char *row = lowest + pattern->halves[half];
        INDEPENDENT
        for (size_t i = 0; i < HALF_WARP; i++)
            update_privately(warp, row + i * update.shape.bytes, half * HALF_WARP + i, update);
    }
}

INLINE bool is_sum(AccessShape shape)
{
    return shape.variety == ADD_INTEGER || shape.variety == ADD_FLOAT;
}

INLINE bool update_warp(Warp *warp, char *lowest, const LanePattern *pattern, size_t stride,
                        Update update)
{
    if (pattern->span == pattern->width && !stride)
        return update_word(warp, lowest, pattern->mask, update);
    if (is_sum(update.shape) && update.is_private && !update.keeps_old && !stride &&
        pattern->mask == ALL_LANES) {
        Update in_shared = update, in_global = update; // so that each loop knows which it is
        in_shared.is_shared = true;
        in_global.is_shared = false;
        if (update.is_shared)
            add_blindly(warp, lowest, pattern, in_shared);
        else
            add_blindly(warp, lowest, pattern, in_global);
        return true;
    }
    bool changes = false;
    if (update.is_private)
        EACH_ACTIVE_LANE (lane, pattern->mask)
            changes |= update_privately(warp, lowest + pattern->offsets[lane] + lane * stride, lane,
                                        update);
    else
        EACH_ACTIVE_LANE (lane, pattern->mask)
            changes |= update_word(warp, lowest + pattern->offsets[lane], 1U << lane, update);
    return changes;
}

INLINE void update_memory(Team *team, const Op *op, Port *port, uint64_t offset, AccessShape shape)
{
    const TeamPattern *pattern = port->access.pattern;
    const Buffer *buffer = port->access.buffer;
    const ExecRun *run = team->worker->run;
    bool is_private = !buffer || (buffer->kind == BUFFER_DEVICE && !run->has_rivals);
    char *kept = run->has_helpers && !is_private && port->is_blind_sum && !run->kernel->may_spin
                     ? sums_keep(team->worker, port, port->region.bytes + offset)
                     : NULL;
    prefetch_if_dense(team, port, offset);
    Update update = {shape, data_of(op), !buffer, is_private || kept, port->keeps_old};
    EACH_MEMBER (member, team->mask.members) {
        Warp *warp = team->warps[member];
        char *lowest = kept ? kept : region_bytes(warp, &port->region) + offset;
        bool changes = update_warp(warp, lowest + pattern->starts[member], pattern->of[member],
                                   port->region.lane_stride, update);
        if (changes && !is_sum(shape))
            semantic_note_change(&(SemanticCall){.warp = warp});
    }
}

// clang-format off
#define SIZES(X, variety) X(variety, 4, 1, 0) X(variety, 8, 1, 1)
#define ATOMICS(X) \
    SIZES(X, ADD_INTEGER) SIZES(X, ADD_FLOAT) SIZES(X, EXCHANGE) SIZES(X, COMPARE_AND_SWAP) \
    SIZES(X, MIN_SIGNED) SIZES(X, MAX_SIGNED) SIZES(X, MIN_UNSIGNED) SIZES(X, MAX_UNSIGNED) \
    SIZES(X, AND_BITS) SIZES(X, OR_BITS) SIZES(X, XOR_BITS) \
    X(INCREMENT, 4, 1, 0) X(DECREMENT, 4, 1, 0)

#define DEFINE(...) DEFINE_SLOW_MOVER(update_memory, __VA_ARGS__) DEFINE_HANDLER(slowly, __VA_ARGS__)
// clang-format on

ATOMICS(DEFINE)

const VectorAccess FOR_ISA(isa_atomics)[] = {ATOMICS(LIST_ACCESS){0}};
