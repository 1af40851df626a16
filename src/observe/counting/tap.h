// A tap counts the accesses of one machine instruction on one worker. This is the hot path.
//
// What an access costs depends only on its pattern and its place within a line. So the cost is kept
// in the pattern's memo, for a warp and for a whole team, and a tap mostly just adds it up.
#pragma once

#include "device/access.h"
#include "observe/counting/atomics.h"

// The elements of a TapCost and of a TapSum.
enum {
    COST_REQUESTS,
    COST_UNIFORM, // requests whose lanes all name one address
    COST_LINES,
    COST_SECTORS,
    COST_IDEAL, // the fewest sectors; in shared memory, the fewest wavefronts
    COST_WAVEFRONTS,
    COST_PARTIAL, // lines with a sector that is covered in part; in constant memory, misses
    COST_TAG,     // in a memo: which access this is the cost of (see tag_of); never zero
    COST_FIELDS
};

typedef uint16_t TapCost __attribute__((vector_size(2 * COST_FIELDS), may_alias));
typedef uint32_t TapSum __attribute__((vector_size(4 * COST_FIELDS), aligned(16)));

typedef struct Tap {
    TapSum sum; // costs that tap_flush has not yet added to `counters`
    struct {
        uint8_t space, kind;
        bool continues;
    } summed; // what every access in `sum` was
    // What the watcher needs to count a repeat of the last access, without reading its Site.
    const Buffer *buffer; // of the last access
    uint8_t usual_space;  // that access's, plus 1; 0 if the next must be observed in full
    MachinePiece piece;   // the site's only piece; it has no bytes if there is none
    uint32_t site;        // its number in Sites
    uint16_t tag;         // the last team access's, had it started on a word
    // What the site's record is told after the launch.
    const Buffer *oldest_buffer;
    uint32_t bytes; // of one lane, in the PTX; 0 while the tap is unused
    uint8_t space, kind;
    Crowd *crowd; // for atomics; made on first use
    Counters counters;
} Tap;

enum {
    TAP_MEMO_BYTES = BANK_COUNT * sizeof(TapCost),
    TAP_MOST_REQUESTS = 1 << 20, // in a sum, so that no element of it overflows
};

// These count one piece (see MachineAccess) of any access but an atomic.
void tap_count_warp(Tap *tap, const Device *device, const Site *site, unsigned piece,
                    const ExecAccess *access);
void tap_count_team(Tap *tap, const Device *device, const Site *site, unsigned piece,
                    const ExecTeamAccess *access);
void tap_flush(Tap *tap); // brings `counters` up to date

// The entry of a pattern's memo for an access that starts at `base`.
static inline TapCost *tap_memo(unsigned char *memo, PtxSpace space, AccessKind kind, uint64_t base)
{
    uint32_t place = base / BANK_BYTES % BANK_COUNT;
    // Moving all lanes alike only renames the banks; but loads and stores are served differently.
    return (TapCost *)memo + (space == PTX_SHARED ? place % 8 * 2 + (kind == ACCESS_LOAD) : place);
}

// Counts an access of the same kind and width as the last that tap_count_team saw, whose piece lies
// at `offset`. False, with nothing counted, unless the memo has its cost.
static inline bool tap_count_again(Tap *tap, uint8_t offset, const ExecTeamAccess *access)
{
    uint64_t base = access->base + offset;
    const TapCost *cost = tap_memo(access->pattern->memo, access->space, access->kind, base);
    if ((*cost)[COST_TAG] != tap->tag + base % BANK_BYTES ||
        tap->sum[COST_REQUESTS] >= TAP_MOST_REQUESTS)
        return false;
    tap->sum += __builtin_convertvector(*cost, TapSum);
    return true;
}
