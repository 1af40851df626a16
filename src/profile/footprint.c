// Each worker fills a small hash table of its own, and the tables are merged after the launch.
// The first, middle and last blocks are the sample. Each is run by one worker, so needs no lock.
#include "profile/footprint.h"

#include "exec/exec.h"
#include "support/bits.h"

enum { MOST_BUFFERS = 96, TABLE_SIZE = 128, SAMPLED_BLOCKS = 3, MOST_TOUCHES = 1 << 15 };

typedef struct Worker {
    _Alignas(64) BufferUse table[TABLE_SIZE];
    uint8_t filled[MOST_BUFFERS];
    unsigned count;
    bool overflowed;
    Arena arena; // which holds the worker itself
} Worker;

typedef struct Touch {
    uint64_t address;
    uint32_t thread, width;
} Touch;

typedef ARRAY(Touch) Touches;

typedef struct Sample {
    Arena arena;
    uint64_t block;
    Touches touches[DIRECTION_COUNT];
} Sample;

struct Footprint {
    Arena arena;
    bool sampling;
    Sample samples[SAMPLED_BLOCKS];
    Worker *workers[EXEC_MOST_JOBS];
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

void footprint_destroy(Footprint *footprint)
{
    for (unsigned i = 0; i < footprint->worker_count; i++)
        if (footprint->workers[i])
            arena_free(&footprint->workers[i]->arena);
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++)
        arena_free(&footprint->samples[i].arena);
    arena_free(&footprint->arena);
}

static inline BufferUse *use_of(Worker *worker, const Buffer *buffer)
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

static void watch_threads(void *state, const ExecAccess *access)
{
    Sample *sample = state;
    Touches *touches = &sample->touches[direction_of(access->kind)];
    if (!access->buffer || touches->count >= MOST_TOUCHES)
        return;
    ARRAY_RESERVE(&sample->arena, touches, WARP_SIZE);
    EACH_ACTIVE_LANE (lane, access->pattern->mask)
        touches->items[touches->count++] =
            (Touch){access->base + access->pattern->offsets[lane],
                    access->warp.index * WARP_SIZE + lane, access->pattern->width};
}

static Worker *add_worker(Footprint *footprint, unsigned number)
{
    Arena arena = {0};
    Worker *worker = ARENA_NEW(&arena, Worker);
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
    Worker *worker = footprint->workers[number];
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
            return (ExecWatch){watch_threads, &footprint->samples[i]};
    return (ExecWatch){0};
}

ExecObserver footprint_begin(Footprint *footprint, uint64_t blocks, bool sample_threads)
{
    footprint->sampling = sample_threads;
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++) {
        Sample *sample = &footprint->samples[i];
        sample->block = (blocks - 1) * i / (SAMPLED_BLOCKS - 1);
        sample->touches[DIRECTION_READ].count = sample->touches[DIRECTION_WRITE].count = 0;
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
        Worker *worker = footprint->workers[number];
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
    const Touch *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return a->address + a->width <= b->address ? -1 : b->address + b->width <= a->address;
}

static int order_touches(const void *left, const void *right)
{
    Touch a = *(const Touch *)left, b = *(const Touch *)right;
    a.width = b.width = 1;
    return compare_touches(&a, &b);
}

static bool is_covered(const Touch *touch, const Touches *sorted)
{
    for (Touch byte = {touch->address, touch->thread, 1};
         byte.address < touch->address + touch->width;) {
        const Touch *found = sorted->count ? bsearch(&byte, sorted->items, sorted->count,
                                                     sizeof byte, compare_touches)
                                           : NULL;
        if (!found)
            return false;
        byte.address = found->address + found->width;
    }
    return true;
}

bool footprint_within_writes(const Footprint *a, Direction direction, Range range,
                             const Footprint *b)
{
    bool seen = false;
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++) {
        const Touches *touches = &a->samples[i].touches[direction];
        const Touches *writes = &b->samples[i].touches[DIRECTION_WRITE];
        if (touches->count >= MOST_TOUCHES)
            return false;
        ARRAY_SORT(writes, order_touches);
        ARRAY_EACH (touch, touches) {
            if (touch->address < range.start || touch->address >= range.end)
                continue;
            if (!is_covered(touch, writes))
                return false;
            seen = true;
        }
    }
    return seen;
}
