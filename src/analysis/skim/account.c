// A loop that waits for results to converge cannot be told from a long one that only fetches them.
// So the host may look at wrong results for as long as a report could still come within a minute.
#include "analysis/skim/account.h"

#include "process/process.h"

enum { FEWEST_LOOKS = 2000, MOST_WAITS = 4000000, MOST_SECONDS = 60, MOST_SPINNING_SECONDS = 20 };
// In units of effort. They are guesses at what the host does with what it reads.
static const double LOOKING = 40e3, LOOKING_AT_A_BYTE = 0.5, MOST_LOOKING = 16e9;

Skim *skim_create(void)
{
    Arena arena = {0};
    Skim *skim = ARENA_NEW(&arena, Skim);
    *skim = (Skim){arena, .footprint = footprint_create()};
    return skim;
}

void skim_destroy(Skim *skim)
{
    footprint_destroy(skim->footprint);
    arena_free(&skim->ledger.arena);
    arena_free(&skim->arena);
}

// Besides later launches, the answer may end the loop that this look is in. That began after the
// last look from this line. A flag may end it in its first turn, which has the latest launch.
static void note_answer(Skim *skim, uint32_t site, uint64_t bytes, bool is_wrong)
{
    void **slot = map_slot(&skim->arena, &skim->latest_looks, &site, sizeof site);
    uint64_t first = *slot ? *(uint64_t *)*slot + 1 : skim->launches + (bytes > LARGEST_FLAG);
    uint64_t *latest = *slot = *slot ? *slot : ARENA_NEW(&skim->arena, uint64_t);
    *latest = skim->launches;
    if (is_wrong && bytes <= LARGEST_ANSWER && (!skim->decided_from || first < skim->decided_from))
        skim->decided_from = first;
}

void skim_note_look(Skim *skim, uint32_t site, uint64_t bytes, bool is_wrong)
{
    note_answer(skim, site, bytes, is_wrong);
    skim->has_misled_host |= is_wrong;
    skim->may_have_shown |= skim->has_left_out && bytes;
    skim->owes_flag = false;
    if (skim->has_news && !bytes) {
        skim->looks.waits++;
        return;
    }
    if (skim->has_news && !skim->looks.count++)
        skim->looks.began = process_clock();
    if (skim->looks.count)
        skim->looks.effort += (skim->has_news ? LOOKING : 0) + LOOKING_AT_A_BYTE * (double)bytes;
    skim->has_news = false;
}

// The clock decides only if the host's own code makes the loop slow, which no count shows.
bool skim_is_endless(const Skim *skim)
{
    if (skim->looks.count < FEWEST_LOOKS)
        return skim->looks.waits > MOST_WAITS;
    return skim->looks.effort > MOST_LOOKING || process_clock() > skim->looks.began + MOST_SECONDS;
}

bool skim_is_stuck(const Skim *skim, double now)
{
    return skim->owes_flag && now > skim->launched_at + MOST_SPINNING_SECONDS;
}
