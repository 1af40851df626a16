// Maps, finds and releases the buffers of device memory. Buffers are kept sorted by address. Each
// memory instruction remembers the one that it last hit, so look-ups are rare.
#include "exec/memory.h"

#include "support/array.h"
#include "support/bits.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 512,
    // Unowned bytes on each side of a buffer, so that a near miss is a fault and not a neighbour.
    SMALL_MARGIN = ALIGNMENT,
    MAPPED_MARGIN = 1 << 16,
    MAPPED_FROM = 1 << 13,
    DEFAULT_HEAP = 8 << 20,
};
// Huge pages make large buffers quicker, but would make a sparsely used vast one take RAM.
#define HUGE_PAGES_FROM (UINT64_C(4) << 20)
#define HUGE_PAGES_UP_TO (UINT64_C(1) << 30)
#define SPARSE_HUGE_PAGES_UP_TO (UINT64_C(16) << 20)

typedef struct BufferRecord {
    Buffer buffer; // first, so that a Buffer leads to its record
    Arena arena;   // holds this, and the bytes of a small buffer
} BufferRecord;

struct Memory {
    Arena arena;
    pthread_mutex_t lock;
    ARRAY(Buffer *) buffers;
    ARRAY(void *) handles;
    _Atomic uint64_t removed_handles;
    uint32_t next_id;
    uint64_t next_model_address;
    Buffer *heap;
    uint64_t heap_size;
    bool is_sparse;
};

Memory *memory_create(void)
{
    Arena arena = {0};
    Memory *memory = ARENA_NEW(&arena, Memory);
    *memory = (Memory){arena, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .heap_size = DEFAULT_HEAP};
    return memory;
}

static void free_buffer(Buffer *buffer)
{
    if (buffer->owns_bytes && buffer->size >= MAPPED_FROM)
        munmap(buffer->bytes - MAPPED_MARGIN, buffer->size + 2 * MAPPED_MARGIN);
    arena_free(&((BufferRecord *)buffer)->arena);
}

void memory_destroy(Memory *memory)
{
    ARRAY_EACH (buffer, &memory->buffers)
        free_buffer(*buffer);
    arena_free(&memory->arena);
}

// How many buffers start at or before the address.
static size_t rank(const Memory *memory, uint64_t address)
{
    return ARRAY_COUNT_LEADING(buffer, &memory->buffers, (*buffer)->address <= address);
}

// The buffers on either side of an address, either of which may be null.
typedef struct BuffersAround {
    Buffer *below, *above;
} BuffersAround;

static BuffersAround neighbours(Memory *memory, uint64_t address)
{
    pthread_mutex_lock(&memory->lock);
    size_t place = rank(memory, address);
    BuffersAround found = {place ? memory->buffers.items[place - 1] : NULL,
                           place < memory->buffers.count ? memory->buffers.items[place] : NULL};
    pthread_mutex_unlock(&memory->lock);
    return found;
}

static Buffer *add(Memory *memory, Arena *arena, Buffer described)
{
    BufferRecord *record = ARENA_NEW(arena, BufferRecord);
    *record = (BufferRecord){described, *arena};
    Buffer *buffer = &record->buffer;
    pthread_mutex_lock(&memory->lock);
    buffer->id = memory->next_id++;
    buffer->model_address = memory->next_model_address + buffer->address % ALIGNMENT;
    memory->next_model_address = round_up(buffer->model_address + buffer->size + 1, ALIGNMENT);
    size_t place = rank(memory, buffer->address);
    ARRAY_PUSH(&memory->arena, &memory->buffers, NULL);
    Buffer **items = memory->buffers.items;
    memmove(items + place + 1, items + place, (memory->buffers.count - 1 - place) * sizeof *items);
    items[place] = buffer;
    pthread_mutex_unlock(&memory->lock);
    return buffer;
}

void memory_expect_sparse_use(Memory *memory)
{
    memory->is_sparse = true;
}

static char *map_pages(const Memory *memory, uint64_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    char *pages = mmap(NULL, size + 2 * MAPPED_MARGIN, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGES_FROM)
        madvise(pages + MAPPED_MARGIN, size,
                size <= (memory->is_sparse ? SPARSE_HUGE_PAGES_UP_TO : HUGE_PAGES_UP_TO)
                    ? MADV_HUGEPAGE
                    : MADV_NOHUGEPAGE);
    return pages + MAPPED_MARGIN;
}

Buffer *memory_allocate_at(Memory *memory, uint64_t address, uint64_t size, BufferKind kind)
{
    Arena arena = {0};
    char *bytes = size >= MAPPED_FROM ? map_pages(memory, size)
                                      : arena_allocate(&arena, size + SMALL_MARGIN, 1, ALIGNMENT);
    if (!bytes)
        return NULL;
    assert(address % ALIGNMENT == 0);
    return add(memory, &arena,
               (Buffer){address ? address : (uintptr_t)bytes, size, bytes, .kind = kind,
                        .owns_bytes = true});
}

Buffer *memory_allocate(Memory *memory, uint64_t size, BufferKind kind)
{
    return memory_allocate_at(memory, 0, size, kind);
}

Buffer *memory_place(Memory *memory, uint64_t address, void *bytes, uint64_t size, BufferKind kind)
{
    Arena arena = {0};
    pthread_mutex_lock(&memory->lock);
    BuffersAround near = neighbours(memory, address);
    bool overlaps = address + size < address ||
                    (near.below && address - near.below->address < MAX(near.below->size, 1)) ||
                    (near.above && near.above->address - address < size);
    Buffer *buffer =
        overlaps ? NULL : add(memory, &arena, (Buffer){address, size, bytes, .kind = kind});
    pthread_mutex_unlock(&memory->lock);
    return buffer;
}

void memory_release(Memory *memory, Buffer *buffer)
{
    pthread_mutex_lock(&memory->lock);
    size_t after = rank(memory, buffer->address);
    Buffer **items = memory->buffers.items;
    memmove(items + after - 1, items + after, (memory->buffers.count-- - after) * sizeof *items);
    if (buffer == memory->heap)
        memory->heap = NULL;
    pthread_mutex_unlock(&memory->lock);
    free_buffer(buffer);
}

Buffer *memory_find(Memory *memory, uint64_t address)
{
    Buffer *below = neighbours(memory, address).below;
    return below && address - below->address < below->size ? below : NULL;
}

Buffer *memory_nearest(Memory *memory, uint64_t address)
{
    BuffersAround near = neighbours(memory, address);
    if (!near.below || !near.above)
        return near.below ? near.below : near.above;
    uint64_t end = near.below->address + near.below->size;
    return address < end || address - end < near.above->address - address ? near.below : near.above;
}

Buffer *memory_next(Memory *memory, uint64_t address)
{
    BuffersAround near = neighbours(memory, address);
    return near.below && near.below->address == address ? near.below : near.above;
}

uint64_t memory_add_handle(Memory *memory, void *object)
{
    pthread_mutex_lock(&memory->lock);
    ARRAY_PUSH(&memory->arena, &memory->handles, object);
    uint64_t handle = memory->handles.count;
    pthread_mutex_unlock(&memory->lock);
    return handle;
}

void *memory_handle(Memory *memory, uint64_t handle)
{
    pthread_mutex_lock(&memory->lock);
    void *object = handle - 1 < memory->handles.count ? memory->handles.items[handle - 1] : NULL;
    pthread_mutex_unlock(&memory->lock);
    return object;
}

void memory_remove_handle(Memory *memory, uint64_t handle)
{
    pthread_mutex_lock(&memory->lock);
    if (handle - 1 < memory->handles.count)
        memory->handles.items[handle - 1] = NULL;
    memory->removed_handles++;
    pthread_mutex_unlock(&memory->lock);
}

uint64_t memory_removed_handles(Memory *memory)
{
    return memory->removed_handles;
}

Buffer *memory_heap(Memory *memory)
{
    pthread_mutex_lock(&memory->lock);
    if (!memory->heap && (memory->heap = memory_allocate(memory, memory->heap_size, BUFFER_HEAP)))
        memory->heap->name = "the device heap";
    Buffer *heap = memory->heap;
    pthread_mutex_unlock(&memory->lock);
    return heap;
}

bool memory_set_heap_size(Memory *memory, uint64_t size)
{
    pthread_mutex_lock(&memory->lock);
    bool unused = !memory->heap;
    if (unused)
        memory->heap_size = size;
    pthread_mutex_unlock(&memory->lock);
    return unused;
}
