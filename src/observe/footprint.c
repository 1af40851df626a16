// Each worker fills a small hash table of its own, and the tables are merged after the launch.
// The first, middle and last blocks are the sample. Each is run by one worker, so needs no lock.
#include "observe/footprint.h"

#include "exec/exec.h"
#include "support/bits.h"

#include <string.h>

enum { MOST_BUFFERS = 96, TABLE_SIZE = 128, SAMPLED_BLOCKS = 3, MOST_TOUCHES = 1 << 15 };

typedef struct UseTable {
    _Alignas(64) BufferUse table[TABLE_SIZE];
    uint8_t filled[MOST_BUFFERS];
    unsigned count;
    bool overflowed;
    Arena arena; // which holds the worker itself
} UseTable;

typedef struct ThreadTouch {
    uint64_t address;
    uint32_t thread, width;
} ThreadTouch;

typedef ARRAY(ThreadTouch) ThreadTouches;

// One warp's access. Few launches are ever compared, so these become touches only when one is.
typedef struct Request {
    uint64_t base;
    uint32_t offsets; // where the sample has them
    LaneMask mask;
    uint16_t width, warp;
} Request;

typedef struct Sample {
    Arena arena;
    uint64_t block;
    ARRAY(Request) requests[DIRECTION_COUNT];
    size_t touch_counts[DIRECTION_COUNT];
    ARRAY(uint32_t) offsets;
} Sample;

struct Footprint {
    Arena arena;
    bool sampling;
    Sample samples[SAMPLED_BLOCKS];
    UseTable *workers[EXEC_MOST_JOBS];
    atomic_uint worker_count; // one past the highest that has ever run a block
    BufferUses uses;
};

Footprint *footprint_create(void)
{
    Arena arena = {0};
    Footprint *footprint = ARENA_NEW(&arena, Footprint);
    footprint->arena = arena;
    return footprint;
}

static inline BufferUse *use_of(UseTable *worker, const Buffer *buffer)
{
    unsigned slot = buffer->id % TABLE_SIZE;
    while (worker->table[slot].buffer != buffer) {
        if (worker->table[slot].buffer) {
            slot = (slot + 1) % TABLE_SIZE;
        } else if (worker->count < MOST_BUFFERS) {
            worker->filled[worker->count++] = (uint8_t)slot;
            worker->table[slot] = (BufferUse){buffer, {{UINT64_MAX, 0}, {UINT64_MAX, 0}}};
        } else {
            worker->overflowed = true;
            return NULL;
        }
    }
    return &worker->table[slot];
}

static inline void widen(BufferUse *use, Direction direction, Range range, uint64_t bytes)
{
    use->ranges[direction].start = MIN(use->ranges[direction].start, range.start);
    use->ranges[direction].end = MAX(use->ranges[direction].end, range.end);
    use->bytes[direction] += bytes;
}

static Direction direction_of(AccessKind kind)
{
    return access_modifies(kind) ? DIRECTION_WRITE : DIRECTION_READ;
}

// Neighbouring warps mostly have one pattern, whose offsets are then kept once.
static uint32_t keep_offsets(Sample *sample, const LanePattern *pattern)
{
    size_t count = sample->offsets.count, size = sizeof pattern->offsets;
    if (!count || memcmp(sample->offsets.items + count - WARP_SIZE, pattern->offsets, size) != 0) {
        ARRAY_RESERVE(&sample->arena, &sample->offsets, WARP_SIZE);
        memcpy(sample->offsets.items + count, pattern->offsets, size);
        sample->offsets.count += WARP_SIZE;
    }
    return (uint32_t)sample->offsets.count - WARP_SIZE;
}

static void watch_threads(void *state, const ExecTeamAccess *access)
{
    Sample *sample = state;
    Direction direction = direction_of(access->kind);
    if (!access->buffer || sample->touch_counts[direction] >= MOST_TOUCHES)
        return;
    sample->touch_counts[direction] += access->pattern->mask.count;
    EACH_MEMBER (member, access->pattern->mask.members) {
        ExecAccess own = access_of_member(access, member);
        ARRAY_PUSH(&sample->arena, &sample->requests[direction],
                   (Request){own.base, keep_offsets(sample, own.pattern), own.pattern->mask,
                             own.pattern->width, (uint16_t)own.warp.index});
    }
}

static UseTable *add_worker(Footprint *footprint, unsigned number)
{
    Arena arena = {0};
    UseTable *worker = ARENA_NEW(&arena, UseTable);
    worker->arena = arena;
    unsigned count = footprint->worker_count;
    while (count <= number &&
           !atomic_compare_exchange_weak(&footprint->worker_count, &count, number + 1))
        continue;
    return footprint->workers[number] = worker;
}

static void note_extent(void *context, unsigned number, const ExecExtent *extent)
{
    Footprint *footprint = context;
    UseTable *worker = footprint->workers[number];
    BufferUse *use = use_of(worker ? worker : add_worker(footprint, number), extent->buffer);
    if (!use)
        return;
    Range range = {extent->start, extent->end};
    widen(use, direction_of(extent->kind), range, extent->bytes);
    if (extent->kind == ACCESS_ATOMIC) {
        widen(use, DIRECTION_READ, range, extent->bytes);
        use->atomic = true;
    }
}

static ExecWatch begin_block(void *context, unsigned number, uint64_t block)
{
    (void)number;
    Footprint *footprint = context;
    for (unsigned i = 0; footprint->sampling && i < SAMPLED_BLOCKS; i++)
        if (footprint->samples[i].block == block)
            return (ExecWatch){.state = &footprint->samples[i], .team_access = watch_threads};
    return (ExecWatch){0};
}

ExecObserver footprint_begin(Footprint *footprint, uint64_t blocks, bool sample_threads)
{
    footprint->sampling = sample_threads;
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++) {
        Sample *sample = &footprint->samples[i];
        sample->block = (blocks - 1) * i / (SAMPLED_BLOCKS - 1);
        sample->offsets.count = 0;
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            sample->requests[direction].count = sample->touch_counts[direction] = 0;
    }
    return (ExecObserver){footprint, begin_block, .extent = note_extent};
}

static void merge_use(Footprint *footprint, const BufferUse *use)
{
    ARRAY_EACH (known, &footprint->uses) {
        if (known->buffer != use->buffer)
            continue;
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            widen(known, direction, use->ranges[direction], use->bytes[direction]);
        known->atomic |= use->atomic;
        return;
    }
    ARRAY_PUSH(&footprint->arena, &footprint->uses, *use);
}

const BufferUses *footprint_end(Footprint *footprint)
{
    bool overflowed = false;
    footprint->uses.count = 0;
    for (unsigned number = 0; number < footprint->worker_count; number++) {
        UseTable *worker = footprint->workers[number];
        if (!worker)
            continue;
        for (unsigned i = 0; i < worker->count; i++) {
            merge_use(footprint, &worker->table[worker->filled[i]]);
            worker->table[worker->filled[i]].buffer = NULL;
        }
        overflowed |= worker->overflowed;
        worker->count = 0;
        worker->overflowed = false;
    }
    ARRAY_EACH (use, &footprint->uses)
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            if (!use->bytes[direction])
                use->ranges[direction] = (Range){0};
    return overflowed || footprint->uses.count > MOST_BUFFERS ? NULL : &footprint->uses;
}

// Two touches by one thread compare equal if they share a byte.
static int compare_touches(const void *left, const void *right)
{
    const ThreadTouch *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return a->address + a->width <= b->address ? -1 : b->address + b->width <= a->address;
}

static int order_touches(const void *left, const void *right)
{
    ThreadTouch a = *(const ThreadTouch *)left, b = *(const ThreadTouch *)right;
    a.width = b.width = 1;
    return compare_touches(&a, &b);
}

static bool is_covered(const ThreadTouch *touch, const ThreadTouches *sorted)
{
    for (ThreadTouch byte = {touch->address, touch->thread, 1};
         byte.address < touch->address + touch->width;) {
        const ThreadTouch *found = sorted->count ? bsearch(&byte, sorted->items, sorted->count,
                                                           sizeof byte, compare_touches)
                                                 : NULL;
        if (!found)
            return false;
        byte.address = found->address + found->width;
    }
    return true;
}

static ThreadTouches touches_of(Arena *arena, const Sample *sample, Direction direction)
{
    ThreadTouches touches = {0};
    ARRAY_RESERVE(arena, &touches, sample->touch_counts[direction]);
    ARRAY_EACH (request, &sample->requests[direction])
        EACH_ACTIVE_LANE (lane, request->mask)
            touches.items[touches.count++] =
                (ThreadTouch){request->base + sample->offsets.items[request->offsets + lane],
                              request->warp * WARP_SIZE + lane, request->width};
    return touches;
}

bool footprint_within_writes(const Footprint *a, Direction direction, Range range,
                             const Footprint *b)
{
    Arena arena = {0};
    bool seen = false, holds = true;
    for (unsigned i = 0; i < SAMPLED_BLOCKS && holds; i++) {
        if (!(holds = a->samples[i].touch_counts[direction] < MOST_TOUCHES))
            break;
        ThreadTouches touches = touches_of(&arena, &a->samples[i], direction);
        ThreadTouches writes = touches_of(&arena, &b->samples[i], DIRECTION_WRITE);
        ARRAY_SORT(&writes, order_touches);
        ARRAY_EACH (touch, &touches)
            if (holds && touch->address >= range.start && touch->address < range.end)
                seen = holds = is_covered(touch, &writes);
    }
    arena_free(&arena);
    return seen && holds;
}
