// What --skim knows about each buffer's contents: above all, whether they hold results that were
// never computed, because the blocks or launches that would have written them did not run.
#pragma once

#include "observe/buffer_use.h"
#include "support/map.h"

typedef struct LedgerEntry {
    uint32_t id; // of the buffer
    bool was_written;
    uint64_t resident;   // about this many of its bytes take RAM already
    Range taken;         // and they lie in this
    int64_t charge;      // its part in Ledger.charged
    Range uncomputed;    // empty if all of it is as in a whole run
    uint64_t changed_at; // by the ledger's clock
    uint64_t uploads;    // copies from the host so far
    double setting;      // what the latest said, as a coordinate: see study_upload
} LedgerEntry;

// A zeroed ledger is empty.
typedef struct Ledger {
    Arena arena;
    Map entries; // by the address of the Buffer; a later one there takes the entry over
    uint64_t clock;
    // RAM that copies and memsets gave to buffers that still exist, less what the host had filled.
    int64_t charged;
} Ledger;

LedgerEntry *ledger_entry(Ledger *ledger, const Buffer *buffer);
bool ledger_is_uncomputed(Ledger *ledger, const Buffer *buffer); // false for null
// Notes a write of each byte of a range if it `is_dense`, and else of some of them.
void ledger_note_write(Ledger *ledger, const Buffer *buffer, Range range, bool is_dense,
                       bool is_computed);
void ledger_release(Ledger *ledger, const Buffer *buffer);

// The RAM that so many bytes of a range would take, besides what is taken already.
uint64_t ledger_fresh_in(const LedgerEntry *entry, Range range, uint64_t bytes);
// The same, for bytes that have now taken it.
uint64_t ledger_take_in(LedgerEntry *entry, Range range, uint64_t bytes);
// The same two for a launch with these uses. spread.h explains `spread`.
double ledger_fresh_bytes(Ledger *ledger, const BufferUses *uses, double spread);
double ledger_take_bytes(Ledger *ledger, const BufferUses *uses, double spread);
