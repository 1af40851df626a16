// A process's account under --skim: what it has spent, what it has left uncomputed, and whether the
// host has seen any of that.
#pragma once

#include "analysis/skim/effort.h"
#include "analysis/skim/ledger.h"
#include "observe/dataflow/footprint.h"

// What a process's sessions share.
typedef struct Skim {
    Arena arena;
    Ledger ledger;
    EffortBudget budget;
    Footprint *footprint;
    size_t exemplar_bytes;
    bool has_left_out;    // some work, so the program's results may be wrong
    bool has_misled_host; // it may have read results that were never computed
    // Since a new kind of launch last came: see skim_note_look.
    struct {
        uint64_t count, waits;
        double effort;
        double began; // by process_clock
    } looks;
    // Since the host last looked.
    bool has_news;        // a launch has not left the results that it should have
    uint64_t shown_bytes; // of those results, in memory that the host can read without a copy
} Skim;

Skim *skim_create(void);
void skim_destroy(Skim *skim);

// The host has fetched so many bytes, or with none has only waited, and may decide by what it finds
// whether to go on.
void skim_note_look(Skim *skim, uint64_t bytes);
// Whether the program has gone on looking and launching the same again for so long
// that it probably waits for results to converge.
bool skim_is_endless(const Skim *skim);
