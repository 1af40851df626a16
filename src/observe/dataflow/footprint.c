// Finds which ranges of memory a launch reads and writes. Each worker sums the executor's extents
// in a small hash table of its own, and the tables are merged after the launch. The sampled blocks
// are the first, the middle one and the last; each is run by one worker, so its sample needs no
// lock.
#include "observe/dataflow/footprint.h"

#include "exec/exec.h"
#include "support/bits.h"

#include <string.h>

enum { MOST_BUFFERS = 96, TABLE_SIZE = 128, SAMPLED_BLOCKS = 3, MOST_TOUCHES = 1 << 15 };

typedef struct UseTable {
    _Alignas(64) BufferUse slots[TABLE_SIZE];
    uint8_t filled[MOST_BUFFERS]; // the slots that are in use
    unsigned count;
    bool overflowed;
    Arena arena; // which holds this table
} UseTable;

typedef struct ThreadTouch {
    uint64_t address;
    uint32_t thread, width;
} ThreadTouch;

typedef ARRAY(ThreadTouch) ThreadTouches;

// One warp's access. Few launches are ever compared, so these become touches only when one is.
typedef struct SampledAccess {
    uint64_t base;
    uint32_t offsets; // where its lanes' offsets start in the sample's `offsets`
    LaneMask mask;
    uint16_t width, warp;
} SampledAccess;

typedef struct BlockSample {
    Arena arena;
    uint64_t block;
    ARRAY(SampledAccess) accesses[DIRECTION_COUNT];
    size_t touch_counts[DIRECTION_COUNT];
    ARRAY(uint32_t) offsets;
} BlockSample;

struct Footprint {
    Arena arena;
    bool sampling;
    BlockSample samples[SAMPLED_BLOCKS];
    UseTable *tables[EXEC_MOST_JOBS]; // by worker
    atomic_uint table_count;          // one past the highest worker that has a table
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
    for (unsigned worker = 0; worker < footprint->table_count; worker++)
        if (footprint->tables[worker])
            arena_free(&footprint->tables[worker]->arena);
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++)
        arena_free(&footprint->samples[i].arena);
    arena_free(&footprint->arena);
}

static inline BufferUse *use_of(UseTable *table, const Buffer *buffer)
{
    unsigned slot = buffer->id % TABLE_SIZE;
    while (table->slots[slot].buffer != buffer) {
        if (table->slots[slot].buffer) {
            slot = (slot + 1) % TABLE_SIZE;
        } else if (table->count < MOST_BUFFERS) {
            table->filled[table->count++] = (uint8_t)slot;
            table->slots[slot] = (BufferUse){buffer, {{UINT64_MAX, 0}, {UINT64_MAX, 0}}};
        } else {
            table->overflowed = true;
            return NULL;
        }
    }
    return &table->slots[slot];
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
static uint32_t keep_offsets(BlockSample *sample, const LanePattern *pattern)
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
    BlockSample *sample = state;
    Direction direction = direction_of(access->kind);
    if (!access->buffer || sample->touch_counts[direction] >= MOST_TOUCHES)
        return;
    sample->touch_counts[direction] += access->pattern->mask.count;
    EACH_MEMBER (member, access->pattern->mask.members) {
        ExecAccess own = access_of_member(access, member);
        ARRAY_PUSH(&sample->arena, &sample->accesses[direction],
                   (SampledAccess){own.base, keep_offsets(sample, own.pattern), own.pattern->mask,
                                   own.pattern->width, (uint16_t)own.warp.index});
    }
}

static UseTable *add_table(Footprint *footprint, unsigned worker)
{
    Arena arena = {0};
    UseTable *table = ARENA_NEW(&arena, UseTable);
    table->arena = arena;
    unsigned count = footprint->table_count;
    while (count <= worker &&
           !atomic_compare_exchange_weak(&footprint->table_count, &count, worker + 1))
        continue;
    return footprint->tables[worker] = table;
}

static void note_extent(void *context, unsigned worker, const ExecExtent *extent)
{
    Footprint *footprint = context;
    UseTable *table = footprint->tables[worker];
    BufferUse *use = use_of(table ? table : add_table(footprint, worker), extent->buffer);
    if (!use)
        return;
    Range range = {extent->start, extent->end};
    widen(use, direction_of(extent->kind), range, extent->bytes);
    if (extent->kind == ACCESS_ATOMIC) {
        widen(use, DIRECTION_READ, range, extent->bytes);
        use->atomic = true;
    }
}

static ExecWatch begin_block(void *context, const ExecBlock *block)
{
    Footprint *footprint = context;
    for (unsigned i = 0; footprint->sampling && i < SAMPLED_BLOCKS; i++)
        if (footprint->samples[i].block == block->index)
            return (ExecWatch){.state = &footprint->samples[i], .team_access = watch_threads};
    return (ExecWatch){0};
}

ExecObserver footprint_begin(Footprint *footprint, uint64_t blocks, bool sample_threads)
{
    footprint->sampling = sample_threads;
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++) {
        BlockSample *sample = &footprint->samples[i];
        sample->block = (blocks - 1) * i / (SAMPLED_BLOCKS - 1);
        sample->offsets.count = 0;
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            sample->accesses[direction].count = sample->touch_counts[direction] = 0;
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
    for (unsigned worker = 0; worker < footprint->table_count; worker++) {
        UseTable *table = footprint->tables[worker];
        if (!table)
            continue;
        for (unsigned i = 0; i < table->count; i++) {
            merge_use(footprint, &table->slots[table->filled[i]]);
            table->slots[table->filled[i]].buffer = NULL;
        }
        overflowed |= table->overflowed;
        table->count = 0;
        table->overflowed = false;
    }
    ARRAY_EACH (use, &footprint->uses)
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            if (!use->bytes[direction])
                use->ranges[direction] = (Range){0};
    return overflowed || footprint->uses.count > MOST_BUFFERS ? NULL : &footprint->uses;
}

struct KeptFootprint {
    BufferUses uses;
    BlockSample *samples; // null if threads were not sampled
};

KeptFootprint *footprint_keep(const Footprint *footprint, Keeping *room)
{
    KeptFootprint kept = {
        .samples = KEEP(room, footprint->samples, footprint->sampling ? SAMPLED_BLOCKS : 0)};
    KEEP_ARRAY(room, &kept.uses, &footprint->uses);
    for (unsigned i = 0; kept.samples && i < SAMPLED_BLOCKS; i++) {
        const BlockSample *sample = &footprint->samples[i];
        KEEP_ARRAY(room, &kept.samples[i].offsets, &sample->offsets);
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            KEEP_ARRAY(room, &kept.samples[i].accesses[direction], &sample->accesses[direction]);
    }
    return KEEP(room, &kept, 1);
}

bool footprint_has_threads(const KeptFootprint *kept)
{
    return kept->samples;
}

const BufferUses *footprint_repeat(Footprint *footprint, const KeptFootprint *kept,
                                   bool sample_threads)
{
    for (unsigned i = 0; sample_threads && i < SAMPLED_BLOCKS; i++) {
        BlockSample *sample = &footprint->samples[i];
        RESTORE_ARRAY(&sample->arena, &sample->offsets, &kept->samples[i].offsets);
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++) {
            RESTORE_ARRAY(&sample->arena, &sample->accesses[direction],
                          &kept->samples[i].accesses[direction]);
            sample->touch_counts[direction] = kept->samples[i].touch_counts[direction];
        }
    }
    RESTORE_ARRAY(&footprint->arena, &footprint->uses, &kept->uses);
    return &footprint->uses;
}

const BufferUses *footprint_assume(Footprint *footprint, const BufferUses *uses)
{
    RESTORE_ARRAY(&footprint->arena, &footprint->uses, uses);
    return &footprint->uses;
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

static ThreadTouches touches_of(Arena *arena, const BlockSample *sample, Direction direction)
{
    ThreadTouches touches = {0};
    ARRAY_RESERVE(arena, &touches, sample->touch_counts[direction]);
    ARRAY_EACH (access, &sample->accesses[direction])
        EACH_ACTIVE_LANE (lane, access->mask)
            touches.items[touches.count++] =
                (ThreadTouch){access->base + sample->offsets.items[access->offsets + lane],
                              access->warp * WARP_SIZE + lane, access->width};
    return touches;
}

bool footprint_writes_twice(const Footprint *footprint, Range range)
{
    Arena arena = {0};
    ThreadTouches all = {0};
    for (unsigned i = 0; i < SAMPLED_BLOCKS; i++) {
        ThreadTouches writes = touches_of(&arena, &footprint->samples[i], DIRECTION_WRITE);
        ARRAY_EACH (write, &writes)
            if (write->address >= range.start && write->address < range.end)
                ARRAY_PUSH(&arena, &all, (ThreadTouch){write->address, 0, write->width});
    }
    ARRAY_SORT(&all, order_touches);
    bool twice = false;
    for (size_t i = 1; i < all.count; i++)
        twice |= !compare_touches(&all.items[i - 1], &all.items[i]);
    arena_free(&arena);
    return twice;
}

bool footprint_reads_in_step(const Footprint *footprint, Range input, Range output)
{
    Arena arena = {0};
    double scale = (double)range_size(output) / (double)range_size(input);
    bool seen = false, holds = true;
    for (unsigned i = 0; i < SAMPLED_BLOCKS && holds; i++) {
        ThreadTouches reads = touches_of(&arena, &footprint->samples[i], DIRECTION_READ);
        ThreadTouches writes = touches_of(&arena, &footprint->samples[i], DIRECTION_WRITE);
        ARRAY_SORT(&writes, order_touches);
        ARRAY_EACH (read, &reads) {
            if (!holds || read->address < input.start || read->address >= input.end)
                continue;
            double middle = (double)(read->address - input.start) + read->width / 2.0;
            ThreadTouch place = {output.start + (uint64_t)(middle * scale), read->thread, 1};
            seen = holds = is_covered(&place, &writes);
        }
    }
    arena_free(&arena);
    return seen && holds;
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
