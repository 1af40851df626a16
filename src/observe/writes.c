// During a launch each written buffer has a shadow, a kind for each of its bytes, whose untouched
// pages cost nothing. At the end the written pages are hashed whole, and kept while a budget lasts.
#include "observe/writes.h"

#include "observe/writes_file.h"
#include "support/array.h"
#include "support/bits.h"
#include "support/map.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

// Pages kept for a process: all up to the first limit, then a few an entry up to the second.
enum { WHOLE_PAGES = 768 << 10, SAMPLED_PAGES = 1024 << 10, PAGES_A_SAMPLE = 16 };

// Sentinels such as FLT_MAX would swamp a mean.
#define LARGEST_ORDINARY 1e30

typedef struct Shadow {
    const Buffer *buffer;
    uint8_t *kinds, *dirty; // for each byte, and for each page
    size_t pages;
    struct Shadow *next;
} Shadow;

struct Writes {
    Arena arena, launch_arena;
    Memory *memory;
    FILE *file;
    const PtxListing *listing;
    pthread_mutex_t lock;
    Shadow *_Atomic shadows;
    atomic_bool out_of_memory;
    Map numbers; // from a buffer's id to its number in the record
    uint64_t launches, kept_pages;
};

Writes *writes_create(const char *folder, Memory *memory, Error *error)
{
    Arena arena = {0};
    Writes *writes = ARENA_NEW(&arena, Writes);
    *writes = (Writes){.arena = arena, .memory = memory, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (unsigned process = 0; !writes->file; process++) {
        writes->file = fopen(arena_format(&writes->arena, WRITES_FILE, folder, process), "wxe");
        if (!writes->file && errno != EEXIST) {
            error_set(error, "cannot record results in %s: %s", folder, strerror(errno));
            writes_destroy(writes);
            return NULL;
        }
    }
    return writes;
}

void writes_destroy(Writes *writes)
{
    if (!writes)
        return;
    if (writes->file)
        fclose(writes->file);
    Arena arena = writes->arena;
    arena_free(&arena);
}

static size_t shadow_size(const Shadow *shadow)
{
    return shadow->pages * (WRITES_PAGE + 1);
}

static Shadow *find_shadow(Writes *writes, const Buffer *buffer)
{
    Shadow *shadow = writes->shadows;
    while (shadow && shadow->buffer != buffer)
        shadow = shadow->next;
    return shadow;
}

static Shadow *add_shadow(Writes *writes, const Buffer *buffer)
{
    pthread_mutex_lock(&writes->lock);
    Shadow *shadow = find_shadow(writes, buffer);
    if (!shadow) {
        shadow = ARENA_NEW(&writes->launch_arena, Shadow);
        *shadow = (Shadow){buffer, .pages = buffer->size / WRITES_PAGE + 1, writes->shadows};
        shadow->kinds = mmap(NULL, shadow_size(shadow), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (shadow->kinds == MAP_FAILED) {
            writes->out_of_memory = true;
            shadow = NULL;
        } else {
            shadow->dirty = shadow->kinds + shadow->pages * WRITES_PAGE;
            writes->shadows = shadow;
        }
    }
    pthread_mutex_unlock(&writes->lock);
    return shadow;
}

static WriteKind kind_of(PtxType type)
{
    switch (type) {
    case PTX_F32: return WRITE_FLOAT;
    case PTX_F64: return WRITE_DOUBLE;
    case PTX_B32: return WRITE_BITS_32;
    case PTX_B64: return WRITE_BITS_64;
    case PTX_U64:
    case PTX_S64: return WRITE_INTEGER_64;
    default: return WRITE_INTEGER;
    }
}

static void mark(Shadow *shadow, uint64_t offset, uint64_t size, WriteKind kind)
{
    memset(shadow->kinds + offset, (int)kind, size);
    shadow->dirty[offset / WRITES_PAGE] = shadow->dirty[(offset + size - 1) / WRITES_PAGE] = 1;
}

static void observe(void *state, const ExecAccess *access)
{
    Writes *writes = state;
    if (!access->buffer || !access_modifies(access->kind))
        return;
    Shadow *shadow = find_shadow(writes, access->buffer);
    if (!shadow && !(shadow = add_shadow(writes, access->buffer)))
        return;
    WriteKind kind = kind_of(writes->listing->instructions.items[access->instruction]->types[0]);
    const LanePattern *pattern = access->pattern;
    uint64_t base = access->base - access->buffer->address;
    uint64_t start = pattern->offsets[pattern->anchor], end = start;
    EACH_ACTIVE_LANE (lane, pattern->mask) { // neighbouring lanes are marked at once
        if (pattern->offsets[lane] != end) {
            if (end > start)
                mark(shadow, base + start, end - start, kind);
            start = pattern->offsets[lane];
        }
        end = pattern->offsets[lane] + (uint64_t)pattern->width;
    }
    mark(shadow, base + start, end - start, kind);
}

static ExecWatch begin_block(void *context, unsigned worker, uint64_t block)
{
    (void)worker, (void)block;
    return (ExecWatch){observe, context};
}

ExecObserver writes_begin_launch(Writes *writes, const PtxListing *listing)
{
    writes->listing = listing;
    writes->launches++;
    return (ExecObserver){writes, begin_block};
}

// Untyped bits pass for a number if they are zero or of a size that data has. Small integers and
// pointers read as numbers far smaller than that, and negative integers as NaN.
unsigned writes_number(const WritesPage *page, unsigned offset, double *number)
{
    WriteKind kind = page->kinds[offset];
    if ((kind == WRITE_FLOAT || kind == WRITE_BITS_32) && offset % sizeof(float) == 0) {
        float narrow;
        memcpy(&narrow, page->bytes + offset, sizeof narrow);
        *number = narrow;
    } else if ((kind == WRITE_DOUBLE || kind == WRITE_BITS_64) && offset % sizeof(double) == 0) {
        memcpy(number, page->bytes + offset, sizeof *number);
    } else {
        return 0;
    }
    double size = fabs(*number);
    if (kind >= WRITE_BITS_32 && size != 0 &&
        !(size > 1 / LARGEST_ORDINARY && size < LARGEST_ORDINARY))
        return 0;
    return kind == WRITE_FLOAT || kind == WRITE_BITS_32 ? sizeof(float) : sizeof(double);
}

// Addresses differ from run to run, so a pointer stands as its buffer's size and its offset.
static void replace_pointers(Memory *memory, WritesPage *page)
{
    for (unsigned offset = 0; offset < WRITES_PAGE; offset += sizeof(uint64_t)) {
        if (page->kinds[offset] != WRITE_INTEGER_64 && page->kinds[offset] != WRITE_BITS_64)
            continue;
        uint64_t value;
        memcpy(&value, page->bytes + offset, sizeof value);
        const Buffer *target = value >> 32 && !(value >> 48) ? memory_find(memory, value) : NULL;
        if (target) {
            value = (value - target->address + (target->size << 20)) & UINT64_MAX >> 16;
            memcpy(page->bytes + offset, &value, sizeof value);
        }
    }
}

static void read_page(Memory *memory, const Shadow *shadow, size_t number, WritesPage *page)
{
    size_t start = number * WRITES_PAGE, size = MIN(shadow->buffer->size - start, WRITES_PAGE);
    memcpy(page->kinds, shadow->kinds + start, WRITES_PAGE);
    memcpy(page->bytes, shadow->buffer->bytes + start, size);
    for (size_t i = 0; i < WRITES_PAGE; i++)
        page->bytes[i] &= page->kinds[i] ? UINT8_MAX : 0;
    replace_pointers(memory, page);
}

static void summarise(Memory *memory, const Shadow *shadow, WritesEntry *entry)
{
    double sum = 0, numbers = 0, number;
    WritesPage page = {0};
    for (size_t at = 0; at < shadow->pages; at++) {
        if (!shadow->dirty[at])
            continue;
        read_page(memory, shadow, at, &page);
        for (unsigned offset = 0; offset < WRITES_PAGE; offset += sizeof(float))
            if (writes_number(&page, offset, &number) && fabs(number) < LARGEST_ORDINARY) {
                sum += fabs(number);
                numbers++;
            }
        unsigned written = 0;
        for (size_t i = 0; i < WRITES_PAGE; i++)
            written += page.kinds[i] = page.kinds[i] != WRITE_NONE;
        entry->pages++;
        entry->bytes += written;
        entry->place_hash = bits_hash(page.kinds, WRITES_PAGE, entry->place_hash + at);
        entry->value_hash = bits_hash(page.bytes, WRITES_PAGE, entry->value_hash);
    }
    entry->mean_size = numbers ? sum / numbers : 0;
}

static void save_pages(Writes *writes, const Shadow *shadow, uint64_t step)
{
    WritesPage page = {0};
    for (size_t at = 0, seen = 0; at < shadow->pages; at++) {
        if (!shadow->dirty[at] || seen++ % step)
            continue;
        read_page(writes->memory, shadow, at, &page);
        bool alike = !memcmp(page.kinds, page.kinds + 1, WRITES_PAGE - 1);
        fputc(alike ? page.kinds[0] : WRITE_MIXED, writes->file);
        if (!alike)
            fwrite(page.kinds, WRITES_PAGE, 1, writes->file);
        fwrite(page.bytes, WRITES_PAGE, 1, writes->file);
    }
}

static void save(Writes *writes, const Shadow *shadow, const char *kernel_name)
{
    const uint32_t *id = &shadow->buffer->id;
    void **number = map_slot(&writes->arena, &writes->numbers, id, sizeof *id);
    if (!*number)
        *number = (void *)(uintptr_t)writes->numbers.count;
    WritesEntry entry = {.launch = writes->launches, .buffer = (uintptr_t)*number};
    snprintf(entry.kernel, sizeof entry.kernel, "%s", kernel_name);
    summarise(writes->memory, shadow, &entry);

    uint64_t step = writes->kept_pages + entry.pages <= WHOLE_PAGES
                        ? 1
                        : divide_up(entry.pages, PAGES_A_SAMPLE);
    if (writes->kept_pages < SAMPLED_PAGES)
        entry.kept_pages = divide_up(entry.pages, step);
    writes->kept_pages += entry.kept_pages;
    fwrite(&entry, sizeof entry, 1, writes->file);
    if (entry.kept_pages)
        save_pages(writes, shadow, step);
}

static int by_allocation(const void *a, const void *b)
{
    uint32_t first = ((const Shadow *)a)->buffer->id, second = ((const Shadow *)b)->buffer->id;
    return (first > second) - (first < second);
}

bool writes_end_launch(Writes *writes, const char *kernel_name, Error *error)
{
    ARRAY(Shadow) shadows = {0};
    for (const Shadow *shadow = writes->shadows; shadow; shadow = shadow->next)
        ARRAY_PUSH(&writes->launch_arena, &shadows, *shadow);
    ARRAY_SORT(&shadows, by_allocation);
    ARRAY_EACH (shadow, &shadows) {
        save(writes, shadow, kernel_name);
        munmap(shadow->kinds, shadow_size(shadow));
    }
    writes->shadows = NULL;
    arena_free(&writes->launch_arena);
    if (writes->out_of_memory)
        return error_set(error, "no memory is left to record what `%s` writes", kernel_name);
    return (fflush(writes->file) == 0 && !ferror(writes->file)) ||
           error_set(error, "cannot record what `%s` writes: %s", kernel_name, strerror(errno));
}
