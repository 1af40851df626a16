// A process's account under --skim: what it has spent, what it has left uncomputed, and whether the
// host has seen any of that.
#pragma once

#include "analysis/skim/effort.h"
#include "analysis/skim/ledger.h"
#include "observe/dataflow/footprint.h"

enum { LARGEST_FLAG = 256 };       // bytes that the host may spin on, or end a loop by
enum { LARGEST_ANSWER = 1 << 20 }; // bytes; the host fetches more only to check or store it

// What a process's sessions share.
typedef struct Skim {
    Arena arena;
    Ledger ledger;
    EffortBudget budget;
    Footprint *footprint;
    size_t exemplar_bytes;
    bool has_left_out;    // some work, so the program's results may be wrong
    bool has_misled_host; // it may have read results that were never computed
    bool may_have_shown;  // or any that rest on those, by a way that the ledger does not follow
    uint64_t launches;
    uint64_t decided_from; // the first launch that the host may have chosen by wrong results, or 0
    Map latest_looks;      // `launches` at the latest look from each line
    double launched_at;    // the latest, by process_clock
    // Since a new kind of launch last came: see skim_note_look.
    struct {
        uint64_t count, waits;
        double effort;
        double began; // by process_clock
    } looks;
    // Since the host last looked.
    bool has_news;        // a launch has not left the results that it should have
    bool owes_flag;       // among them are a few bytes that the host may spin on
    uint64_t shown_bytes; // of those results, in memory that the host can read without a copy
} Skim;

Skim *skim_create(void);
void skim_destroy(Skim *skim);

// The host has fetched so many bytes, or with none has only waited, and may decide by what it finds
// whether to go on. `site` is its line.
void skim_note_look(Skim *skim, uint32_t site, uint64_t bytes, bool is_wrong);
// Whether the program has gone on looking and launching the same again for so long
// that it probably waits for results to converge.
bool skim_is_endless(const Skim *skim);
// Whether the host has done nothing for so long that it probably spins on an unwritten flag.
bool skim_is_stuck(const Skim *skim, double now);
