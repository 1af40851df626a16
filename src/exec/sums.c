// Keeps a worker's own copy of some integer counters, and adds it to their buffer.
#include "exec/sums.h"

enum { WINDOW = 1 << 18 }; // bytes of a buffer, around the first sum, for which they are kept

static bool others_use(const Worker *worker, const Buffer *buffer)
{
    for (size_t i = 0; i < worker->run->kernel->ports.count; i++)
        if (worker->ports[i].access.buffer == buffer && !worker->ports[i].is_blind_sum)
            return true;
    return false;
}

char *sums_keep(Worker *worker, const Port *port, const char *lowest)
{
    KeptSums *sums = &worker->sums;
    const Buffer *buffer = port->access.buffer;
    const TeamPattern *pattern = port->access.pattern;
    uint64_t offset = (uint64_t)(lowest - buffer->bytes);
    if (!sums->is_decided && buffer->address % pattern->width == 0 && !others_use(worker, buffer)) {
        sums->buffer = buffer;
        sums->width = pattern->width;
        sums->start = offset - offset % WINDOW;
        sums->size = MIN(buffer->size - sums->start, WINDOW);
        sums->lowest = sums->size;
        sums->highest = 0;
        if (!sums->bytes)
            sums->bytes = arena_allocate(&sums->arena, WINDOW, 1, CACHE_LINE);
    }
    sums->is_decided = true;
    bool is_kept = sums->buffer == buffer && sums->width == pattern->width &&
                   offset >= sums->start && offset + pattern->span <= sums->start + sums->size;
    if (!is_kept)
        return NULL;
    offset -= sums->start;
    sums->lowest = MIN(sums->lowest, offset);
    sums->highest = MAX(sums->highest, offset + pattern->span);
    return sums->bytes + offset;
}

#define ADD_ALL(Word)                                                                       \
    Word *own = (Word *)sums->bytes, *common = (Word *)(sums->buffer->bytes + sums->start); \
    for (size_t i = sums->lowest / sizeof(Word); i < sums->highest / sizeof(Word); i++)     \
        if (own[i])                                                                         \
    __atomic_fetch_add(&common[i], own[i], __ATOMIC_RELAXED)

void sums_settle(Worker *worker)
{
    KeptSums *sums = &worker->sums;
    if (sums->buffer && sums->width == sizeof(uint32_t)) {
        ADD_ALL(uint32_t);
    } else if (sums->buffer) {
        ADD_ALL(uint64_t);
    }
    if (sums->buffer && sums->lowest < sums->highest)
        memset(sums->bytes + sums->lowest, 0, sums->highest - sums->lowest);
    sums->buffer = NULL;
}
