// Counts the accesses of one machine instruction on one worker. This is the hot path.
//
// What an access costs depends only on its lane pattern and its place within a line, so the cost
// is packed into a word and kept in the pattern. An instruction mostly repeats its last cost, so a
// tap only counts the run of equal words, and unpacks one when the run ends.
#pragma once

#include "model/access.h"
#include "model/atomics.h"

typedef struct Tap {
    uint64_t word, run;
    // An access with this pattern, at one of these words of a line, is known to cost `word`.
    uint64_t stamp;
    uint32_t places;
    const Buffer *buffer; // of the last access
    const Buffer *oldest_buffer;
    uint32_t bytes; // a lane, in the PTX; 0 while the tap is unused
    uint8_t space, kind;
    Crowd *crowd; // for atomics; made on first use
    Counters counters;
} Tap;

typedef uint32_t __attribute__((may_alias)) TapMemo;

// A memo holds a tag and then five fields, each a count less one but the last.
enum {
    MEMO_TAG_BITS = 6,
    MEMO_FIELD_BITS = 5,
    MEMO_LINES = MEMO_TAG_BITS,
    MEMO_SECTORS = MEMO_LINES + MEMO_FIELD_BITS,
    MEMO_IDEAL = MEMO_SECTORS + MEMO_FIELD_BITS,
    MEMO_WAVEFRONTS = MEMO_IDEAL + MEMO_FIELD_BITS,
    MEMO_PARTIAL = MEMO_WAVEFRONTS + MEMO_FIELD_BITS,
    // A word adds what the memo does not depend on.
    WORD_SPACE = 32,
    WORD_KIND = 40,
    WORD_CONTINUES = 48,
    WORD_UNIFORM = 56,
};

uint32_t tap_measure(const Site *site, unsigned piece, const ExecAccess *access);
void tap_flush(Tap *tap);

static inline uint32_t memo_field(uint64_t memo, unsigned field)
{
    return (uint32_t)(memo >> field) % (1 << MEMO_FIELD_BITS) + 1;
}

// Counts one piece of anything but an atomic. `base` and `bytes` are the piece's. Returns how many
// lines it touches, if it is global.
static inline uint32_t tap_count(Tap *tap, const Site *site, unsigned piece,
                                 const ExecAccess *access, uint64_t base, uint32_t bytes)
{
    LanePattern *pattern = access->pattern;
    uint32_t slot = base / BANK_BYTES % BANK_COUNT;
    // Moving all lanes alike only renames the banks; but loads and stores are served differently.
    if (access->space == PTX_SHARED)
        slot = slot % 8 * 2 + (access->kind == ACCESS_LOAD);
    uint32_t tag = 1 | base % BANK_BYTES << 1 | (uint32_t)__builtin_ctz(bytes | SECTOR_BYTES) << 3;
    TapMemo *memo = (TapMemo *)pattern->memo + slot;
    if (__builtin_expect(*memo % (1 << MEMO_TAG_BITS) != tag, 0))
        *memo = tag | tap_measure(site, piece, access);
    uint64_t word = *memo | (uint64_t)access->space << WORD_SPACE |
                    (uint64_t)access->kind << WORD_KIND |
                    (uint64_t)access->continues << WORD_CONTINUES |
                    (uint64_t)(pattern->span == pattern->width) << WORD_UNIFORM;
    if (word != tap->word) {
        tap_flush(tap);
        tap->word = word;
        tap->places = 0;
    }
    tap->run++;
    return memo_field(word, MEMO_LINES);
}

// Whether an access is known to cost what the last did. A pattern fixes the space and the width.
static inline bool tap_knows(const Tap *tap, const ExecAccess *access)
{
    return tap->stamp == access->pattern->stamp && tap->buffer == access->buffer &&
           tap->places >> access->base / BANK_BYTES % BANK_COUNT & 1 && !access->continues;
}

// Call it after tap_count. An access narrower than a word may cost more or less within one.
static inline void tap_learn_place(Tap *tap, const ExecAccess *access)
{
    if (tap->stamp != access->pattern->stamp)
        tap->places = 0;
    tap->stamp = access->pattern->stamp;
    if (access->pattern->width >= BANK_BYTES && !access->continues)
        tap->places |= 1U << access->base / BANK_BYTES % BANK_COUNT;
}
