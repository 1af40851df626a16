// A tap counts the accesses of one machine instruction on one worker.
//
// What an access costs depends only on its pattern and its phase, which is its place within a line
// or less. So the cost is kept in the pattern's memo, for a warp and for a whole team, and a tap
// mostly just adds it up. isa/costs.c finds the costs.
#pragma once

#include "observe/counting/atomics.h"
#include "observe/counting/batch.h"
#include "support/vectors.h"

// The elements of a TapCost and of a TapSum.
enum {
    COST_REQUESTS,
    COST_UNIFORM, // requests whose lanes all name one address
    COST_LINES,
    COST_SECTORS,
    COST_IDEAL, // the fewest sectors; in shared memory, the fewest wavefronts
    COST_WAVEFRONTS,
    COST_PARTIAL, // lines with a sector that is covered in part; in constant memory, misses
    COST_TAG,     // in a memo: which access this is the cost of (see tap_tag); never zero
    COST_FIELDS
};

typedef uint16_t TapCost __attribute__((vector_size(2 * COST_FIELDS), may_alias));
typedef uint64_t TapSum __attribute__((vector_size(8 * COST_FIELDS), aligned(16)));

typedef struct Tap {
    _Alignas(64) TapSum sum; // costs that tap_flush has not yet added to `counters`
    // What the watcher needs to count a repeat of the last access, without reading its Site.
    TapCost repeated;     // the cost of each that `repeat` counts
    const Buffer *buffer; // of the last access
    ExecRepeat *repeat;   // its instruction's; null until it has been used
    uint32_t site_number; // in Sites
    uint16_t tag;         // of the last team access
    uint8_t usual_space;  // the last access's, plus 1; 0 if the next must be observed in full
    MachinePiece piece;   // the site's only piece; it has no bytes if there is none
    struct {
        uint8_t space, kind;
        bool continues;
    } summed; // what every access in `sum` and `batch` was
    const Site *site;
    Batch *batch; // made on first use, as is `crowd`, for atomics
    Crowd *crowd;
    void (*settle)(struct Tap *tap); // adds the counts of the warps that are in the batch
    // What the site's record is told after the launch.
    const Buffer *oldest_buffer;
    uint32_t bytes; // of one lane, in the PTX; 0 while the tap is unused
    uint8_t space, kind;
    bool is_used;
    Counters counters;
} Tap;

enum { TAP_MEMO_BYTES = LINE_BYTES * sizeof(TapCost) };

void tap_flush(Tap *tap); // brings `counters` up to date
void tap_clear(Tap *tap); // for the next launch

static inline void tap_settle_batch(Tap *tap)
{
    if (tap->batch && tap->batch->count) {
        tap->settle(tap);
        tap->batch->count = 0;
    }
}

static inline void tap_add(Tap *tap, TapCost cost, uint64_t times)
{
#ifdef __AVX512F__
    tap->sum += (TapSum)_mm512_cvtepu16_epi64((__m128i)cost) * times; // GCC would widen it in steps
#else
    tap->sum += __builtin_convertvector(cost, TapSum) * times;
#endif
}

// Takes in the repeats that the executor has counted, and has it count no more.
static inline void tap_settle_repeats(Tap *tap)
{
    if (!tap->repeat)
        return;
    if (tap->repeat->count)
        tap_add(tap, tap->repeated, tap->repeat->count);
    tap->repeat->stamp = tap->repeat->count = 0;
}

// The low bits of an access's address on which its cost depends. Moving all lanes alike by whole
// words only renames the banks.
static inline uint32_t tap_phases(const Device *device, PtxSpace space, uint32_t bytes,
                                  uint32_t span)
{
    if (space == PTX_GLOBAL)
        return LINE_BYTES - 1;
    return space == PTX_CONST && span > device->constant_l1_bytes ? CONSTANT_LINE_BYTES - 1
                                                                  : MAX(bytes, BANK_BYTES) - 1;
}

// A memo's tag holds all that its cost depends on, besides the pattern and the phase: how the
// access is served, which is below 8; a lane's bytes; and, since memos outlive a device, the size
// of the constant cache. That takes 11 bits.
static inline uint16_t tap_tag(const Device *device, unsigned service, uint32_t bytes)
{
    return (uint16_t)(service | (unsigned)__builtin_ctz(2 * bytes) << 3 |
                      (unsigned)__builtin_ctz(device->constant_l1_bytes) << 6);
}

// The entry of a team's memo. Those for whole words lie together, and the tag keeps apart the
// instructions that share a pattern and a phase.
static inline TapCost *tap_memo(unsigned char *memo, uint16_t tag, uint32_t phase)
{
    uint32_t word = (phase / BANK_BYTES ^ tag) % BANK_COUNT;
    return (TapCost *)memo + (word + phase % BANK_BYTES * BANK_COUNT);
}

// A warp's memo is smaller, since many are made and never used. It has an entry for each word, and
// this adds the byte in that word to the tag.
static inline TapCost *tap_warp_memo(LanePattern *pattern, uint16_t *tag, uint32_t phase)
{
    _Static_assert(sizeof pattern->memo >= BANK_COUNT * sizeof(TapCost), "a cost for each word");
    *tag |= phase % BANK_BYTES << 11;
    return tap_memo(pattern->memo, *tag, phase - phase % BANK_BYTES);
}
