// Large transfers draw on two budgets of bytes: one for new data, and one for transfers that repeat
// an earlier one. Past those, the target is left as it is, and counts as never computed.
#include "standin/core/skimming.h"

#include "analysis/skim/account.h"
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
    // What the host is taken to read, at most, of results that it can see without a copy.
    LARGEST_GLIMPSE = 1 << 20,
};
static const uint64_t NEW_BYTES = UINT64_C(8) << 30, REPEATED_BYTES = UINT64_C(6) << 30;

// The last transfer from one line of the program to one range.
typedef struct PastTransfer {
    uint64_t fingerprint; // of its source; or its value
    uint64_t done_at;     // by the ledger's clock; 0 if its target is not right
    bool repeats;         // it was itself like the one before
} PastTransfer;

static Map past_transfers;
static uint64_t new_bytes, repeated_bytes;

static void publish(void)
{
    core.status->skim.has_left_out = core.skim->has_left_out;
    core.status->skim.has_misled_host = core.skim->has_misled_host;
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
    if (write->call->to != PLACE_DEVICE) {
        skim->has_misled_host |= !is_computed;
        skim_note_look(skim, write->call->bytes);
    }
    publish();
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

bool skimming_copy(const HostWrite *copy, char *to)
{
    if (!core.skim)
        return false;
    uint64_t size = copy->call->bytes, written = size;
    bool is_computed = !is_uncomputed(&copy->from), is_done = false;
    if (size >= LARGE) {
        const PastTransfer *past = past_of(copy);
        bool is_new = !past || !past->repeats;
        // No copy may use up the budget, since a later one may matter more.
        uint64_t most =
            is_new ? MAX((NEW_BYTES - MIN(new_bytes, NEW_BYTES)) / 2, SPARSE_FROM) : size;
        SparseCopy sparse = {
            to, copy->bytes, size, is_ours(&copy->to), is_ours(&copy->from), !is_computed, most};
        if (copy->dense && size >= SPARSE_FROM &&
            !range_size(range_overlap(copy->from.range, copy->to.range))) {
            is_computed &= sparse_copy(&sparse);
            is_done = true;
            written = sparse.written;
        } else {
            is_done = size > most;
            is_computed &= !is_done;
            sparse.most_bytes -= written = is_done ? 0 : size;
        }
        new_bytes += is_new ? most - sparse.most_bytes : 0;
    }
    note_write(copy, is_computed);
    if (copy->to.buffer) {
        LedgerEntry *entry = ledger_entry(&core.skim->ledger, copy->to.buffer);
        entry->resident = MAX(entry->resident, written);
        entry->uploads += place_is_host(copy->call->from);
    }
    return is_done;
}

bool skimming_set(const HostWrite *set, char *to, unsigned value, unsigned element_size)
{
    if (!core.skim)
        return false;
    uint64_t size = set->call->bytes;
    unsigned mask = (unsigned)low_mask(8 * element_size), byte = value & UINT8_MAX;
    bool can_map = set->dense && is_ours(&set->to) && (value & mask) == (byte * 0x01010101U & mask);
    bool is_in_place;
    // Zeros can be mapped as often as need be. Any other value needs a tile each time.
    bool is_cheap =
        can_map && !byte && (size >= MAPPED_FROM || repeated_bytes + size > REPEATED_BYTES);
    if (size >= LARGE && !is_cheap && is_spared(set, value + UINT64_C(1), &is_in_place))
        return true;
    bool is_mapped = can_map && size >= (is_cheap ? LARGE : MAPPED_FROM) &&
                     sparse_fill(to, size, (unsigned char)byte);
    bool is_too_large = !is_mapped && size > NEW_BYTES / 4;
    note_write(set, !is_too_large);
    return is_mapped || is_too_large;
}

void skimming_after_wait(void)
{
    if (!core.skim)
        return;
    core.skim->has_misled_host |= core.skim->shown_bytes > 0;
    skim_note_look(core.skim, MIN(core.skim->shown_bytes, LARGEST_GLIMPSE));
    core.skim->shown_bytes = 0;
    publish();
}

void skimming_after_launch(void)
{
    if (!core.skim)
        return;
    publish();
    if (!skim_is_endless(core.skim))
        return;
    core.status->skim.was_endless = true;
    keeper_end_process(EXIT_DONE);
}
