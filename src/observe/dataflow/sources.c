// Numbers values, as a compiler does. What a call writes is named by a hash of its action and of
// the names of what it reads, so a name that comes again is the same work on the same data. Each
// buffer remembers its latest writes, and a write replaces those within its range, gaps or not.
#include "observe/dataflow/sources.h"

#include "support/bits.h"

enum {
    REMEMBERED_WRITES = 64, // in each buffer
    NAME_SETS = 1024,
    NAMES_IN_A_SET = 8,
    SAMPLES = 16,
    SAMPLE_BYTES = 64,
};

typedef struct DataSource {
    Range range;
    uint64_t name;
    uint32_t event;
    uint32_t home;   // the stream whose data it is or was made from; 0 if there is none
    uint32_t reader; // the last stream that read it, if the default stream wrote it
    bool has_several_readers;
} DataSource;

typedef ARRAY(DataSource) DataSources;

// Names depend on addresses, so a few that fall in one set must not push each other out.
typedef struct NameSet {
    uint64_t latest[NAMES_IN_A_SET];
} NameSet;

struct Sources {
    Arena *arena;
    EventLog *log;
    Map buffers;          // DataSources, by the address of the Buffer
    uint64_t epoch;       // counts the launches that may have changed anything
    uint32_t last_stream; // other than the default one, that was given work
    NameSet names[NAME_SETS], actions[NAME_SETS];
};

Sources *sources_new(Arena *arena, EventLog *log)
{
    Sources *sources = ARENA_NEW(arena, Sources);
    sources->arena = arena;
    sources->log = log;
    return sources;
}

static DataSources *writes_of(Sources *sources, const Buffer *buffer)
{
    uintptr_t key = (uintptr_t)buffer;
    void **slot = map_slot(sources->arena, &sources->buffers, &key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(sources->arena, DataSources);
}

static void add_write(Sources *sources, const Buffer *buffer, DataSource write)
{
    DataSources *writes = writes_of(sources, buffer);
    size_t kept = 0;
    for (size_t i = writes->count == REMEMBERED_WRITES; i < writes->count; i++)
        if (!range_holds(write.range, writes->items[i].range))
            writes->items[kept++] = writes->items[i];
    writes->count = kept;
    ARRAY_PUSH(sources->arena, writes, write);
}

// A stream reads something. If the default stream wrote that, it did so for this stream.
static void feed(Sources *sources, DataSource *source, uint32_t stream)
{
    Event *writer = &sources->log->events.items[source->event];
    if (writer->call.stream || source->reader == stream)
        return;
    bool is_shared = source->reader || (source->home && source->home != stream);
    writer->verdicts[is_shared ? VERDICT_JOINS : VERDICT_FEEDS]++;
    source->has_several_readers |= source->reader != 0;
    source->reader = stream;
}

// What a call finds in the memory that it touches.
typedef struct CallInputs {
    uint64_t names; // of all that it reads, summed
    uint32_t home;
    bool has_several_homes;
    bool crosses_streams;
    bool meets_own_line; // it touches what a call from the same line wrote
} CallInputs;

static void add_home(CallInputs *inputs, uint32_t home)
{
    if (!home)
        return;
    inputs->has_several_homes |= inputs->home && inputs->home != home;
    inputs->home = home;
}

static void add_inputs(Sources *sources, const BufferUse *use, const Call *call, CallInputs *inputs)
{
    const DataSources *writes = writes_of(sources, use->buffer);
    ARRAY_EACH (source, writes) {
        if (!range_size(range_overlap(source->range, use_span(use))))
            continue;
        const Call *writer = &sources->log->events.items[source->event].call;
        inputs->meets_own_line |= writer->site == call->site;
        inputs->crosses_streams |= call->stream && writer->stream && writer->stream != call->stream;
        add_home(inputs, source->home);
        // To replace it, a call must wait for the streams that read it.
        if (range_holds(use->ranges[DIRECTION_WRITE], source->range)) {
            add_home(inputs, source->reader);
            inputs->has_several_homes |= source->has_several_readers;
        }
        if (!range_size(range_overlap(source->range, use->ranges[DIRECTION_READ])))
            continue;
        inputs->names += source->name;
        if (call->stream)
            feed(sources, source, call->stream);
    }
}

static bool comes_again(NameSet *sets, uint64_t name)
{
    uint64_t *latest = sets[name % NAME_SETS].latest;
    for (size_t i = 0; i < NAMES_IN_A_SET; i++)
        if (latest[i] == name)
            return true;
    memmove(latest + 1, latest, (NAMES_IN_A_SET - 1) * sizeof *latest);
    *latest = name;
    return false;
}

// Whether it reads, in a buffer that it writes, a part that a later launch of its line may write.
static bool reads_beyond_its_part(const BufferUses *uses)
{
    ARRAY_EACH (use, uses) {
        Range read = use->ranges[DIRECTION_READ], written = use->ranges[DIRECTION_WRITE];
        if (range_size(read) && range_size(written) && !range_holds(written, read))
            return true;
    }
    return false;
}

void sources_note(Sources *sources, uint32_t event, uint64_t action, const BufferUses *uses)
{
    uint64_t *verdicts = sources->log->events.items[event].verdicts;
    const Call *call = &sources->log->events.items[event].call;
    uint32_t stream = call->stream;
    sources->last_stream = stream ? stream : sources->last_stream;
    if (!uses) {
        sources->epoch++;
        verdicts[VERDICT_JOINS]++;
        return;
    }
    CallInputs inputs = {sources->epoch};
    ARRAY_EACH (use, uses) {
        add_inputs(sources, use, call, &inputs);
        inputs.names += bits_hash(&use->ranges[DIRECTION_WRITE], sizeof(Range), 0);
    }
    uint64_t name = bits_hash(&inputs.names, sizeof inputs.names, action);
    verdicts[VERDICT_RERUN] += comes_again(sources->names, name);
    if (call->kind == EVENT_LAUNCH) {
        verdicts[VERDICT_NEW_ARGUMENTS] += !comes_again(sources->actions, action);
        verdicts[VERDICT_INDEPENDENT] += !inputs.meets_own_line && !reads_beyond_its_part(uses);
    }
    verdicts[VERDICT_CROSSES] += inputs.crosses_streams;
    if (!stream && inputs.has_several_homes)
        verdicts[VERDICT_JOINS]++;
    else if (!stream && inputs.home)
        verdicts[inputs.home == sources->last_stream ? VERDICT_FOLLOWS : VERDICT_FEEDS]++;

    uint32_t home = stream || inputs.has_several_homes ? stream : inputs.home;
    ARRAY_EACH (use, uses)
        if (range_size(use->ranges[DIRECTION_WRITE]))
            add_write(sources, use->buffer,
                      (DataSource){use->ranges[DIRECTION_WRITE], name, event, home});
}

bool sources_has_launch_result(Sources *sources, const Buffer *buffer, Range range)
{
    const DataSources *writes = writes_of(sources, buffer);
    for (size_t i = writes->count; i--;)
        if (range_size(range_overlap(writes->items[i].range, range)))
            return sources->log->events.items[writes->items[i].event].call.kind == EVENT_LAUNCH;
    return false;
}

void sources_release(Sources *sources, const Buffer *buffer)
{
    writes_of(sources, buffer)->count = 0;
}

uint64_t sources_sample(const char *bytes, uint64_t size)
{
    if (size <= (uint64_t)SAMPLES * SAMPLE_BYTES)
        return bits_hash(bytes, size, 0);
    uint64_t hash = 0;
    for (uint64_t i = 0; i < SAMPLES; i++)
        hash = bits_hash(bytes + (size - SAMPLE_BYTES) * i / (SAMPLES - 1), SAMPLE_BYTES, hash);
    return hash;
}
