// Counts a batch by sorting. A vector here, a column, holds one lane of every warp. A sorting
// network then puts all their addresses in order at once, and each count needs only to compare an
// address with the one before it.
#include "observe/counting/isa/isa.h"

#include "support/shuffles.h"

#define EACH_ROLLED(i, count) _Pragma("GCC unroll 1") for (size_t i = 0; i < (count); i++)
#define BELOW(column, limit) ((Vector)((VectorOfSigned)(column) < (VectorOfSigned)vector_of(limit)))
#define OVER(column, power_of_two) ((column) >> __builtin_ctz(power_of_two))
#define FAR_FROM(key) ((key) ^ 1U << 30)

enum { HALF = WARP_SIZE / 2 };

INLINE void put_in_order(Vector *first, Vector *second)
{
    Vector lesser = vector_min(*first, *second);
    *second = vector_max(*first, *second);
    *first = lesser;
}

// Batcher's odd-even merge of two sorted halves.
INLINE void merge_halves(Vector *keys, size_t count)
{
    EACH_UNROLLED (i, count / 2)
        put_in_order(&keys[i], &keys[i + count / 2]);
    EACH_UNROLLED (stage, 4)
        EACH_UNROLLED (i, count) {
            size_t gap = count / 4 >> stage;
            if (i & gap && i + gap < count)
                put_in_order(&keys[i], &keys[i + gap]);
        }
}

// Counts for each bank, in planes: bit b of plane p is bit p of bank b's count.
enum { PLANES = 6 };

INLINE void add_to_banks(Vector planes[PLANES], Vector a, Vector b)
{
    Vector odd = a ^ b, carry = (a & b) | (planes[0] & odd);
    planes[0] ^= odd;
    EACH_UNROLLED (below, PLANES - 1) {
        planes[below + 1] ^= carry;
        carry &= ~planes[below + 1];
    }
}

INLINE Vector fullest_bank(const Vector planes[PLANES])
{
    Vector fullest = vector_of(UINT32_MAX), count = {0};
    EACH_UNROLLED (above, PLANES) {
        size_t plane = PLANES - 1 - above;
        Vector none = (Vector)((fullest & planes[plane]) == 0);
        fullest &= planes[plane] | none;
        count |= ~none & 1U << plane;
    }
    return count;
}

INLINE Vector bank_bit(Vector key)
{
    return vector_bit(OVER(key, BANK_BYTES));
}

// Adds the most distinct words that one bank holds.
OUT_OF_LINE void add_passes(const Vector *sorted, size_t count, Vector *passes)
{
    Vector planes[PLANES] = {{0}}, last = FAR_FROM(sorted[0]);
    EACH_ROLLED (at, count / 2) {
        Vector a = sorted[2 * at], b = sorted[2 * at + 1];
        add_to_banks(planes, bank_bit(a) & ~BELOW(a ^ last, BANK_BYTES),
                     bank_bit(b) & ~BELOW(b ^ a, BANK_BYTES));
        last = b;
    }
    *passes += fullest_bank(planes);
}

// Sorts the batch into `keys`. The banks serve lanes in groups. Each group is sorted on the way,
// and its passes are counted then, unless `group` is zero.
OUT_OF_LINE void sort_keys(const Batch *batch, Vector keys[restrict WARP_SIZE], size_t group,
                           Vector *passes)
{
    EACH_ROLLED (part, WARP_SIZE / VECTOR_WORDS) {
        Vector rows[VECTOR_WORDS];
        EACH_UNROLLED (warp, VECTOR_WORDS)
            rows[warp] = vector_load(&batch->keys[warp][part * VECTOR_WORDS]);
        vector_transpose(rows);
        EACH_UNROLLED (i, VECTOR_WORDS / 2)
            merge_halves(rows + 2 * i, 2);
        EACH_UNROLLED (i, VECTOR_WORDS / 4)
            merge_halves(rows + 4 * i, 4);
        EACH_UNROLLED (i, VECTOR_WORDS)
            keys[part * VECTOR_WORDS + i] = rows[i];
    }
    EACH_UNROLLED (stage, 4) {
        size_t run = 4U << stage;
        for (size_t first = 0; stage && first < WARP_SIZE; first += run)
            merge_halves(keys + first, run);
        for (size_t first = 0; run == group && first < WARP_SIZE; first += run)
            add_passes(keys + first, run, passes);
    }
}

INLINE uint32_t total(const Batch *batch, Vector column)
{
    return vector_sum(column & BELOW(VECTOR_PLACES, batch->count));
}

INLINE Vector count_complete_sectors(const Vector keys[WARP_SIZE], uint32_t bytes)
{
    Vector last = FAR_FROM(keys[0]), filled = {0}, complete = {0};
    EACH_ROLLED (i, WARP_SIZE) {
        Vector distance = keys[i] ^ last, is_new = ~BELOW(distance, 1);
        last = keys[i];
        filled = (filled & BELOW(distance, SECTOR_BYTES)) + (is_new & bytes);
        complete += OVER(filled, SECTOR_BYTES) & is_new;
    }
    return complete;
}

// An empty group seems to take one pass, so `passes` starts that much below zero.
GlobalAccess FOR_ISA(batch_global)(const Batch *batch)
{
    Vector keys[WARP_SIZE], passes = -vector_load(batch->empty_groups), complete = {0};
    uint32_t bytes = batch->bytes;
    sort_keys(batch, keys, access_group_size(bytes), &passes);
    Vector last = FAR_FROM(keys[0]), distinct = vector_of(WARP_SIZE), sectors = distinct,
           lines = distinct;
    EACH_ROLLED (i, WARP_SIZE) {
        Vector distance = keys[i] ^ last;
        last = keys[i];
        distinct += BELOW(distance, 1);
        sectors += BELOW(distance, SECTOR_BYTES);
        lines += BELOW(distance, LINE_BYTES);
    }
    // Unless some sector has enough lanes beside its first, none can be complete.
    if (total(batch, ~BELOW((distinct - sectors + 1) * bytes, SECTOR_BYTES)))
        complete = count_complete_sectors(keys, bytes);
    Vector ideal = OVER(distinct * bytes + SECTOR_BYTES - 1, SECTOR_BYTES);
    Vector partial = vector_min(sectors - complete, lines);
    Vector wavefronts = vector_max(passes, OVER(lines + TAGS_PER_CYCLE - 1, TAGS_PER_CYCLE));
    return (GlobalAccess){total(batch, sectors), total(batch, ideal), total(batch, partial),
                          total(batch, lines), total(batch, wavefronts)};
}

SharedAccess FOR_ISA(batch_shared)(const Batch *batch)
{
    Vector keys[WARP_SIZE], empty = vector_load(batch->empty_groups), passes = -empty;
    uint32_t group = access_group_size(batch->bytes);
    sort_keys(batch, keys, group, &passes);
    return (SharedAccess){total(batch, passes), total(batch, WARP_SIZE / group - empty)};
}

uint32_t FOR_ISA(batch_distinct)(const Batch *batch)
{
    Vector keys[WARP_SIZE], distinct = vector_of(WARP_SIZE);
    sort_keys(batch, keys, 0, NULL);
    EACH_ROLLED (i, WARP_SIZE - 1)
        distinct += (Vector)(keys[i] == keys[i + 1]);
    return total(batch, distinct);
}

// A lane's turn is its place among those on its address. The absent lanes are sorted first, and
// their turns are not above zero.
INLINE Vector next_turn(Vector turn, Vector key, Vector last)
{
    return (turn & BELOW(key ^ last, 1)) + 1;
}

SharedAccess FOR_ISA(batch_shared_updates)(const Batch *batch, uint32_t *turns)
{
    Vector keys[WARP_SIZE], planes[PLANES] = {{0}}, most = {0};
    sort_keys(batch, keys, 0, NULL);
    Vector last = keys[0], turn = vector_load(batch->lanes) - WARP_SIZE;
    EACH_ROLLED (at, HALF) {
        Vector bits[2];
        EACH_UNROLLED (i, 2) {
            turn = next_turn(turn, keys[2 * at + i], last);
            last = keys[2 * at + i];
            bits[i] = bank_bit(last) & ~BELOW(turn, 1);
            most = vector_max(most, turn);
        }
        add_to_banks(planes, bits[0], bits[1]);
    }
    *turns = total(batch, most);
    return (SharedAccess){total(batch, fullest_bank(planes)), batch->count};
}

void FOR_ISA(batch_sectors)(const Batch *batch, BatchSectors *sectors)
{
    Vector keys[WARP_SIZE + 1], most = {0}, sums = {0};
    sort_keys(batch, keys, 0, NULL);
    keys[WARP_SIZE] = FAR_FROM(keys[WARP_SIZE - 1]);
    Vector last = keys[0], turn = vector_load(batch->lanes) - WARP_SIZE;
    EACH_ROLLED (i, WARP_SIZE) {
        turn = next_turn(turn, keys[i], last);
        last = keys[i];
        most = vector_max(most, turn);
        Vector goes_on = BELOW(keys[i + 1] ^ last, SECTOR_BYTES);
        vector_store(sectors->keys[i], last);
        vector_store(sectors->turns[i], most & ~goes_on);
        sums += most & ~goes_on;
        most &= goes_on;
    }
    vector_store(sectors->sums, sums);
}
