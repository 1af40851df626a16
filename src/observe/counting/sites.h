// A site is an instruction that uses memory. Here are a kernel's sites, numbered densely, with what
// the counting of each depends on.
#pragma once

#include "exec/observer.h"
#include "machine/machine.h"
#include "model/counters.h"
#include "profile/sample.h"
#include "ptx/values.h"

typedef struct Site {
    uint32_t index;     // in the listing
    uint32_t first_tap; // it has a tap for each piece, and at least one
    uint32_t guess;     // for a swap that settles, the load of the word before it; else PTX_NO_STEP
    MachineAccess machine;
    bool skips_l1;      // a volatile or .cg load
    bool returns;       // an atomic whose result is used
    bool is_float;      // an atomic on floating-point values
    bool swaps_in_loop; // a compare-and-swap, or an exchange that takes a lock, that is tried again
    bool settles; // and it keeps the better of two values, so that the word changes ever less often
    bool one_request; // each run makes exactly one, unlike a filtered fetch or a matrix load
} Site;

// Site 0 is a spare that counts nothing, and stands for every other instruction.
typedef struct Sites {
    ARRAY(Site) all;
    const Site **of;  // by listing index
    uint32_t *tap_of; // by listing index: the site's first tap
    uint32_t tap_count, instruction_count;
} Sites;

// What became of a site's requests in the L1, in the blocks that were traced.
typedef struct L1Outcome {
    double requests, sectors;
    double missed_sectors, missed_lines, trips;
    double joint_trips;  // the part of `trips` that passed while the warp waited for an earlier one
    double slowest_lead; // of the whole trace: as Imbalance has it in `by_trips`
    double reloaded_bytes, repeated_requests;
    double joined_stores; // that went to L2 as part of the store before
} L1Outcome;

// What became of a site's loads in the L2, in sectors, in the last launch that was watched.
typedef struct L2Outcome {
    double logged;
    double joined;        // another block had just asked for them
    double awaited;       // they had to come from DRAM
    double awaited_again; // and so had the site's last
    bool is_waiting;      // during the replay: its last were awaited
} L2Outcome;

// What is known of a site over a series of like launches.
typedef struct SiteRecord {
    Counters latest;      // in the last launch that was watched
    uint64_t latest_runs; // the times it ran with any lane in that launch
    L2Outcome l2;
    L1Outcome l1;
    double untraced_hits; // the share of its sectors taken to hit, while `l1` is empty
    double reloads;       // the times that ptxas has a load made again, for each run
    uint32_t bytes;       // a lane; 0 until an access has been seen
    PtxSpace space;
    AccessKind kind;
    const Buffer *buffer; // the oldest that it touched; valid just after a launch only
    WarpSamples samples;
} SiteRecord;

Sites sites_find(Arena *arena, const PtxListing *listing, const MachineKernel *machine);

static inline uint32_t sites_number(const Sites *sites, const Site *site)
{
    return (uint32_t)(site - sites->all.items);
}

static inline void site_add_traffic(SiteRecord *total, const SiteRecord *part, double times)
{
    counters_add(&total->latest, &part->latest, times);
    total->l2.logged += part->l2.logged * times;
    total->l2.joined += part->l2.joined * times;
    total->l2.awaited += part->l2.awaited * times;
    total->l2.awaited_again += part->l2.awaited_again * times;
}

// The hardware moves a power of two, up to a sector.
static inline uint32_t hardware_bytes(uint32_t width)
{
    return 1U << __builtin_ctz(width | SECTOR_BYTES);
}

// A piece of an access of `width` bytes a lane.
static inline MachinePiece site_piece(const Site *site, unsigned piece, uint32_t width)
{
    MachinePiece found =
        site->machine.as_written ? (MachinePiece){.share = 1} : site->machine.pieces[piece];
    found.bytes = (uint8_t)hardware_bytes(site->machine.as_written ? width : found.bytes);
    return found;
}

static inline bool access_writes(AccessKind kind)
{
    return kind == ACCESS_STORE || kind == ACCESS_SURFACE_STORE;
}

// Where the cache models see an address in a buffer.
static inline uint64_t model_address(const Buffer *buffer, uint64_t address)
{
    return address - buffer->address + buffer->model_address;
}

// A texture fetch as the hardware makes it, which keeps an array in small tiles. Returns `access`
// itself if that is no different; otherwise `room`.
typedef struct TiledAccess {
    LanePattern pattern;
    ExecAccess access;
} TiledAccess;

const ExecAccess *access_in_tiles(const ExecAccess *access, TiledAccess *room);

// The lanes' addresses for one piece of an access that starts at `base`.
static inline void piece_addresses(MachinePiece piece, const LanePattern *pattern, uint64_t base,
                                   uint64_t addresses[restrict WARP_SIZE])
{
    EACH_LANE (lane)
        addresses[lane] = (base + piece.offset + pattern->offsets[lane]) & -(uint64_t)piece.bytes;
}
