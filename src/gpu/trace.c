// Reads the file that the tracer left (trace_load). It sorts the device's work by the call that
// asked for it, and then walks the calls in order, filling the event log and the totals of each
// launch shape.
#include "gpu/trace.h"

#include "device/occupancy.h"
#include "model/timeline.h"

#include <math.h>
#include <string.h>

#define TRACE_LIMIT ((size_t)16 << 30)

typedef ARRAY(TraceRecord) TraceRecords;

typedef struct TraceReader {
    Arena *arena, scratch;
    const char *store;
    const Device *device;
    Trace *trace;
    ARRAY(uint32_t) sites; // the log's number for each of the trace's
    Strings names;
    TraceRecords calls, work;
    TraceRecords migrations; // of managed memory, in order of time; they belong to no call
    Map shapes, host_buffers;
    Map allocations; // the Call that made each, by its address
} TraceReader;

static double duration_us(const TraceRecord *record)
{
    return (double)(record->end_ns - record->start_ns) / 1000;
}

static bool read_capture(TraceReader *reader, const char *text, size_t size, Error *error)
{
    Capture *capture = ARENA_NEW(reader->arena, Capture);
    capture->store = reader->store;
    ARRAY_PUSH(reader->arena, &reader->trace->captures, capture);
    json_t *json = json_parse(text, size, "a capture", error);
    bool read = json && json_to_record(reader->arena, json, capture_fields, capture, error);
    json_decref(json);
    return read;
}

// The text has the call, then its file, and for a launch in a wrapper the caller's "LINE:FILE".
static HostSite read_site(const char *text, size_t size, uint32_t line)
{
    size_t file = strlen(text) + 1;
    if (file >= size)
        return (HostSite){text, NULL, line};
    size_t caller = file + strlen(text + file) + 1;
    if (caller >= size)
        return (HostSite){text, text + file, line};
    char *colon;
    uint32_t caller_line = (uint32_t)strtoul(text + caller, &colon, 10);
    return (HostSite){text, colon + (*colon != 0), caller_line, text + file, line};
}

static bool read_record(TraceReader *reader, const TraceRecord *record, const char *bytes,
                        Error *error)
{
    Arena *scratch = &reader->scratch;
    EventLog *log = &reader->trace->log;
    const char *text = record->text_size ? arena_copy(scratch, bytes, record->text_size) : "";
    switch (record->kind) {
    case TRACE_START:
        log->program = arena_string(reader->arena, text);
        return record->number == TRACE_VERSION || error_set(error, "another warplint wrote it");
    case TRACE_SITE: {
        HostSite site = read_site(text, record->text_size, record->number);
        ARRAY_PUSH(scratch, &reader->sites, events_site(reader->arena, log, site));
        return true;
    }
    case TRACE_NAME: ARRAY_PUSH(scratch, &reader->names, arena_string(reader->arena, text)); break;
    case TRACE_DROPPED: reader->trace->dropped += record->number; break;
    case TRACE_REFUSED: reader->trace->refused++; break;
    case TRACE_CAPTURE: return read_capture(reader, text, record->text_size, error);
    case TRACE_CALL:
        ARRAY_PUSH(scratch, &reader->calls, *record);
        return record->call.site < reader->sites.count || error_set(error, "it is damaged");
    case TRACE_WORK: {
        EventKind kind = record->call.kind;
        bool migrates = kind == EVENT_FAULTS || kind == EVENT_PREFETCH;
        ARRAY_PUSH(scratch, migrates ? &reader->migrations : &reader->work, *record);
        return kind != EVENT_LAUNCH || record->call.kernel < reader->names.count ||
               error_set(error, "it is damaged");
    }
    default: return error_set(error, "it is damaged");
    }
    return true;
}

// A record that is cut short is the last of a process that was killed.
static bool read_records(TraceReader *reader, Bytes bytes, Error *error)
{
    TraceRecord record;
    for (size_t at = 0; bytes.size - at >= sizeof record; at += record.text_size) {
        memcpy(&record, bytes.data + at, sizeof record);
        at += sizeof record;
        if (record.text_size > bytes.size - at)
            break;
        if (!read_record(reader, &record, bytes.data + at, error))
            return false;
    }
    return true;
}

static int compare_work(const void *a, const void *b)
{
    const TraceRecord *left = a, *right = b;
    if (left->correlation != right->correlation)
        return left->correlation < right->correlation ? -1 : 1;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

// The index of the first record that does not come before `key`.
static size_t find_work(const TraceRecords *records, TraceRecord key)
{
    return ARRAY_COUNT_LEADING(record, records, compare_work(record, &key) < 0);
}

// Logs the pages that a kernel faulted in, and gives the time from the first to the last of them.
static double add_faults(TraceReader *reader, Call call, const TraceRecord *kernel)
{
    const TraceRecords *migrations = &reader->migrations;
    uint64_t last_ns = kernel->start_ns;
    call = (Call){EVENT_FAULTS,          call.site,
                  call.kernel,           call.stream,
                  .device = call.device, .from = PLACE_PAGEABLE,
                  .to = PLACE_MANAGED,   .non_blocking = call.non_blocking};
    for (size_t i = find_work(migrations, (TraceRecord){.start_ns = kernel->start_ns});
         i < migrations->count && migrations->items[i].end_ns <= kernel->end_ns; i++) {
        if (migrations->items[i].call.kind == EVENT_FAULTS) {
            call.bytes += migrations->items[i].call.bytes;
            last_ns = MAX(last_ns, migrations->items[i].end_ns);
        }
    }
    double us = (double)(last_ns - kernel->start_ns) / 1000;
    if (call.bytes)
        events_add(reader->arena, &reader->trace->log, &call, us);
    return us;
}

static TraceShape *find_shape(TraceReader *reader, const Call *call, const TraceRecord *work,
                              uint32_t capture)
{
    // Only grids of like size may share a capture, so its number tells the rest of them apart.
    uint32_t size = call->in_graph ? (uint32_t)log2((double)dim3_volume(work->grid)) : 0;
    uint32_t key[] = {call->site,    call->kernel,  capture,      size,
                      work->block.x, work->block.y, work->block.z};
    TraceShapes *shapes = &reader->trace->shapes;
    void **slot = map_slot(&reader->scratch, &reader->shapes, key, sizeof key);
    if (!*slot) {
        ARRAY_PUSH(reader->arena, shapes,
                   (TraceShape){
                       reader->names.items[work->call.kernel],
                       reader->trace->log.sites.items[call->site],
                       work->grid,
                       work->block,
                       work->dynamic_shared,
                       {work->registers, work->static_shared, work->local_bytes},
                       .capture = capture < reader->trace->captures.count
                                      ? reader->trace->captures.items[capture]
                                      : NULL,
                   });
        *slot = arena_copy(&reader->scratch, &shapes->count, sizeof shapes->count);
    }
    return &shapes->items[*(size_t *)*slot - 1];
}

static void add_launch(TraceReader *reader, Call call, const TraceRecord *work, uint32_t capture)
{
    EventLog *log = &reader->trace->log;
    call.kernel = events_kernel(reader->arena, log, reader->names.items[work->call.kernel]);
    OccupancyRequest request = {dim3_volume(work->block), work->registers,
                                work->static_shared + work->dynamic_shared};
    double resident = occupancy_of(reader->device, request).blocks * reader->device->sm_count;
    double blocks = (double)dim3_volume(work->grid);
    call.share = (float)fmin(blocks / fmax(resident, 1), 1);
    double us = duration_us(work) - add_faults(reader, call, work);
    events_add(reader->arena, log, &call, us);

    TraceShape *shape = find_shape(reader, &call, work, call.in_graph ? UINT32_MAX : capture);
    shape->launches++;
    shape->blocks += blocks;
    shape->us += us;
}

static void add_transfer(TraceReader *reader, const Call *call, const TraceRecord *asked, double us)
{
    EventLog *log = &reader->trace->log;
    uint32_t event = events_add(reader->arena, log, call, us);
    if (call->from != PLACE_PAGEABLE && call->to != PLACE_PAGEABLE)
        return;
    uint64_t host = asked->ends[call->from == PLACE_PAGEABLE];
    void **seen = map_slot(&reader->scratch, &reader->host_buffers, &host, sizeof host);
    log->events.items[event].verdicts[VERDICT_NEW_HOST] += !*seen;
    *seen = reader;
}

// Logs the device's work for one call, and yields whether there was any. Work of another kind is
// passed over, since the tracer's own copies can share a launch's correlation number.
static bool add_work(TraceReader *reader, Call call, const TraceRecord *asked)
{
    TraceRecords *all = &reader->work;
    bool is_graph = call.kind == EVENT_GRAPH, found = false;
    for (size_t i = find_work(all, (TraceRecord){.correlation = asked->correlation});
         i < all->count && all->items[i].correlation == asked->correlation; i++) {
        TraceRecord *work = &all->items[i];
        if (!is_graph && work->call.kind != asked->call.kind)
            continue;
        found = true;
        // One call of the runtime can make several of the driver, all with one number, so work is
        // marked once it has been logged.
        if (work->kind != TRACE_WORK)
            continue;
        work->kind = TRACE_CALL;
        call.kind = work->call.kind;
        call.in_graph = is_graph;
        call.bytes = work->call.bytes;
        call.from = work->call.from;
        call.to = work->call.to;
        // The host waits for any copy into pageable memory, and for none within the device.
        call.blocking =
            !is_graph &&
            (call.to == PLACE_PAGEABLE ||
             (asked->call.blocking && (call.from != PLACE_DEVICE || call.to != PLACE_DEVICE)));
        if (call.kind == EVENT_LAUNCH)
            add_launch(reader, call, work, asked->number);
        else
            add_transfer(reader, &call, asked, duration_us(work));
    }
    return found;
}

// The time of one prefetch, at the rate that all the prefetches of the run reached together.
static double prefetch_us(const TraceReader *reader, uint64_t bytes)
{
    double moved = 0, us = 0;
    ARRAY_EACH (migration, &reader->migrations) {
        if (migration->call.kind == EVENT_PREFETCH) {
            moved += (double)migration->call.bytes;
            us += duration_us(migration);
        }
    }
    return moved ? us * fmin((double)bytes / moved, 1) : 0;
}

static void add_allocation(TraceReader *reader, Call call, const TraceRecord *asked)
{
    call.maps = duration_us(asked) > reader->device->mapping_us / 2;
    events_add(reader->arena, &reader->trace->log, &call, duration_us(asked));
    *map_slot(&reader->scratch, &reader->allocations, asked->ends, sizeof *asked->ends) =
        arena_copy(&reader->scratch, &call, sizeof call);
}

// A free's measured time includes its wait, so its own cost is the model's.
static void add_free(TraceReader *reader, Call call, const TraceRecord *asked)
{
    const Call *made = map_find(&reader->allocations, asked->ends, sizeof *asked->ends);
    Call freeing = made ? *made : call;
    freeing.kind = EVENT_FREE;
    freeing.allocated_at = freeing.site;
    freeing.site = call.site;
    freeing.blocking = true;
    events_add(reader->arena, &reader->trace->log, &freeing,
               timeline_device_us(reader->device, &freeing));
}

static void add_call(TraceReader *reader, const TraceRecord *asked)
{
    Call call = asked->call;
    call.site = reader->sites.items[call.site];
    EventLog *log = &reader->trace->log;
    switch (call.kind) {
    case EVENT_LAUNCH: reader->trace->untimed += !add_work(reader, call, asked); break;
    case EVENT_COPY:
    case EVENT_SET: add_work(reader, call, asked); break;
    case EVENT_GRAPH:
        events_add(reader->arena, log, &call, 0);
        add_work(reader, call, asked);
        break;
    case EVENT_PREFETCH:
        events_add(reader->arena, log, &call, prefetch_us(reader, call.bytes));
        break;
    case EVENT_ALLOCATE: add_allocation(reader, call, asked); break;
    case EVENT_FREE: add_free(reader, call, asked); break;
    default: events_add(reader->arena, log, &call, 0);
    }
}

bool trace_load(Arena *arena, const char *path, const char *store, const Device *device,
                Trace *trace, Error *error)
{
    *trace = (Trace){.log.measured = true};
    TraceReader reader = {arena, .store = store, .device = device, .trace = trace};
    Bytes bytes;
    bool read = file_read(&reader.scratch, path, TRACE_LIMIT, &bytes, error) &&
                read_records(&reader, bytes, error);
    if (read) {
        ARRAY_SORT(&reader.work, compare_work);
        ARRAY_SORT(&reader.migrations, compare_work);
        ARRAY_EACH (call, &reader.calls)
            add_call(&reader, call);
    }
    arena_free(&reader.scratch);
    return read;
}
