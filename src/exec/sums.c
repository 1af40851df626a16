// Workers that add to the same few counters spend their time passing cache lines back and forth.
// If the kernel never looks at those integer sums, each worker keeps its own and adds them at the
// end.
#include "exec/access.h"

enum { LARGEST_KEPT = 1 << 18 };

static bool others_use(const Worker *worker, const Buffer *buffer)
{
    for (size_t i = 0; i < worker->run->kernel->sites.count; i++)
        if (worker->sites[i].access.buffer == buffer && !worker->sites[i].is_blind_sum)
            return true;
    return false;
}

char *sums_keep(Worker *worker, const Buffer *buffer, unsigned width)
{
    KeptSums *sums = &worker->sums;
    if (!sums->is_decided && buffer->size <= LARGEST_KEPT && buffer->address % width == 0) {
        sums->is_decided = true;
        if (!others_use(worker, buffer)) {
            sums->buffer = buffer;
            sums->width = width;
            sums->bytes = arena_allocate(&sums->arena, buffer->size, 1, width);
        }
    }
    return sums->buffer == buffer && sums->width == width ? sums->bytes : NULL;
}

#define ADD_ALL(Word)                                              \
    for (size_t i = 0; i < sums->buffer->size / sizeof(Word); i++) \
        if (((Word *)sums->bytes)[i])                              \
    __atomic_fetch_add((Word *)sums->buffer->bytes + i, ((Word *)sums->bytes)[i], __ATOMIC_RELAXED)

void sums_settle(Worker *worker)
{
    KeptSums *sums = &worker->sums;
    if (sums->buffer && sums->width == sizeof(uint32_t)) {
        ADD_ALL(uint32_t);
    } else if (sums->buffer) {
        ADD_ALL(uint64_t);
    }
    arena_free(&sums->arena);
    sums->buffer = NULL;
}
