// Two launches can be one kernel in three ways, each judged on their sampled blocks.
//
// If both have one shape, and each thread touches only what it wrote itself, the bodies can be run
// in turn. If the second treats each value on its own, whichever thread computes a value can do
// that to it. If the first does, whichever thread needs a value can compute it.
#include "observe/dataflow/fusing.h"

#include "ptx/origins.h"

#include <math.h>

// A thread that has more values than this leaves too few threads for the other kernel's work.
enum { MOST_VALUES_A_THREAD = 16 };

void fusing_study(Launched *launch)
{
    ARRAY_EACH (each, &launch->listing->instructions) {
        const PtxInstruction *instruction = *each;
        PtxClass class = ptx_class(instruction);
        launch->cooperates |= class == PTX_CLASS_BARRIER || class == PTX_CLASS_WARP;
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            launch->strides |= instruction->operands[i].kind == PTX_SPECIAL &&
                               instruction->operands[i].special == PTX_SPECIAL_NCTAID_X;
    }
}

static bool stores_through_indices(const PtxListing *listing)
{
    Arena arena = {0};
    const PtxOrigins *origins = ptx_origins(&arena, ptx_values(listing));
    bool found = false;
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const PtxInstruction *instruction = listing->instructions.items[i];
        found |= instruction->opcode == PTX_OP_ST &&
                 (instruction->spaces[0] == PTX_GLOBAL || instruction->spaces[0] == PTX_GENERIC) &&
                 origins->addresses[i].traits & PTX_FROM_GATHER;
    }
    arena_free(&arena);
    return found;
}

bool fusing_may_scatter(const Launched *launch, Range range)
{
    return (launch->sampled && footprint_writes_twice(launch->footprint, range)) ||
           (launch->listing && stores_through_indices(launch->listing));
}

static Range shared_range(const BufferUse *a, Direction of_a, const BufferUse *b, Direction of_b)
{
    return range_overlap(a->ranges[of_a], b->ranges[of_b]);
}

bool fusing_are_apart(const Launched *first, const Launched *second)
{
    if (!first->uses || !second->uses || first->call.site == second->call.site ||
        first->call.stream != second->call.stream || first->call.device != second->call.device)
        return false;
    ARRAY_EACH (a, first->uses)
        ARRAY_EACH (b, second->uses)
            if (range_size(range_overlap(a->ranges[DIRECTION_WRITE], use_span(b))) ||
                range_size(range_overlap(b->ranges[DIRECTION_WRITE], use_span(a))))
                return false;
    return true;
}

static uint64_t distinct_bytes(const BufferUse *use, Direction direction, Range range)
{
    return MIN(range_size(range), use->bytes[direction]);
}

static uint64_t threads_of(const Launched *launch)
{
    return dim3_volume(launch->grid) * dim3_volume(launch->block);
}

// One buffer that both launches use.
typedef struct CommonBuffer {
    const Launched *first, *second;
    const BufferUse *before, *after;
    Range passed, rewritten, clobbered; // written and read, written twice, read and written
} CommonBuffer;

// Wherever one launch writes and the other reads or writes, it must be the same thread in both.
static bool threads_agree(const CommonBuffer *common)
{
    const Footprint *before = common->first->footprint, *after = common->second->footprint;
    return (!range_size(common->passed) ||
            footprint_within_writes(after, DIRECTION_READ, common->passed, before)) &&
           (!range_size(common->rewritten) ||
            footprint_within_writes(after, DIRECTION_WRITE, common->rewritten, before)) &&
           (!range_size(common->clobbered) ||
            footprint_within_writes(before, DIRECTION_READ, common->clobbered, after));
}

// Whether each byte of the range is touched once, but for a border.
static bool touches_once(const BufferUse *use, Direction direction, Range range)
{
    uint64_t size = range_size(range);
    return use->bytes[direction] <= size && use->bytes[direction] >= size - size / 8;
}

// Whether each thread reads the range only at the places where it writes one of its outputs.
static bool reads_own_places(const Launched *launch, Range range)
{
    ARRAY_EACH (output, launch->uses) {
        Range written = output->ranges[DIRECTION_WRITE];
        if (range_size(written) && footprint_reads_in_step(launch->footprint, range, written))
            return true;
    }
    return false;
}

// Whether the second replaces nothing that another thread of the first reads.
static bool spares_inputs(const CommonBuffer *common)
{
    Range old = common->before->ranges[DIRECTION_READ];
    return !range_size(common->clobbered) ||
           (common->before->bytes[DIRECTION_READ] <= range_size(old) &&
            reads_own_places(common->first, old) &&
            reads_own_places(common->second, common->after->ranges[DIRECTION_WRITE]));
}

// Whether the second updates all of an array in place, so that it could fill another instead.
static bool can_swap(const CommonBuffer *common)
{
    Range whole = range_of_buffer(common->after->buffer);
    return range_equal(common->after->ranges[DIRECTION_READ], whole) &&
           common->after->bytes[DIRECTION_WRITE] == range_size(whole) &&
           reads_own_places(common->second, whole);
}

// Whether the values pass whole, each written once and read once.
static bool is_handed_over(const CommonBuffer *common)
{
    if (!range_size(common->passed))
        return !range_size(common->rewritten);
    return touches_once(common->before, DIRECTION_WRITE, common->passed) &&
           touches_once(common->after, DIRECTION_READ, common->passed);
}

// A thread of the second that has more values than one of the first may combine them, unless it
// only strides over the grid.
static bool fits_in_first(const CommonBuffer *common)
{
    const Launched *first = common->first, *second = common->second;
    return !second->cooperates &&
           (second->strides || threads_of(second) >= threads_of(first) - threads_of(first) / 8) &&
           (first->call.share == 1 ||
            threads_of(second) <= MOST_VALUES_A_THREAD * threads_of(first)) &&
           (!range_size(common->passed) ||
            reads_own_places(second, common->after->ranges[DIRECTION_READ]));
}

// Only a second kernel that takes a few values a thread, such as a cell's, is tried.
static bool fits_in_second(const CommonBuffer *common)
{
    const Launched *first = common->first, *second = common->second;
    if (first->cooperates || second->cooperates || 2 * threads_of(first) < 3 * threads_of(second) ||
        threads_of(first) > MOST_VALUES_A_THREAD * threads_of(second))
        return false;
    ARRAY_EACH (use, second->uses)
        if (use->atomic)
            return false;
    // The first launch is dropped, so the second must want all that it writes.
    ARRAY_EACH (output, first->uses) {
        Range written = output->ranges[DIRECTION_WRITE];
        uint64_t wanted = 0;
        ARRAY_EACH (use, second->uses)
            wanted += range_size(range_overlap(written, use->ranges[DIRECTION_READ]));
        if (wanted < range_size(written))
            return false;
    }
    return !range_size(common->clobbered);
}

static bool allows(const CommonBuffer *common, Fusing how)
{
    if (how == FUSING_IN_TURN)
        return threads_agree(common);
    if (!is_handed_over(common))
        return false;
    bool fits = how == FUSING_INTO_SECOND
                    ? fits_in_second(common)
                    : fits_in_first(common) &&
                          (spares_inputs(common) || (how == FUSING_WITH_SWAP && can_swap(common)));
    return fits &&
           !(range_size(common->passed) && fusing_may_scatter(common->first, common->passed));
}

// What passes between two launches.
typedef struct Handover {
    uint64_t passed, reread; // bytes that the first wrote, or read, and the second reads
    unsigned refused;        // a bit for each Fusing that is ruled out
} Handover;

static void add_common(Handover *handover, CommonBuffer common)
{
    const BufferUse *a = common.before, *b = common.after;
    common.passed = shared_range(a, DIRECTION_WRITE, b, DIRECTION_READ);
    common.rewritten = shared_range(a, DIRECTION_WRITE, b, DIRECTION_WRITE);
    common.clobbered = shared_range(a, DIRECTION_READ, b, DIRECTION_WRITE);
    bool sampled = common.first->sampled && common.second->sampled;
    for (Fusing how = FUSING_IN_TURN; how < FUSING_COUNT; how++)
        if (!(handover->refused >> how & 1) &&
            (a->atomic || b->atomic || (sampled && !allows(&common, how))))
            handover->refused |= 1U << how;
    if (range_size(common.passed))
        handover->passed += distinct_bytes(b, DIRECTION_READ, common.passed);
    else
        handover->reread +=
            distinct_bytes(b, DIRECTION_READ, shared_range(a, DIRECTION_READ, b, DIRECTION_READ));
}

// What is known of a pair. A way that fails even once is ruled out for good.
typedef struct PairHistory {
    bool was_compared;
    unsigned refused;
} PairHistory;

Fusion fusing_judge(Arena *arena, Fusings *known, const Device *device, const Launched *first,
                    const Launched *second)
{
    if (!first->uses || !second->uses || first->call.kernel == second->call.kernel ||
        first->call.stream != second->call.stream || first->call.device != second->call.device)
        return (Fusion){FUSING_NONE};
    uint32_t key[] = {first->call.site, first->call.kernel, second->call.site, second->call.kernel};
    void **slot = map_slot(arena, &known->pairs, key, sizeof key);
    PairHistory *history = *slot = *slot ? *slot : ARENA_NEW(arena, PairHistory);
    Handover handover = {.refused = second->is_host_fed ? ~0U : history->refused};
    if (memcmp(&first->grid, &second->grid, sizeof(Dim3)) != 0 ||
        memcmp(&first->block, &second->block, sizeof(Dim3)) != 0)
        handover.refused |= 1U << FUSING_IN_TURN;
    uint64_t moved = 0;
    ARRAY_EACH (b, second->uses) {
        ARRAY_EACH (a, first->uses)
            if (a->buffer == b->buffer)
                add_common(&handover, (CommonBuffer){first, second, a, b});
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            moved += distinct_bytes(b, direction, b->ranges[direction]);
    }
    history->refused = handover.refused;
    history->was_compared |= first->sampled && second->sampled && handover.passed;
    Fusing how = FUSING_IN_TURN;
    while (how < FUSING_COUNT && history->refused >> how & 1)
        how++;
    // A few bytes are a reduction's partial results, though a small input left them to one thread.
    if (how == FUSING_COUNT || !history->was_compared || handover.passed < threads_of(second) / 2)
        return (Fusion){FUSING_NONE};

    // Bytes cost what they do in DRAM, or less if the second launch found them in a cache.
    double working_us = fmax(second->estimated_us - device->kernel_us, 0);
    double byte_us = fmin(working_us / (double)MAX(moved, 1), 1e-3 / device->dram_gbps);
    double bytes = (double)(2 * handover.passed + handover.reread);
    return (Fusion){how, device->kernel_us + bytes * byte_us, byte_us};
}
