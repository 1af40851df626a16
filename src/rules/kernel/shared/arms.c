// Finds a branch's arms by marking each block with the successor that leads to it. Marks spread
// along the flow's order, where a block comes after all that lead to it. That stops once the paths
// have met, so a branch costs the length of its arms and not that of the function.
#include "rules/kernel/shared/arms.h"

// A mark is the number of a successor plus one, or one of these.
#define UNMARKED 0
#define SEVERAL UINT32_MAX

typedef struct Spreading {
    Arena *arena;
    Arms *arms;
    const bool *wanted;
    size_t open; // blocks ahead that so far belong to a wanted arm
} Spreading;

Arms arms_begin(Arena *arena, const PtxFlow *flow)
{
    Arms arms = {flow, ARENA_ARRAY(arena, uint32_t, flow->blocks.count),
                 ARENA_ARRAY(arena, uint32_t, flow->blocks.count)};
    for (uint32_t place = 0; place < flow->order.count; place++)
        arms.places[flow->order.items[place]] = place;
    return arms;
}

static bool is_wanted(const Spreading *spreading, uint32_t mark)
{
    return mark != UNMARKED && mark != SEVERAL && spreading->wanted[mark - 1];
}

static void spread(Spreading *spreading, uint32_t from, uint32_t to, uint32_t mark)
{
    Arms *arms = spreading->arms;
    uint32_t was = arms->marks[to];
    if (arms->places[to] <= arms->places[from])
        return;
    if (was == UNMARKED)
        ARRAY_PUSH(spreading->arena, &arms->marked, to);
    arms->marks[to] = was == UNMARKED || was == mark ? mark : SEVERAL;
    spreading->open =
        spreading->open + is_wanted(spreading, arms->marks[to]) - is_wanted(spreading, was);
}

static int compare_blocks(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

void arms_find(Arena *arena, Arms *arms, uint32_t branch, const bool *wanted, PtxIndices *blocks)
{
    const PtxFlow *flow = arms->flow;
    const PtxIndices *successors = &flow->blocks.items[branch].successors;
    Spreading spreading = {arena, arms, wanted};
    for (uint32_t arm = 0; arm < successors->count; arm++)
        spread(&spreading, branch, successors->items[arm], arm + 1);
    for (uint32_t place = arms->places[branch] + 1; spreading.open; place++) {
        uint32_t block = flow->order.items[place], mark = arms->marks[block];
        if (mark == UNMARKED)
            continue;
        if (is_wanted(&spreading, mark)) {
            spreading.open--;
            ARRAY_PUSH(arena, &blocks[mark - 1], block);
        }
        ARRAY_EACH (next, &flow->blocks.items[block].successors)
            spread(&spreading, block, *next, mark);
    }
    for (uint32_t arm = 0; arm < successors->count; arm++)
        ARRAY_SORT(&blocks[arm], compare_blocks);
    while (arms->marked.count)
        arms->marks[arms->marked.items[--arms->marked.count]] = UNMARKED;
}
