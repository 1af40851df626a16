// Keeps one range of each buffer that covers all its uncomputed bytes.
#include "analysis/skim/ledger.h"

#include "support/bits.h"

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

// A store takes all of its page, however little it writes.
static uint64_t bytes_taken(const BufferUse *use)
{
    return MIN(range_size(use->ranges[DIRECTION_WRITE]), 2 * use->bytes[DIRECTION_WRITE]);
}

double ledger_fresh_bytes(Ledger *ledger, const BufferUses *uses)
{
    uint64_t bytes = 0;
    ARRAY_EACH (use, uses)
        bytes +=
            bytes_taken(use) - MIN(ledger_entry(ledger, use->buffer)->resident, bytes_taken(use));
    return (double)bytes;
}

double ledger_take_bytes(Ledger *ledger, const BufferUses *uses)
{
    double bytes = ledger_fresh_bytes(ledger, uses);
    ARRAY_EACH (use, uses) {
        LedgerEntry *entry = ledger_entry(ledger, use->buffer);
        entry->resident = MAX(entry->resident, bytes_taken(use));
    }
    return bytes;
}
