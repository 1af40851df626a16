// The heap of a kernel's malloc: a next-fit allocator of 16-byte cells. Its records are two bitmaps
// at the start of the heap, so they go when the heap does, and a kernel that overwrites them cannot
// make it stray outside.
#include "exec/semantics/heap.h"

#include "support/bits.h"

#include <pthread.h>

enum { CELL = 16 };

typedef struct HeapRecords {
    uint64_t *cursor;       // where the next search starts
    uint64_t *used, *first; // a bit a cell: it is in use; it starts an allocation
    uint64_t begin, end;    // the cells that may be given out
} HeapRecords;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static HeapRecords find_records(const Buffer *heap)
{
    uint64_t *words = (uint64_t *)heap->bytes, cells = heap->size / CELL;
    uint64_t length = divide_up(cells, 64);
    return (HeapRecords){words, words + 1, words + 1 + length, length + 1, cells};
}

static bool is_set(const uint64_t *bitmap, uint64_t cell)
{
    return bitmap[cell / 64] >> cell % 64 & 1;
}

static void flip(uint64_t *bitmap, uint64_t cell)
{
    bitmap[cell / 64] ^= UINT64_C(1) << cell % 64;
}

// The first of `count` free cells, at or after `start`; 0 if there are none.
static uint64_t find_room(const Buffer *heap, const HeapRecords *records, uint64_t start,
                          uint64_t count, uint64_t alignment)
{
    uint64_t run = 0;
    for (uint64_t cell = start; cell < records->end; cell++) {
        if (records->used[cell / 64] == UINT64_MAX)
            cell |= 63;
        bool can_start = ((heap->address + cell * CELL) & (alignment - 1)) == 0;
        run = !is_set(records->used, cell) && (run || can_start) ? run + 1 : 0;
        if (run == count)
            return cell + 1 - count;
    }
    return 0;
}

uint64_t heap_allocate(Buffer *heap, uint64_t size, uint64_t alignment)
{
    HeapRecords records = find_records(heap);
    if (size > heap->size || records.begin >= records.end)
        return 0;
    uint64_t count = MAX(divide_up(size, CELL), 1);
    pthread_mutex_lock(&lock);
    uint64_t cell =
        find_room(heap, &records, MAX(*records.cursor, records.begin), count, alignment);
    if (!cell)
        cell = find_room(heap, &records, records.begin, count, alignment);
    if (cell) {
        flip(records.first, cell);
        for (uint64_t i = 0; i < count; i++)
            flip(records.used, cell + i);
        *records.cursor = cell + count;
    }
    pthread_mutex_unlock(&lock);
    return cell ? heap->address + cell * CELL : 0;
}

bool heap_release(Buffer *heap, uint64_t address)
{
    HeapRecords records = find_records(heap);
    uint64_t cell = (address - heap->address) / CELL;
    if (address % CELL || cell < records.begin || cell >= records.end)
        return false;
    pthread_mutex_lock(&lock);
    bool is_allocated = is_set(records.first, cell);
    if (is_allocated) {
        flip(records.first, cell);
        for (; cell < records.end && is_set(records.used, cell) && !is_set(records.first, cell);
             cell++)
            flip(records.used, cell);
    }
    pthread_mutex_unlock(&lock);
    return is_allocated;
}
