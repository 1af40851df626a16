// Large transfers draw on two budgets of bytes: one for new data, and one for transfers that repeat
// an earlier one. A third is of the RAM that they take. Past those, the target is left as it is,
// and counts as never computed.
#include "standin/core/skimming.h"

#include "analysis/skim/account.h"
#include "analysis/skim/study.h"
#include "process/process.h"
#include "standin/core/keeper.h"
#include "standin/core/sparse.h"
#include "standin/core/state.h"
#include "support/bits.h"

enum {
    LARGE = 1 << 18,       // bytes; a smaller transfer is always done as asked
    SPARSE_FROM = 1 << 24, // for a copy
    MAPPED_FROM = 1 << 27, // for a memset
    MOST_REMEMBERED = 1 << 16,
    PROBES = 64,
    PROBE_BYTES = 64,
    SPARE_RAM = 1 << 30,        // that transfers may take, beyond as much as the host has uploaded
    MOST_WRONG_BYTES = 1 << 29, // of a copy whose source was never computed
};
static const uint64_t NEW_BYTES = UINT64_C(8) << 30, REPEATED_BYTES = UINT64_C(6) << 30;

// The last transfer from one line of the program to one range.
typedef struct PastTransfer {
    uint64_t fingerprint; // of its source; or its value
    uint64_t done_at;     // by the ledger's clock; 0 if its target is not right
    bool repeats;         // it was itself like the one before
} PastTransfer;

static Map past_transfers, past_sources;
static uint64_t new_bytes, repeated_bytes;

static void publish(void)
{
    core.status->skim.has_left_out = core.skim->has_left_out;
    core.status->skim.has_misled_host = core.skim->has_misled_host;
    core.status->skim.may_have_shown = core.skim->may_have_shown;
}

static bool is_uncomputed(const DataEnd *end)
{
    return end->buffer &&
           range_size(range_overlap(ledger_entry(&core.skim->ledger, end->buffer)->uncomputed,
                                    end->range));
}

static bool is_ours(const DataEnd *end)
{
    return end->buffer && end->buffer->owns_bytes;
}

static void note_write(const HostWrite *write, bool is_computed)
{
    const DataEnd *to = &write->to;
    Skim *skim = core.skim;
    if (to->buffer)
        ledger_note_write(&skim->ledger, to->buffer, to->range, write->dense, is_computed);
    skim->has_left_out |= !is_computed;
    if (write->call->to != PLACE_DEVICE)
        skim_note_look(skim, write->call->site, write->call->bytes, !is_computed);
    publish();
}

// The RAM that filling a target would take. The program's own memory is its own affair.
static uint64_t fresh_bytes(const HostWrite *write)
{
    const DataEnd *to = &write->to;
    return is_ours(to) ? ledger_fresh_in(ledger_entry(&core.skim->ledger, to->buffer), to->range,
                                         write->call->bytes)
                       : 0;
}

static uint64_t spare_ram(void)
{
    return (uint64_t)MAX(SPARE_RAM - core.skim->ledger.charged, 0);
}

static void charge(const DataEnd *to, int64_t bytes)
{
    ledger_entry(&core.skim->ledger, to->buffer)->charge += bytes;
    core.skim->ledger.charged += bytes;
}

// Notes that so many bytes of the target are filled, and returns how many took new RAM.
static int64_t take(const DataEnd *to, uint64_t bytes)
{
    return (int64_t)ledger_take_in(ledger_entry(&core.skim->ledger, to->buffer), to->range, bytes);
}

// Whether the bytes come from a part of the host's memory that no copy has come from before.
static bool is_first_upload(const HostWrite *copy)
{
    void *source = (void *)copy->from.range.start;
    if (!place_is_host(copy->call->from) || past_sources.count == MOST_REMEMBERED)
        return false;
    void **slot = map_slot(&core.arena, &past_sources, &source, sizeof source);
    bool is_first = !*slot;
    *slot = source;
    return is_first;
}

// Null if too many are remembered already.
static PastTransfer *past_of(const HostWrite *write)
{
    uint64_t key[] = {write->call->site, write->to.range.start, write->to.range.end};
    PastTransfer *past = map_find(&past_transfers, key, sizeof key);
    if (past || past_transfers.count == MOST_REMEMBERED)
        return past;
    return *map_slot(&core.arena, &past_transfers, key, sizeof key) =
               ARENA_NEW(&core.arena, PastTransfer);
}

// Results that were never computed are all alike. Rows with gaps are known by the first byte.
static uint64_t fingerprint_of(const HostWrite *copy)
{
    if (is_uncomputed(&copy->from))
        return 1;
    uint64_t hash = bits_hash(copy->bytes, 1, 0), room = copy->call->bytes - PROBE_BYTES;
    for (uint64_t probe = 0; copy->dense && probe < PROBES; probe++)
        hash =
            bits_hash((const char *)copy->bytes + room / (PROBES - 1) * probe, PROBE_BYTES, hash);
    return hash;
}

// Whether a large transfer repeats the last one, and the budget for those has gone. If so it is
// noted as not done; `is_in_place` then says that its target still holds what that one put there.
static bool is_spared(const HostWrite *write, uint64_t fingerprint, bool *is_in_place)
{
    PastTransfer *past = past_of(write);
    const Buffer *target = write->to.buffer;
    bool repeats = past && past->fingerprint == fingerprint;
    *is_in_place = repeats && target && write->call->to == PLACE_DEVICE &&
                   past->done_at == ledger_entry(&core.skim->ledger, target)->changed_at;
    if (repeats && repeated_bytes + write->call->bytes > REPEATED_BYTES) {
        core.skim->has_left_out = true;
        if (!*is_in_place)
            note_write(write, false);
        publish();
        return true;
    }
    repeated_bytes += repeats ? write->call->bytes : 0;
    if (past) // the write is the next thing that the ledger will note
        *past = (PastTransfer){fingerprint, core.skim->ledger.clock + 1, repeats};
    return false;
}

bool skimming_plan_copy(HostWrite *copy)
{
    if (!core.skim)
        return true;
    // Whatever the host sends may have been worked out from wrong results.
    copy->is_doubtful = is_uncomputed(&copy->from) || is_uncomputed(&copy->to) ||
                        (core.skim->has_misled_host && place_is_host(copy->call->from));
    bool is_in_place = false;
    bool moves = copy->call->bytes < LARGE || !is_spared(copy, fingerprint_of(copy), &is_in_place);
    // Comparing a vast copy would take as long as making it.
    if (!moves || copy->call->bytes > NEW_BYTES / 4)
        copy->contents = is_in_place ? CONTENTS_SAME : CONTENTS_UNKNOWN;
    return moves;
}

// True if it has dealt with the bytes. Clears `is_computed` if some were left where they were.
static bool copy_large(const HostWrite *copy, char *to, bool *is_computed)
{
    const PastTransfer *past = past_of(copy);
    bool is_new = !past || !past->repeats, is_first = is_first_upload(copy), is_done = true;
    uint64_t size = copy->call->bytes, fresh = fresh_bytes(copy);
    // No copy may use up a budget, since a later one may matter more.
    uint64_t most = is_new ? MAX((NEW_BYTES - MIN(new_bytes, NEW_BYTES)) / 2, SPARSE_FROM) : size;
    if (!is_first && fresh > spare_ram())
        most = MIN(most, size - fresh + spare_ram() / 4);
    if (!*is_computed)
        most = MIN(most, MOST_WRONG_BYTES);
    SparseCopy sparse = {
        to, copy->bytes, size, is_ours(&copy->to), is_ours(&copy->from), !*is_computed, most};
    bool may_skip = size >= SPARSE_FROM || (fresh && new_bytes > SPARE_RAM / 4);
    if (copy->dense && may_skip && !range_size(range_overlap(copy->from.range, copy->to.range))) {
        *is_computed &= sparse_copy(&sparse);
    } else {
        is_done = size > most;
        *is_computed &= !is_done;
        sparse.most_bytes -= sparse.written = is_done ? 0 : size;
    }
    new_bytes += is_new ? most - sparse.most_bytes : 0;
    if (is_ours(&copy->to))
        charge(&copy->to, (is_first ? -1 : 1) * take(&copy->to, sparse.written));
    return is_done;
}

bool skimming_copy(const HostWrite *copy, char *to)
{
    if (!core.skim)
        return false;
    bool is_computed = !is_uncomputed(&copy->from);
    bool is_done = copy->call->bytes >= LARGE && copy_large(copy, to, &is_computed);
    note_write(copy, is_computed);
    if (copy->to.buffer && place_is_host(copy->call->from))
        study_upload(ledger_entry(&core.skim->ledger, copy->to.buffer), copy->bytes,
                     copy->dense ? copy->call->bytes : 0);
    return is_done;
}

bool skimming_set(const HostWrite *set, char *to, unsigned value, unsigned element_size)
{
    if (!core.skim)
        return false;
    uint64_t size = set->call->bytes, fresh = size >= LARGE ? fresh_bytes(set) : 0;
    unsigned mask = (unsigned)low_mask(8 * element_size), byte = value & UINT8_MAX;
    bool can_map = set->dense && is_ours(&set->to) && (value & mask) == (byte * 0x01010101U & mask);
    bool is_in_place, should_map = size >= MAPPED_FROM || (fresh && spare_ram() < SPARE_RAM / 2);
    // Zeros can be mapped as often as need be. Any other value needs a tile each time.
    bool is_cheap = can_map && !byte && (should_map || repeated_bytes + size > REPEATED_BYTES);
    if (size >= LARGE && !is_cheap && is_spared(set, value + UINT64_C(1), &is_in_place))
        return true;
    uint64_t tile = byte ? sparse_tile_bytes(size) : 0;
    bool is_mapped = can_map && size >= LARGE && (is_cheap || should_map) && tile <= spare_ram() &&
                     sparse_fill(to, size, (unsigned char)byte);
    bool is_too_large = !is_mapped && (size > NEW_BYTES / 4 || fresh > spare_ram());
    if (fresh && !is_too_large)
        charge(&set->to, is_mapped ? (int64_t)tile : take(&set->to, size));
    note_write(set, !is_too_large);
    return is_mapped || is_too_large;
}

void skimming_release(const Buffer *buffer)
{
    if (core.skim)
        ledger_release(&core.skim->ledger, buffer);
}

void skimming_after_wait(uint32_t site)
{
    if (!core.skim)
        return;
    uint64_t shown = core.skim->shown_bytes;
    // The host is taken to read only a part of much that it can see without a copy.
    skim_note_look(core.skim, site, MIN(shown, LARGEST_ANSWER + 1), shown > 0);
    core.skim->shown_bytes = 0;
    publish();
}

static void end_process(SkimEnding ending)
{
    core.status->skim.ending = ending;
    keeper_end_process(EXIT_DONE);
}

void skimming_after_launch(void)
{
    if (!core.skim)
        return;
    publish();
    if (core.skim->owes_flag)
        core.skim->launched_at = process_clock();
    if (skim_is_endless(core.skim))
        end_process(SKIM_ENDLESS);
}

void skimming_look_in(void)
{
    if (core.skim && core.phase == PHASE_RUNNING && skim_is_stuck(core.skim, process_clock()))
        end_process(SKIM_STUCK);
}
