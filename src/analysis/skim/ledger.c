// Keeps one range of each buffer that covers all its uncomputed bytes.
#include "analysis/skim/ledger.h"

#include "support/bits.h"

#include <math.h>

LedgerEntry *ledger_entry(Ledger *ledger, const Buffer *buffer)
{
    uintptr_t key = (uintptr_t)buffer;
    void **slot = map_slot(&ledger->arena, &ledger->entries, &key, sizeof key);
    LedgerEntry *entry = *slot = *slot ? *slot : ARENA_NEW(&ledger->arena, LedgerEntry);
    if (entry->id != buffer->id)
        *entry = (LedgerEntry){buffer->id, .changed_at = ++ledger->clock};
    return entry;
}

bool ledger_is_uncomputed(Ledger *ledger, const Buffer *buffer)
{
    return buffer && range_size(ledger_entry(ledger, buffer)->uncomputed);
}

void ledger_note_write(Ledger *ledger, const Buffer *buffer, Range range, bool is_dense,
                       bool is_computed)
{
    LedgerEntry *entry = ledger_entry(ledger, buffer);
    entry->changed_at = ++ledger->clock;
    entry->was_written = true;
    if (!is_computed)
        entry->uncomputed = range_join(entry->uncomputed, range);
    else if (is_dense && range_holds(range, entry->uncomputed))
        entry->uncomputed = (Range){0};
}

void ledger_release(Ledger *ledger, const Buffer *buffer)
{
    LedgerEntry *entry = ledger_entry(ledger, buffer);
    ledger->charged -= entry->charge;
    entry->charge = 0;
}

uint64_t ledger_fresh_in(const LedgerEntry *entry, Range range, uint64_t bytes)
{
    double share =
        (double)range_size(range_overlap(range, entry->taken)) / (double)MAX(range_size(range), 1);
    return bytes - MIN((uint64_t)(share * (double)bytes), MIN(entry->resident, bytes));
}

uint64_t ledger_take_in(LedgerEntry *entry, Range range, uint64_t bytes)
{
    uint64_t fresh = ledger_fresh_in(entry, range, bytes);
    entry->taken = range_join(entry->taken, range);
    entry->resident += fresh;
    return fresh;
}

// Even dense stores seldom start and end with a page.
static uint64_t bytes_taken(const BufferUse *use, double spread)
{
    return (uint64_t)fmin((double)range_size(use->ranges[DIRECTION_WRITE]),
                          fmax(spread, 2) * (double)use->bytes[DIRECTION_WRITE]);
}

double ledger_fresh_bytes(Ledger *ledger, const BufferUses *uses, double spread)
{
    uint64_t bytes = 0;
    ARRAY_EACH (use, uses)
        bytes += ledger_fresh_in(ledger_entry(ledger, use->buffer), use->ranges[DIRECTION_WRITE],
                                 bytes_taken(use, spread));
    return (double)bytes;
}

double ledger_take_bytes(Ledger *ledger, const BufferUses *uses, double spread)
{
    uint64_t bytes = 0;
    ARRAY_EACH (use, uses)
        bytes += ledger_take_in(ledger_entry(ledger, use->buffer), use->ranges[DIRECTION_WRITE],
                                bytes_taken(use, spread));
    return (double)bytes;
}
