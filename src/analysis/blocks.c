// Samples a grid's blocks in short runs of neighbours. The sample is the same every time, so that
// figures repeat.
#include "analysis/blocks.h"

#include "support/bits.h"

enum { NEIGHBOURS = 4 }; // blocks in a run, which share lines in the caches

size_t blocks_choose(uint64_t count, size_t wanted, uint64_t draw, uint64_t *blocks)
{
    size_t length = wanted >= 64 * (size_t)NEIGHBOURS && wanted < count ? NEIGHBOURS : 1;
    size_t runs = wanted / length;
    for (size_t run = 0; run < runs; run++) {
        // One run from each stretch, at no regular place, lest the sample follow the grid's rows.
        uint64_t first = (unsigned __int128)count * run / runs;
        uint64_t end = (unsigned __int128)count * (run + 1) / runs;
        first += bits_mix(run + 1 + (draw << 32)) % (end - first - length + 1);
        for (size_t i = 0; i < length; i++)
            blocks[run * length + i] = first + i;
    }
    return runs * length;
}

bool blocks_may_wait(const PtxListing *listing)
{
    ARRAY_EACH (each, &listing->instructions) {
        const PtxInstruction *load = *each;
        if (load->opcode == PTX_OP_LD && load->spaces[0] != PTX_SHARED && ptx_is_coherent(load))
            return true;
    }
    return false;
}

void blocks_sample(Arena *arena, const PtxListing *listing, size_t wanted, ExecLaunch *launch)
{
    uint64_t count = dim3_volume(launch->grid);
    if (launch->cooperative || wanted >= count)
        return;
    uint64_t *blocks = ARENA_ARRAY(arena, uint64_t, wanted);
    launch->block_count =
        blocks_choose(blocks_may_wait(listing) ? wanted : count, wanted, 0, blocks);
    launch->blocks = blocks;
}
