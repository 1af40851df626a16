// Counts the sectors, lines and wavefronts of an access whose cost is not yet kept with its
// pattern, and turns a tap's sum of such costs into counters.
#include "observe/counting/tap.h"

#include "observe/counting/team_access.h"
#include "support/bits.h"

_Static_assert(sizeof((LanePattern *)0)->memo >= TAP_MEMO_BYTES, "a cost for each word of a line");

// Lines of a constant load that miss. The lanes' spread shows how large their table is, and so how
// much of it the cache can hold.
static uint32_t constant_misses(uint64_t cache_bytes, const LanePattern *pattern,
                                uint64_t addresses[WARP_SIZE])
{
    if (pattern->span <= cache_bytes)
        return 0;
    EACH_LANE (lane)
        addresses[lane] /= CONSTANT_LINE_BYTES;
    uint32_t lines = access_distinct(addresses, pattern->mask);
    return lines > CONSTANT_HOT_LINES ? lines - (uint32_t)(lines * cache_bytes / pattern->span) : 0;
}

// A memo's tag holds all that its cost depends on, besides the pattern and its word in the line:
// the byte in that word, which the caller adds; a lane's bytes; and, since memos outlive a device,
// the size of the constant cache.
static uint16_t tag_of(const Device *device, uint32_t bytes)
{
    _Static_assert(SECTOR_BYTES * BANK_BYTES + BANK_BYTES <= 1 << 8, "the parts must not overlap");
    return (uint16_t)(bytes * BANK_BYTES | (uint32_t)__builtin_ctz(device->constant_l1_bytes) << 8);
}

static TapCost cost_from(uint16_t requests, uint16_t uniform, const GlobalAccess *found)
{
    return (TapCost){requests,
                     uniform,
                     found->line_count,
                     found->sectors,
                     found->ideal_sectors,
                     found->wavefronts,
                     found->partial_sectors};
}

ACCESS_VECTORISED static TapCost measure(const Device *device, const Site *site, unsigned piece,
                                         const ExecAccess *access)
{
    const LanePattern *pattern = access->pattern;
    _Alignas(64) uint64_t addresses[WARP_SIZE];
    uint32_t bytes = site_addresses(site, piece, pattern, access->base, addresses);
    GlobalAccess cost = {0};
    if (access->space == PTX_SHARED) {
        SharedAccess shared =
            access_shared(addresses, pattern->mask, bytes, access->kind == ACCESS_LOAD);
        cost.wavefronts = shared.wavefronts;
        cost.ideal_sectors = shared.ideal_wavefronts;
    } else if (access->space == PTX_CONST) {
        cost.wavefronts = access_distinct(addresses, pattern->mask);
        cost.partial_sectors = constant_misses(device->constant_l1_bytes, pattern, addresses);
    } else {
        (access->space == PTX_LOCAL ? access_local : access_global)(addresses, pattern->mask, bytes,
                                                                    &cost);
        cost.partial_sectors = MIN(cost.partial_sectors, cost.line_count);
    }
    return cost_from(1, pattern->span == pattern->width, &cost);
}

static TapCost cost_of_warp(const Device *device, const Site *site, unsigned piece,
                            const ExecAccess *access)
{
    if (!access->pattern->is_kept)
        return measure(device, site, piece, access);
    MachinePiece own = site_piece(site, piece, access->pattern->width);
    uint64_t base = access->base + own.offset;
    TapCost *memo = tap_memo(access->pattern->memo, access->space, access->kind, base);
    uint16_t tag = (uint16_t)(tag_of(device, own.bytes) + base % BANK_BYTES);
    if ((*memo)[COST_TAG] != tag) {
        *memo = measure(device, site, piece, access);
        (*memo)[COST_TAG] = tag;
    }
    return *memo;
}

// A sum holds accesses of one kind, so it is flushed before one of another kind is added.
static void prepare_sum(Tap *tap, uint8_t space, uint8_t kind, bool continues)
{
    if (tap->summed.space != space || tap->summed.kind != kind ||
        tap->summed.continues != continues || tap->sum[COST_REQUESTS] >= TAP_MOST_REQUESTS) {
        tap_flush(tap);
        tap->summed.space = space;
        tap->summed.kind = kind;
        tap->summed.continues = continues;
    }
}

void tap_count_warp(Tap *tap, const Device *device, const Site *site, unsigned piece,
                    const ExecAccess *access)
{
    prepare_sum(tap, access->space, access->kind, access->continues);
    tap->sum += __builtin_convertvector(cost_of_warp(device, site, piece, access), TapSum);
}

// Measures a whole team at once. False if its warps are better taken one by one.
static bool measure_team(MachinePiece piece, const ExecTeamAccess *access, TapCost *cost)
{
    const TeamPattern *pattern = access->pattern;
    uint16_t requests = 0, unknown = 0, uniform = 0;
    EACH_MEMBER (member, pattern->mask.members) {
        requests++;
        unknown += !pattern->of[member]->has_recurred;
        uniform += pattern->of[member]->span == pattern->width;
    }
    if (unknown < TEAM_WORTH_COUNTING_AT_ONCE)
        return false;
    TeamAccess team = {pattern, access->base + piece.offset, piece.bytes};
    GlobalAccess found;
    if (access->space == PTX_GLOBAL)
        found = team_access_global(&team);
    else if (access->space == PTX_SHARED && piece.bytes <= BANK_BYTES)
        found = (GlobalAccess){.ideal_sectors = requests, .wavefronts = team_access_shared(&team)};
    else
        return false;
    *cost = cost_from(requests, uniform, &found);
    return true;
}

void tap_count_team(Tap *tap, const Device *device, const Site *site, unsigned piece,
                    const ExecTeamAccess *access)
{
    TeamPattern *pattern = access->pattern;
    MachinePiece own = site_piece(site, piece, pattern->width);
    prepare_sum(tap, access->space, access->kind, access->continues);
    tap->tag = tag_of(device, own.bytes);
    if (tap_count_again(tap, own.offset, access))
        return;
    TapCost cost = {0};
    if (!measure_team(own, access, &cost))
        EACH_MEMBER (member, pattern->mask.members) {
            ExecAccess of_warp = access_of_member(access, member);
            cost += cost_of_warp(device, site, piece, &of_warp);
        }
    uint64_t base = access->base + own.offset;
    cost[COST_TAG] = (uint16_t)(tap->tag + base % BANK_BYTES);
    if (pattern->is_kept)
        *tap_memo(pattern->memo, access->space, access->kind, base) = cost;
    tap->sum += __builtin_convertvector(cost, TapSum);
}

// Global and local requests, and textures, share the L1 and the way to L2.
static void add_l1_requests(Tap *tap, double requests)
{
    Counters *counters = &tap->counters;
    double sectors = tap->sum[COST_SECTORS], ideal = tap->sum[COST_IDEAL];
    AccessKind kind = tap->summed.kind;
    bool is_local = tap->summed.space == PTX_LOCAL;
    if (access_writes(kind)) {
        counters->l2_write_sectors += sectors;
        counters->l2_write_lines += tap->sum[COST_LINES];
        counters->l2_partial_lines += tap->sum[COST_PARTIAL];
    }
    if (kind != ACCESS_LOAD && kind != ACCESS_STORE) {
        counters->texture_requests += requests;
        counters->texture_sectors += sectors;
        return;
    }
    counters->l1_lines += tap->sum[COST_LINES];
    counters->l1_wavefronts += tap->sum[COST_WAVEFRONTS];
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
        counters->uniform_requests += requests > 0 ? tap->sum[COST_UNIFORM] : 0;
    } else {
        counters->global_store_requests += requests;
        counters->global_store_sectors += sectors;
        counters->global_store_sectors_ideal += ideal;
    }
}

void tap_flush(Tap *tap)
{
    if (!tap->sum[COST_REQUESTS])
        return;
    Counters *counters = &tap->counters;
    double requests = tap->summed.continues ? 0 : tap->sum[COST_REQUESTS];
    if (tap->summed.space == PTX_SHARED) {
        *(tap->summed.kind == ACCESS_LOAD ? &counters->shared_load_instructions
                                          : &counters->shared_store_instructions) += requests;
        counters->shared_wavefronts += tap->sum[COST_WAVEFRONTS];
        counters->shared_wavefronts_ideal += tap->sum[COST_IDEAL];
    } else if (tap->summed.space == PTX_CONST) {
        counters->constant_requests += requests;
        counters->constant_passes += tap->sum[COST_WAVEFRONTS];
        counters->constant_misses += tap->sum[COST_PARTIAL];
    } else {
        add_l1_requests(tap, requests);
    }
    tap->sum = (TapSum){0};
}
