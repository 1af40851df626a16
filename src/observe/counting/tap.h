// Counts the accesses of one machine instruction on one worker. This is the hot path.
//
// What an access costs depends only on its pattern and its place within a line. So the cost is kept
// in the pattern's memo, for a warp and for a whole team, and a tap mostly just adds it up.
#pragma once

#include "device/access.h"
#include "observe/counting/atomics.h"

enum {
    COST_REQUESTS,
    COST_UNIFORM, // requests whose lanes all name one address
    COST_LINES,
    COST_SECTORS,
    COST_IDEAL, // sectors; in shared memory, wavefronts
    COST_WAVEFRONTS,
    COST_PARTIAL, // lines with a sector that is covered in part; in constant memory, misses
    COST_TAG,     // what else a memo's cost was found for; never zero
    COST_FIELDS
};

typedef uint16_t TapCost __attribute__((vector_size(2 * COST_FIELDS), may_alias));
typedef uint32_t TapSum __attribute__((vector_size(4 * COST_FIELDS), aligned(16)));

typedef struct Tap {
    TapSum sum; // that the counters do not have yet
    struct {
        uint8_t space, kind;
        bool continues;
    } summed; // what all those accesses were
    // While a site with at most one piece repeats itself, the tap has all that counting needs.
    const Buffer *buffer; // of the last access
    uint8_t usual_space;  // one more than that access's; zero if the next must take the long way
    MachinePiece piece;   // with no bytes if there is none
    uint32_t site;
    uint16_t tag; // of the last team access, had it started on a word
    const Buffer *oldest_buffer;
    uint32_t bytes; // a lane, in the PTX; 0 while the tap is unused
    uint8_t space, kind;
    Crowd *crowd; // for atomics; made on first use
    Counters counters;
} Tap;

enum { TAP_MEMO_BYTES = BANK_COUNT * sizeof(TapCost), TAP_MOST_REQUESTS = 1 << 20 };

// Each counts one piece of anything but an atomic.
void tap_count_warp(Tap *tap, const Device *device, const Site *site, unsigned piece,
                    const ExecAccess *access);
void tap_count_team(Tap *tap, const Device *device, const Site *site, unsigned piece,
                    const ExecTeamAccess *access);
void tap_flush(Tap *tap);

static inline TapCost *tap_memo(unsigned char *memo, PtxSpace space, AccessKind kind, uint64_t base)
{
    uint32_t place = base / BANK_BYTES % BANK_COUNT;
    // Moving all lanes alike only renames the banks; but loads and stores are served differently.
    return (TapCost *)memo + (space == PTX_SHARED ? place % 8 * 2 + (kind == ACCESS_LOAD) : place);
}

// Counts an access like the last that was summed. False, with nothing counted, unless its cost is
// known.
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
