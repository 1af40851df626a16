#include "model/tap.h"

#include "support/bits.h"

_Static_assert(sizeof((LanePattern *)0)->memo >= BANK_COUNT * sizeof(TapMemo),
               "a memo for each word of a line");

enum { CONSTANT_CACHE_BYTES = 2048, CONSTANT_LINE_BYTES = 64 };

// The lanes' spread shows how large their table is, and so how much of it the cache can hold.
static uint32_t constant_misses(const LanePattern *pattern, uint64_t addresses[WARP_SIZE])
{
    if (pattern->span <= CONSTANT_CACHE_BYTES)
        return 0;
    EACH_LANE (lane)
        addresses[lane] /= CONSTANT_LINE_BYTES;
    uint32_t lines = access_distinct(addresses, pattern->mask);
    return lines > 4 ? lines - lines * CONSTANT_CACHE_BYTES / pattern->span : 0;
}

static uint32_t pack(const GlobalAccess *cost)
{
    return (cost->line_count - 1) << MEMO_LINES | (cost->sectors - 1) << MEMO_SECTORS |
           (cost->ideal_sectors - 1) << MEMO_IDEAL | (cost->wavefronts - 1) << MEMO_WAVEFRONTS |
           cost->partial_sectors << MEMO_PARTIAL;
}

uint32_t tap_measure(const Site *site, unsigned piece, const ExecAccess *access)
{
    uint64_t addresses[WARP_SIZE];
    uint32_t bytes = site_addresses(site, piece, access->pattern, access->base, addresses);
    LaneMask mask = access->pattern->mask;
    GlobalAccess cost = {.sectors = 1, .ideal_sectors = 1, .line_count = 1};
    if (access->space == PTX_SHARED) {
        SharedAccess shared = access_shared(addresses, mask, bytes, access->kind == ACCESS_LOAD);
        cost.wavefronts = shared.wavefronts;
        cost.ideal_sectors = shared.ideal_wavefronts;
    } else if (access->space == PTX_CONST) {
        cost.wavefronts = access_distinct(addresses, mask);
        cost.partial_sectors = constant_misses(access->pattern, addresses);
    } else if (access->space == PTX_LOCAL) {
        access_local(addresses, mask, MIN(bytes, BANK_BYTES), &cost); // the first word's
    } else {
        access_global(addresses, mask, bytes, &cost);
    }
    return pack(&cost);
}

// Global and local requests, and textures, share the L1 and the way to L2.
static void add_l1_request(Counters *counters, uint64_t word, double requests, double run)
{
    double sectors = run * memo_field(word, MEMO_SECTORS);
    double ideal = run * memo_field(word, MEMO_IDEAL), lines = run * memo_field(word, MEMO_LINES);
    AccessKind kind = (uint8_t)(word >> WORD_KIND);
    bool is_local = (uint8_t)(word >> WORD_SPACE) == PTX_LOCAL;
    if (access_writes(kind)) {
        counters->l2_write_sectors += sectors;
        counters->l2_write_lines += lines;
        counters->l2_partial_lines += MIN(run * ((uint32_t)word >> MEMO_PARTIAL), lines);
    }
    if (kind != ACCESS_LOAD && kind != ACCESS_STORE) {
        counters->texture_requests += requests;
        counters->texture_sectors += sectors;
        return;
    }
    counters->l1_lines += lines;
    counters->l1_wavefronts += run * memo_field(word, MEMO_WAVEFRONTS);
    if (is_local && kind == ACCESS_LOAD) {
        counters->local_load_requests += requests;
        counters->local_load_sectors += sectors;
    } else if (is_local) {
        counters->local_store_requests += requests;
        counters->local_store_sectors += sectors;
    } else if (kind == ACCESS_LOAD) {
        counters->global_load_requests += requests;
        counters->global_load_sectors += sectors;
        counters->global_load_sectors_ideal += ideal;
        counters->uniform_requests += word >> WORD_UNIFORM ? requests : 0;
    } else {
        counters->global_store_requests += requests;
        counters->global_store_sectors += sectors;
        counters->global_store_sectors_ideal += ideal;
    }
}

void tap_flush(Tap *tap)
{
    if (!tap->run)
        return;
    Counters *counters = &tap->counters;
    uint64_t word = tap->word;
    double run = (double)tap->run, requests = (uint8_t)(word >> WORD_CONTINUES) ? 0 : run;
    PtxSpace space = (uint8_t)(word >> WORD_SPACE);
    if (space == PTX_SHARED) {
        bool is_load = (uint8_t)(word >> WORD_KIND) == ACCESS_LOAD;
        *(is_load ? &counters->shared_load_instructions : &counters->shared_store_instructions) +=
            requests;
        counters->shared_wavefronts += run * memo_field(word, MEMO_WAVEFRONTS);
        counters->shared_wavefronts_ideal += run * memo_field(word, MEMO_IDEAL);
    } else if (space == PTX_CONST) {
        counters->constant_requests += requests;
        counters->constant_passes += run * memo_field(word, MEMO_WAVEFRONTS);
        counters->constant_misses += run * ((uint32_t)word >> MEMO_PARTIAL);
    } else {
        uint32_t bytes = 1U << word % (1 << MEMO_TAG_BITS) / 8;
        uint32_t words = space == PTX_LOCAL ? MAX(bytes / BANK_BYTES, 1) : 1;
        add_l1_request(counters, word, requests, run * words);
    }
    tap->run = 0;
}
