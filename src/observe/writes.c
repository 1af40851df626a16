// The observer that records what each launch writes to global memory: which bytes, and their values
// when it ends. Two runs that agree on both did the same work. A variant that skips work over a
// buffer that was already right leaves the same memory, but not the same record.
//
// During a launch each written buffer has a shadow, which holds a WriteKind for each of its bytes
// and whose untouched pages cost nothing. At the end the written pages are hashed whole, and saved
// while a budget lasts. writes_file.h gives the format.
#include "observe/observer.h"
#include "observe/writes_file.h"
#include "support/array.h"
#include "support/bits.h"
#include "support/map.h"
#include "support/tolerance.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// A record keeps every page up to WHOLE_PAGES, and from then on PAGES_A_SAMPLE of each entry until
// it has SAMPLED_PAGES.
enum { WHOLE_PAGES = 768 << 10, SAMPLED_PAGES = 1024 << 10, PAGES_A_SAMPLE = 16 };

typedef struct Shadow {
    const Buffer *buffer;
    uint8_t *kinds, *dirty; // for each byte, and for each page
    size_t pages;
    struct Shadow *next;
} Shadow;

// An entry, and where its pages lie in the file.
typedef struct FiledEntry {
    WritesEntry entry;
    off_t start, end;
} FiledEntry;

// One session's file, and the launch that is being recorded.
typedef struct WritesRecord {
    Arena arena, launch_arena;
    SessionId session;
    Memory *memory;
    FILE *file;
    int open_error; // errno, if there is no file
    const PtxListing *listing;
    pthread_mutex_t lock; // for adding a shadow; finding one needs none
    Shadow *_Atomic shadows;
    atomic_bool out_of_memory;
    Map numbers; // from a buffer's id to its number in the record
    uint64_t launches, kept_pages;
    ARRAY(FiledEntry) filed; // of the latest launch that ran
} WritesRecord;

typedef struct WritesObserver {
    Arena arena;
    const SessionSettings *settings;
    ARRAY(WritesRecord *) records;
    uint64_t layouts; // allocations and releases, which change what a stored pointer stands for
} WritesObserver;

// A repeat of a launch gets copies of its entries.
typedef struct KeptWrites {
    ARRAY(FiledEntry) filed;
    uint64_t layouts;
} KeptWrites;

static void *create(const SessionSettings *settings)
{
    if (!settings->results_folder)
        return NULL;
    Arena arena = {0};
    WritesObserver *observer = ARENA_NEW(&arena, WritesObserver);
    *observer = (WritesObserver){arena, settings};
    return observer;
}

static void destroy(void *state)
{
    WritesObserver *observer = state;
    ARRAY_EACH (record, &observer->records) {
        if ((*record)->file)
            fclose((*record)->file);
        arena_free(&(*record)->arena);
    }
    arena_free(&observer->arena);
}

static WritesRecord *find_record(WritesObserver *observer, SessionId session)
{
    ARRAY_EACH (record, &observer->records)
        if (session_id_equal((*record)->session, session))
            return *record;
    WritesRecord *record = ARENA_NEW(&observer->arena, WritesRecord);
    *record = (WritesRecord){.session = session,
                             .memory = observer->settings->memory,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    return *ARRAY_PUSH(&observer->arena, &observer->records, record);
}

// Takes the lowest number that no other session or process has taken.
static void open_file(WritesRecord *record, const char *folder)
{
    unsigned number = 0;
    do
        record->file = fopen(arena_format(&record->arena, WRITES_FILE, folder, number++), "w+xe");
    while (!record->file && errno == EEXIST);
}

static size_t shadow_size(const Shadow *shadow)
{
    return shadow->pages * (WRITES_PAGE + 1);
}

static Shadow *find_shadow(WritesRecord *record, const Buffer *buffer)
{
    Shadow *shadow = record->shadows;
    while (shadow && shadow->buffer != buffer)
        shadow = shadow->next;
    return shadow;
}

static Shadow *add_shadow(WritesRecord *record, const Buffer *buffer)
{
    pthread_mutex_lock(&record->lock);
    Shadow *shadow = find_shadow(record, buffer);
    if (!shadow) {
        shadow = ARENA_NEW(&record->launch_arena, Shadow);
        *shadow = (Shadow){buffer, .pages = buffer->size / WRITES_PAGE + 1, record->shadows};
        shadow->kinds = mmap(NULL, shadow_size(shadow), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (shadow->kinds == MAP_FAILED) {
            record->out_of_memory = true;
            shadow = NULL;
        } else {
            shadow->dirty = shadow->kinds + shadow->pages * WRITES_PAGE;
            record->shadows = shadow;
        }
    }
    pthread_mutex_unlock(&record->lock);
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

static void mark_access(void *state, const ExecAccess *access)
{
    WritesRecord *record = state;
    if (!access->buffer || !access_modifies(access->kind))
        return;
    Shadow *shadow = find_shadow(record, access->buffer);
    if (!shadow && !(shadow = add_shadow(record, access->buffer)))
        return;
    WriteKind kind = kind_of(record->listing->instructions.items[access->instruction]->types[0]);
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

static ExecObserver begin_launch(void *state, ObservedLaunch *launch)
{
    WritesObserver *observer = state;
    WritesRecord *record = find_record(observer, launch->session);
    if (!record->file)
        open_file(record, observer->settings->results_folder);
    if (!record->file) {
        record->open_error = errno;
        return (ExecObserver){0};
    }
    record->listing = launch->listing;
    record->launches++;
    return (ExecObserver){.context = record, .access = mark_access};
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
    MeanSize mean = {0};
    double number;
    WritesPage page = {0};
    for (size_t at = 0; at < shadow->pages; at++) {
        if (!shadow->dirty[at])
            continue;
        read_page(memory, shadow, at, &page);
        for (unsigned offset = 0; offset < WRITES_PAGE; offset += sizeof(float))
            if (writes_number(&page, offset, &number))
                mean_size_add(&mean, number);
        unsigned written = 0;
        for (size_t i = 0; i < WRITES_PAGE; i++)
            written += page.kinds[i] = page.kinds[i] != WRITE_NONE;
        entry->pages++;
        entry->bytes += written;
        entry->place_hash = bits_hash(page.kinds, WRITES_PAGE, entry->place_hash + at);
        entry->value_hash = bits_hash(page.bytes, WRITES_PAGE, entry->value_hash);
    }
    entry->mean_size = mean_size_of(mean);
}

static void save_pages(WritesRecord *record, const Shadow *shadow, uint64_t step)
{
    WritesPage page = {0};
    for (size_t at = 0, seen = 0; at < shadow->pages; at++) {
        if (!shadow->dirty[at] || seen++ % step)
            continue;
        read_page(record->memory, shadow, at, &page);
        bool alike = !memcmp(page.kinds, page.kinds + 1, WRITES_PAGE - 1);
        fputc(alike ? page.kinds[0] : WRITE_MIXED, record->file);
        if (!alike)
            fwrite(page.kinds, WRITES_PAGE, 1, record->file);
        fwrite(page.bytes, WRITES_PAGE, 1, record->file);
    }
}

// One page in so many of an entry is kept, when the record has `kept` already.
static uint64_t page_step(uint64_t kept, const WritesEntry *entry)
{
    return kept + entry->pages <= WHOLE_PAGES ? 1 : divide_up(entry->pages, PAGES_A_SAMPLE);
}

static uint64_t pages_to_keep(uint64_t kept, const WritesEntry *entry)
{
    return kept < SAMPLED_PAGES ? divide_up(entry->pages, page_step(kept, entry)) : 0;
}

static void save(WritesRecord *record, const Shadow *shadow, const char *kernel_name)
{
    const uint32_t *id = &shadow->buffer->id;
    void **number = map_slot(&record->arena, &record->numbers, id, sizeof *id);
    if (!*number)
        *number = (void *)(uintptr_t)record->numbers.count;
    WritesEntry entry = {.launch = record->launches, .buffer = (uintptr_t)*number};
    snprintf(entry.kernel, sizeof entry.kernel, "%s", kernel_name);
    summarise(record->memory, shadow, &entry);

    uint64_t step = page_step(record->kept_pages, &entry);
    entry.kept_pages = pages_to_keep(record->kept_pages, &entry);
    record->kept_pages += entry.kept_pages;
    fwrite(&entry, sizeof entry, 1, record->file);
    off_t start = ftello(record->file);
    if (entry.kept_pages)
        save_pages(record, shadow, step);
    ARRAY_PUSH(&record->arena, &record->filed, (FiledEntry){entry, start, ftello(record->file)});
}

static bool flush(const WritesRecord *record, bool is_whole, const char *kernel_name, Error *error)
{
    return (is_whole && fflush(record->file) == 0 && !ferror(record->file)) ||
           error_set(error, "cannot record what `%s` writes: %s", kernel_name, strerror(errno));
}

static int by_allocation(const void *a, const void *b)
{
    uint32_t first = ((const Shadow *)a)->buffer->id, second = ((const Shadow *)b)->buffer->id;
    return (first > second) - (first < second);
}

static bool end_launch(void *state, ObservedLaunch *launch, Error *error)
{
    WritesObserver *observer = state;
    WritesRecord *record = find_record(observer, launch->session);
    if (!record->file)
        return error_set(error, "cannot record results in %s: %s",
                         observer->settings->results_folder, strerror(record->open_error));
    const char *kernel_name = launch->kernel;
    ARRAY(Shadow) shadows = {0};
    for (const Shadow *shadow = record->shadows; shadow; shadow = shadow->next)
        ARRAY_PUSH(&record->launch_arena, &shadows, *shadow);
    ARRAY_SORT(&shadows, by_allocation);
    record->filed.count = 0;
    ARRAY_EACH (shadow, &shadows) {
        save(record, shadow, kernel_name);
        munmap(shadow->kinds, shadow_size(shadow));
    }
    record->shadows = NULL;
    arena_free(&record->launch_arena);
    if (record->out_of_memory)
        return error_set(error, "no memory is left to record what `%s` writes", kernel_name);
    return flush(record, true, kernel_name, error);
}

static void note_layout(void *state, const Buffer *buffer)
{
    (void)buffer;
    ((WritesObserver *)state)->layouts++;
}

static void *keep_launch(void *state, const ObservedLaunch *launch, void *earlier, Keeping *room)
{
    (void)earlier;
    WritesObserver *observer = state;
    KeptWrites kept = {.layouts = observer->layouts};
    KEEP_ARRAY(room, &kept.filed, &find_record(observer, launch->session)->filed);
    return KEEP(room, &kept, 1);
}

static bool can_repeat(void *state, const ObservedLaunch *launch, const void *earlier)
{
    WritesObserver *observer = state;
    const KeptWrites *kept = earlier;
    uint64_t pages = find_record(observer, launch->session)->kept_pages;
    ARRAY_EACH (filed, &kept->filed) {
        uint64_t wanted = pages_to_keep(pages, &filed->entry);
        if (wanted && wanted != filed->entry.kept_pages)
            return false;
        pages += wanted;
    }
    return kept->layouts == observer->layouts;
}

static bool copy_pages(FILE *file, const FiledEntry *filed)
{
    char bytes[1 << 15];
    for (off_t at = filed->start; at < filed->end;) {
        ssize_t got = pread(fileno(file), bytes, MIN(sizeof bytes, (size_t)(filed->end - at)), at);
        if (got <= 0)
            return false;
        fwrite(bytes, (size_t)got, 1, file);
        at += got;
    }
    return true;
}

static bool repeat_launch(void *state, ObservedLaunch *launch, const void *earlier, Error *error)
{
    const KeptWrites *kept = earlier;
    WritesRecord *record = find_record(state, launch->session);
    record->launches++;
    bool is_whole = true;
    ARRAY_EACH (filed, &kept->filed) {
        WritesEntry entry = filed->entry;
        entry.launch = record->launches;
        entry.kept_pages = pages_to_keep(record->kept_pages, &entry);
        record->kept_pages += entry.kept_pages;
        fwrite(&entry, sizeof entry, 1, record->file);
        is_whole = is_whole && (!entry.kept_pages || copy_pages(record->file, filed));
    }
    return flush(record, is_whole, launch->kernel, error);
}

const Observer writes_observer = {
    .create = create,
    .destroy = destroy,
    .allocate = note_layout,
    .release = note_layout,
    .begin_launch = begin_launch,
    .end_launch = end_launch,
    .keep_launch = keep_launch,
    .can_repeat = can_repeat,
    .repeat_launch = repeat_launch,
};
