// Counts the pages that a block's first stores touch, with a small table of the latest.
#include "analysis/skim/spread.h"

#include "support/bits.h"

enum { PAGE = 4096, REMEMBERED = 1024, MOST_STORES = 1 << 18 /* of a thread */ };

typedef struct BlockPages {
    SpreadWatch *watch;
    uint64_t stores;
    uint64_t latest[REMEMBERED];
} BlockPages;

// The model's addresses are the same in every run.
static bool is_new_page(BlockPages *block, const Buffer *buffer, uint64_t address)
{
    uint64_t page = (address - buffer->address + buffer->model_address) / PAGE + 1;
    uint64_t *slot = &block->latest[bits_mix(page) % REMEMBERED];
    bool is_new = *slot != page;
    *slot = page;
    return is_new;
}

static void watch_stores(void *state, const ExecTeamAccess *access)
{
    BlockPages *block = state;
    if (!access->buffer || !access_modifies(access->kind) || block->stores >= MOST_STORES)
        return;
    block->stores += access->pattern->mask.count;
    uint64_t pages = 0;
    EACH_MEMBER (member, access->pattern->mask.members) {
        ExecAccess own = access_of_member(access, member);
        EACH_ACTIVE_LANE (lane, own.pattern->mask)
            pages += is_new_page(block, own.buffer, own.base + own.pattern->offsets[lane]);
    }
    block->watch->pages += pages;
    block->watch->bytes += (uint64_t)access->pattern->mask.count * access->pattern->width;
}

static ExecWatch begin_block(void *context, const ExecBlock *block)
{
    BlockPages *pages = block->room;
    pages->watch = context;
    return (ExecWatch){.state = pages, .team_access = watch_stores};
}

ExecObserver spread_observer(SpreadWatch *watch)
{
    return (ExecObserver){watch, begin_block, .block_bytes = sizeof(BlockPages)};
}

double spread_ram(const SpreadWatch *watch)
{
    return (double)watch->pages * PAGE;
}

double spread_seen(const SpreadWatch *watch)
{
    return spread_ram(watch) / (double)MAX(watch->bytes, 1);
}
