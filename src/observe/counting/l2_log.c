// Keeps the workers' logs for L2 within their bound, by narrowing the sample. isa/lines.c writes
// them.
#include "observe/counting/l2_log.h"

// The census may lag behind the logs but never overcounts them, so no worker drops a line that the
// launch will keep.
void l2_log_take_census(L2Log *log)
{
    uint32_t fresh[L2_LEVELS] = {0};
    for (; log->told < log->touches.count; log->told++)
        fresh[l2_level(l2_hash(log->touches.items[log->told].line))]++;
    uint64_t total = 0;
    for (unsigned level = L2_LEVELS; level--;) {
        atomic_uint *count = &log->census->counts[level];
        if (fresh[level])
            *count += fresh[level];
        total += *count;
        if (total > L2_MOST_TOUCHES)
            log->limit = MIN(log->limit, level + 1 < L2_LEVELS ? 1U << (31 - level) : 0);
    }
}

void l2_log_thin_out(L2Log *log)
{
    uint64_t before = log->limit;
    l2_log_take_census(log);
    if (log->limit == before)
        return;
    size_t kept = 0;
    ARRAY_EACH (touch, &log->touches) {
        log->touches.items[kept] = *touch;
        kept += l2_hash(touch->line) < log->limit;
    }
    log->told = log->touches.count = kept;
}

uint64_t l2_log_hash(L2Log *log, uint64_t limit)
{
    if (log->hashed_limit == limit)
        return log->hash;
    uint64_t hash = 0, block = 0, place = 0;
    ARRAY_EACH (touch, &log->touches) {
        if (l2_hash(touch->line) >= limit)
            continue;
        place = touch->order == block ? place : 0;
        block = touch->order;
        hash += touch_hash(touch, place++);
    }
    log->hashed_limit = limit;
    return log->hash = hash;
}
