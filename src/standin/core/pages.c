// The first write to a page costs several times what copying it does. Asking for the pages in
// advance saves a fault for each, and lets all the workers' cores clear them.
#include "standin/core/pages.h"

#include "standin/core/state.h"
#include "support/bits.h"
#include "support/parallel.h"

#include <linux/mman.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE = 8 << 20, WORTH_ASKING = 1 << 20 };

// Pieces start at multiples of their size, so that no two share a huge page.
static void populate(void *context, size_t piece)
{
    const Range *range = context;
    uint64_t start = (range->start / PIECE + piece) * PIECE;
    Range own = range_overlap(*range, (Range){start, start + PIECE});
    madvise((void *)own.start, range_size(own), MADV_POPULATE_WRITE);
}

void pages_prepare(char *start, size_t size)
{
    if (size < WORTH_ASKING)
        return;
    uint64_t page = (uint64_t)getpagesize();
    Range range = {round_up((uintptr_t)start, page), (uintptr_t)start + size};
    unsigned char has_ram = 0;
    if (mincore((void *)(range.start + size / 2 / page * page), page, &has_ram) != 0 || has_ram & 1)
        return;
    sigset_t all, before; // the helpers must take none of the program's signals
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    parallel_for(divide_up(range.end, PIECE) - range.start / PIECE,
                 core.settings.jobs ? core.settings.jobs : exec_default_jobs(), populate, &range);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
