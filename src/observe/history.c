// Each buffer remembers its latest writes and the latest looks at it. Both lists are short: a write
// that drops out is merged with the older ones, which can only make an area seem changed.
#include "observe/history.h"

#include "support/bits.h"
#include "support/map.h"

enum {
    REMEMBERED = 8,
    SKETCH_PROBES = 64,
    PROBE_BYTES = 32,
    SKETCH_BYTES = SKETCH_PROBES * PROBE_BYTES,
    SKETCH_EFFORT = 4 * SKETCH_BYTES, // since each probe misses the CPU's caches
};

typedef struct PastWrite {
    Range range;
    uint64_t moment;
} PastWrite;

typedef struct PastLook {
    Range range;
    Contents contents;
} PastLook;

struct BufferHistory {
    Histories *all;
    const Buffer *buffer; // null from its release until another at the same place has an area
    uint64_t released_at;
    PastWrite writes[REMEMBERED], older;
    PastLook looks[REMEMBERED];
};

struct Histories {
    Arena *arena;
    Map buffers; // BufferHistory, by the address of the Buffer; a later one there takes it over
    bool are_all_exposed;
    uint64_t now, unknown_writes_at, host_code_at, last_release;
    uint64_t effort;
};

Histories *histories_create(Arena *arena, bool are_all_exposed)
{
    Histories *histories = ARENA_NEW(arena, Histories);
    *histories = (Histories){arena, .are_all_exposed = are_all_exposed, .now = 1};
    histories->unknown_writes_at = histories->now;
    return histories;
}

static BufferHistory *followed(const Histories *histories, const Buffer *buffer)
{
    uintptr_t key = (uintptr_t)buffer;
    BufferHistory *history = map_find(&histories->buffers, &key, sizeof key);
    return history && history->buffer ? history : NULL;
}

static void merge_write(PastWrite *into, PastWrite write)
{
    *into = (PastWrite){range_join(into->range, write.range), MAX(into->moment, write.moment)};
}

void histories_note_write(Histories *histories, const Buffer *buffer, Range range)
{
    BufferHistory *history = followed(histories, buffer);
    if (!history || !range_size(range))
        return;
    PastWrite *oldest = history->writes;
    for (PastWrite *write = history->writes; write < history->writes + REMEMBERED; write++) {
        if (range_holds(range, write->range))
            *write = (PastWrite){0};
        if (write->moment < oldest->moment)
            oldest = write;
    }
    if (oldest->moment)
        merge_write(&history->older, *oldest);
    *oldest = (PastWrite){range, ++histories->now};
}

void histories_note_unknown_writes(Histories *histories)
{
    histories->unknown_writes_at = ++histories->now;
}

void histories_note_host_code(Histories *histories)
{
    histories->host_code_at = ++histories->now;
}

void histories_note_release(Histories *histories, const Buffer *buffer)
{
    BufferHistory *history = followed(histories, buffer);
    if (history)
        *history = (BufferHistory){histories, NULL, histories->last_release = ++histories->now};
}

uint64_t histories_now(const Histories *histories)
{
    return histories->now;
}

uint64_t histories_last_release(const Histories *histories)
{
    return histories->last_release;
}

uint64_t histories_effort(const Histories *histories)
{
    return histories->effort;
}

Area area_of(Histories *histories, const Buffer *buffer, Range range)
{
    uintptr_t key = (uintptr_t)buffer;
    void **slot = map_slot(histories->arena, &histories->buffers, &key, sizeof key);
    BufferHistory *history = *slot = *slot ? *slot : ARENA_NEW(histories->arena, BufferHistory);
    history->all = histories;
    history->buffer = buffer;
    return (Area){history, range};
}

bool area_was_released(Area area, uint64_t since)
{
    return area.history->released_at > since;
}

// A kernel's malloc and free change the heap by no access.
bool area_is_exposed(Area area)
{
    const Buffer *buffer = area.history->buffer;
    return area.history->all->are_all_exposed || buffer_host_can_see(buffer) ||
           buffer->kind == BUFFER_HEAP;
}

static bool changes(const PastWrite *write, Area area, uint64_t since)
{
    return write->moment > since && range_size(range_overlap(write->range, area.range));
}

bool area_is_unchanged(Area area, uint64_t since)
{
    const BufferHistory *history = area.history;
    if (since < history->all->unknown_writes_at ||
        (since < history->all->host_code_at && area_is_exposed(area)))
        return false;
    for (unsigned i = 0; i < REMEMBERED; i++)
        if (changes(&history->writes[i], area, since))
            return false;
    return !changes(&history->older, area, since);
}

char *area_bytes(Area area)
{
    const Buffer *buffer = area.history->buffer;
    return buffer->bytes + (area.range.start - buffer->address);
}

// As bits_hash, in several chains that the CPU can run side by side. Never zero.
static uint64_t digest_of(const char *bytes, size_t size)
{
    uint64_t chains[8], word;
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        chains[i] = bits_mix(size + i);
    for (; size >= sizeof chains; size -= sizeof chains, bytes += sizeof chains) {
        __builtin_prefetch(bytes + 16 * sizeof chains);
        _Pragma("GCC unroll 8") for (size_t i = 0; i < COUNT_OF(chains); i++)
        {
            memcpy(&word, bytes + i * sizeof word, sizeof word);
            chains[i] = bits_mix(chains[i] ^ word);
        }
    }
    uint64_t digest = bits_hash(bytes, size, bits_hash(chains, sizeof chains, 0));
    return digest ? digest : 1;
}

// One probe from each stretch, at no regular place, lest they all fall on the edge of a grid.
static uint64_t sketch_of(const char *bytes, size_t size)
{
    char probes[SKETCH_PROBES][PROBE_BYTES];
    size_t stretch = size / SKETCH_PROBES;
    for (size_t i = 0; i < SKETCH_PROBES; i++)
        memcpy(probes[i], bytes + i * stretch + bits_mix(i) % (stretch - PROBE_BYTES + 1),
               PROBE_BYTES);
    return digest_of((const char *)probes, sizeof probes);
}

// The latest look at the area, or else the one to give up for it.
static PastLook *find_look(Area area)
{
    PastLook *looks = area.history->looks, *oldest = looks;
    for (PastLook *look = looks; look < looks + REMEMBERED; look++) {
        if (range_equal(look->range, area.range))
            return look;
        if (look->contents.moment < oldest->contents.moment)
            oldest = look;
    }
    return oldest;
}

Contents area_look(Area area, Depth depth)
{
    Histories *all = area.history->all;
    PastLook *look = find_look(area);
    Contents contents = {0};
    if (range_equal(look->range, area.range) && area_is_unchanged(area, look->contents.moment))
        contents = look->contents;
    contents.moment = all->now;
    if (depth == DEPTH_MOMENT)
        return contents;
    uint64_t size = range_size(area.range);
    if (!contents.digest && (depth == DEPTH_DIGEST || size <= SKETCH_BYTES)) {
        contents.digest = digest_of(area_bytes(area), size);
        all->effort += size;
    }
    if (size <= SKETCH_BYTES) {
        contents.sketch = contents.digest;
    } else if (!contents.sketch) {
        contents.sketch = sketch_of(area_bytes(area), size);
        all->effort += SKETCH_EFFORT;
    }
    *look = (PastLook){area.range, contents};
    return contents;
}

void area_note_restored(Area area, Contents *contents)
{
    histories_note_write(area.history->all, area.history->buffer, area.range);
    contents->moment = area.history->all->now;
    *find_look(area) = (PastLook){area.range, *contents};
}
