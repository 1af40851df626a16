// Handles each of the program's calls to the driver, as CUPTI reports it. One table says which of
// the driver's calls matter, by how their names begin, so that every version and per-thread form of
// a call is covered, in any CUPTI.
//
// CUPTI gives a call's arguments as a struct. Those read here are all pointers, handles and sizes,
// which take a word each, so most handlers index the struct as words.
#include "gpu/loaded/calls.h"

#include "binary/call_site.h"
#include "gpu/loaded/activity.h"
#include "gpu/loaded/collector.h"
#include "gpu/loaded/launch.h"
#include "gpu/loaded/mappings.h"
#include "gpu/loaded/snapshot.h"

#include <string.h>
#include <time.h>

enum { MOST_CALLBACKS = 2048, NO_STREAM = -1 };

typedef struct TracedCall TracedCall;

// What to do about the driver's calls whose names begin with `prefix`.
typedef struct CallRow {
    const char *prefix;
    void (*before)(TracedCall *), (*after)(TracedCall *); // `after` runs only if the call succeeded
    const char *name; // of the runtime's call, if it goes into the trace
    EventKind kind;
    int stream;  // which argument is the stream, or NO_STREAM
    Place place; // of the memory that it allocates
} CallRow;

// One call, in the thread that makes it.
struct TracedCall {
    const CallRow *row;
    const CUpti_CallbackData *data;
    void *const *words;
    CUstream stream;
    TraceRecord record;
    bool is_empty; // a launch with no blocks, which the driver will refuse
};

typedef struct TracedStream {
    uint32_t number;
    bool non_blocking;
} TracedStream;

static const CallRow *rows_by_id[MOST_CALLBACKS];
static CallSites *call_sites;
static Map sites, streams, marks;
static unsigned graph_recordings; // between cuStreamBeginCapture and cuStreamEndCapture

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static uint32_t site_number(const char *name, bool is_launch)
{
    const CallSite *site = call_sites_find(call_sites, NULL);
    const CallSite *caller = is_launch ? call_sites_find_caller(call_sites, site, NULL) : NULL;
    const void *key[] = {site, name, caller};
    size_t known = sites.count;
    uint32_t number = tracer_number(&tracer.arena, &sites, key, sizeof key);
    if (number == known) {
        Text text = {&tracer.arena};
        text_add_bytes(&text, name, strlen(name) + 1);
        text_add(&text, site->file ? site->file : "");
        if (caller)
            text_addf(&text, "%c%u:%s", 0, caller->line, caller->file);
        tracer_write((TraceRecord){TRACE_SITE, .number = site->line}, text.bytes, text.size);
    }
    return number;
}

static TracedStream *stream_of(CUstream handle)
{
    static TracedStream legacy;
    if (!handle || handle == CU_STREAM_LEGACY)
        return &legacy;
    uintptr_t key = handle == CU_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : (uintptr_t)handle;
    void **slot = map_slot(&tracer.arena, &streams, &key, sizeof key);
    if (!*slot)
        *slot = arena_copy(&tracer.arena, &(TracedStream){streams.count}, sizeof(TracedStream));
    return *slot;
}

static void set_stream(TracedCall *call, CUstream handle)
{
    const char *name = call->data->functionName;
    bool per_thread = text_ends_with(name, "_ptsz") || text_ends_with(name, "_ptds");
    call->stream = !handle && per_thread ? CU_STREAM_PER_THREAD : handle;
}

// Calls on a stream that is recording a graph run nothing. Other streams join a recording by
// waiting for one of its events, so the driver is asked.
static bool is_recording(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (graph_recordings && stream)
        driver.cuStreamIsCapturing(stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// What the call has returned through its first argument.
static void *result_of(const TracedCall *call)
{
    return *(void **)call->words[0];
}

static void before_launch(TracedCall *call, TracedLaunch launch)
{
    call->is_empty = !dim3_volume(launch.grid);
    if (call->is_empty) {
        strcpy(tracer.status->aside, "a launch did not run: its grid is empty");
        return;
    }
    ProcessStatus *status = tracer.status;
    set_stream(call, launch.stream);
    if (is_recording(call->stream))
        return;
    if (tracer.settings.max_launches && status->launches >= tracer.settings.max_launches) {
        status->stopped_early = true;
        driver.cuCtxSynchronize();
        collector_end_process();
    }
    if (stream_of(call->stream)->number)
        activity_allow_overlap();
    launch.symbol = call->data->symbolName ? call->data->symbolName : "";
    launch.stream = call->stream;
    launch.site = call->record.call.site;
    launch.may_wait = !graph_recordings;
    call->record.number = launch_capture(&launch);
    status->launches++;
    Error error;
    if (tracer.settings.cold_caches && !graph_recordings && !launch_empty_caches(&launch, &error)) {
        error_add_context(&error, "cannot empty the caches");
        tracer_report(&error);
    }
}

#define LAUNCH_SHAPE(from)                                              \
    .grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},     \
    .block = {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ}, \
    .dynamic_shared = (from)->sharedMemBytes, .stream = (from)->hStream

static void launch_plain(TracedCall *call)
{
    const cuLaunchKernel_params *given = call->data->functionParams;
    before_launch(call,
                  (TracedLaunch){given->f, LAUNCH_SHAPE(given), given->kernelParams, given->extra});
}

static void launch_cooperative(TracedCall *call)
{
    const cuLaunchCooperativeKernel_params *given = call->data->functionParams;
    before_launch(call, (TracedLaunch){given->f, LAUNCH_SHAPE(given), given->kernelParams,
                                       .cooperative = true});
}

static void launch_configured(TracedCall *call)
{
    const cuLaunchKernelEx_params *given = call->data->functionParams;
    const CUlaunchConfig *config = given->config;
    TracedLaunch launch = {given->f, LAUNCH_SHAPE(config), given->kernelParams, given->extra};
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch.cooperative = config->attrs[i].value.cooperative;
    before_launch(call, launch);
}

static void note_copy(TracedCall *call)
{
    call->record.call.blocking = !strstr(call->data->functionName, "Async");
}

static void note_plain_copy(TracedCall *call)
{
    note_copy(call);
    memcpy(call->record.ends, call->words, sizeof call->record.ends);
}

static void note_bytes(TracedCall *call)
{
    call->record.call.bytes = (uintptr_t)call->words[1];
    call->record.call.to = call->row->place;
}

static void note_allocation(TracedCall *call)
{
    note_bytes(call);
    call->record.ends[0] = (uintptr_t)result_of(call);
}

static void note_free(TracedCall *call)
{
    call->record.ends[0] = (uintptr_t)call->words[0];
}

static void note_prefetch(TracedCall *call)
{
    note_bytes(call);
    call->record.call.from = PLACE_PAGEABLE;
}

static void note_mark(TracedCall *call)
{
    // The CUevent is in whichever of the first two words does not hold the stream.
    call->record.call.mark =
        tracer_number(&tracer.arena, &marks, &call->words[call->row->stream == 0], sizeof(CUevent));
}

static void watch_managed(TracedCall *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)call;
    pthread_once(&once, activity_watch_managed_memory);
}

static void note_managed(TracedCall *call)
{
    note_allocation(call);
    snapshot_note_managed((uintptr_t)result_of(call));
}

static void before_graph(TracedCall *call)
{
    (void)call;
    snapshot_note_touch(0);
    activity_allow_overlap();
}

static void note_stream(TracedCall *call)
{
    const cuStreamCreate_params *given = call->data->functionParams;
    stream_of(result_of(call))->non_blocking = given->Flags & CU_STREAM_NON_BLOCKING;
    if (given->Flags & CU_STREAM_NON_BLOCKING)
        activity_allow_overlap();
}

static void begin_recording(TracedCall *call)
{
    (void)call;
    graph_recordings++;
}

static void end_recording(TracedCall *call)
{
    (void)call;
    graph_recordings -= graph_recordings > 0;
}

static void note_image(TracedCall *call)
{
    code_note_image(result_of(call), call->words[1]);
}

static void note_file(TracedCall *call)
{
    code_note_file(result_of(call), call->words[1]);
}

static void note_part(TracedCall *call)
{
    code_note_part(result_of(call), call->words[1]);
}

static void note_texture(TracedCall *call)
{
    snapshot_note_texture((uintptr_t)result_of(call), true);
}

static void forget_texture(TracedCall *call)
{
    snapshot_note_texture((uintptr_t)call->words[0], false);
}

static AddressRange range_from(const TracedCall *call, const void *start)
{
    return (AddressRange){(uintptr_t)start, (uintptr_t)start + (uintptr_t)call->words[1]};
}

static void note_reserved(TracedCall *call)
{
    mappings_note_reserved(range_from(call, result_of(call)), true);
}

static void forget_reserved(TracedCall *call)
{
    mappings_note_reserved(range_from(call, call->words[0]), false);
}

static void note_mapped(TracedCall *call)
{
    mappings_note_mapped(range_from(call, call->words[0]), true);
}

static void forget_mapped(TracedCall *call)
{
    mappings_note_mapped(range_from(call, call->words[0]), false);
}

static void end_context(TracedCall *call)
{
    (void)call;
    launch_forget_contexts();
    collector_collect();
}

#define LOGGED(name, kind, stream) "cuda" name, EVENT_##kind, stream
#define QUIET NULL, 0, NO_STREAM

// A call takes the first row that fits it, so a longer prefix comes before a shorter one.
static const CallRow rows[] = {
    {"cuLaunchKernelEx", launch_configured, NULL, LOGGED("LaunchKernel", LAUNCH, NO_STREAM)},
    {"cuLaunchKernel", launch_plain, NULL, LOGGED("LaunchKernel", LAUNCH, NO_STREAM)},
    {"cuLaunchCooperativeKernelMulti", NULL, NULL, QUIET},
    {"cuLaunchCooperativeKernel", launch_cooperative, NULL,
     LOGGED("LaunchCooperativeKernel", LAUNCH, NO_STREAM)},
    {"cuGraphLaunch", before_graph, NULL, LOGGED("GraphLaunch", GRAPH, 1)},
    {"cuMemcpyHtoDAsync", NULL, note_plain_copy, LOGGED("MemcpyAsync", COPY, 3)},
    {"cuMemcpyDtoHAsync", NULL, note_plain_copy, LOGGED("MemcpyAsync", COPY, 3)},
    {"cuMemcpyDtoDAsync", NULL, note_plain_copy, LOGGED("MemcpyAsync", COPY, 3)},
    {"cuMemcpyAsync", NULL, note_plain_copy, LOGGED("MemcpyAsync", COPY, 3)},
    {"cuMemcpyPeerAsync", NULL, note_copy, LOGGED("MemcpyPeerAsync", COPY, 5)},
    {"cuMemcpyPeer", NULL, note_copy, LOGGED("MemcpyPeer", COPY, NO_STREAM)},
    {"cuMemcpy3DPeerAsync", NULL, note_copy, LOGGED("Memcpy3DPeerAsync", COPY, 1)},
    {"cuMemcpy3DPeer", NULL, note_copy, LOGGED("Memcpy3DPeer", COPY, NO_STREAM)},
    {"cuMemcpyBatchAsync_v2", NULL, note_copy, LOGGED("MemcpyBatchAsync", COPY, 7)},
    {"cuMemcpyBatchAsync", NULL, note_copy, LOGGED("MemcpyBatchAsync", COPY, 8)},
    {"cuMemcpy3DBatchAsync_v2", NULL, note_copy, LOGGED("Memcpy3DBatchAsync", COPY, 3)},
    {"cuMemcpy3DBatchAsync", NULL, note_copy, LOGGED("Memcpy3DBatchAsync", COPY, 4)},
    {"cuMemcpy2DAsync", NULL, note_copy, LOGGED("Memcpy2DAsync", COPY, 1)},
    {"cuMemcpy3DAsync", NULL, note_copy, LOGGED("Memcpy3DAsync", COPY, 1)},
    {"cuMemcpy2D", NULL, note_copy, LOGGED("Memcpy2D", COPY, NO_STREAM)},
    {"cuMemcpy3D", NULL, note_copy, LOGGED("Memcpy3D", COPY, NO_STREAM)},
    {"cuMemcpy", NULL, note_plain_copy, LOGGED("Memcpy", COPY, NO_STREAM)},
    {"cuMemsetD8Async", NULL, NULL, LOGGED("MemsetAsync", SET, 3)},
    {"cuMemsetD16Async", NULL, NULL, LOGGED("MemsetAsync", SET, 3)},
    {"cuMemsetD32Async", NULL, NULL, LOGGED("MemsetAsync", SET, 3)},
    {"cuMemset", NULL, NULL, LOGGED("Memset", SET, NO_STREAM)},
    {"cuMemPrefetchAsync_v2", NULL, note_prefetch, LOGGED("MemPrefetchAsync", PREFETCH, 4)},
    {"cuMemPrefetchAsync", NULL, note_prefetch, LOGGED("MemPrefetchAsync", PREFETCH, 3)},
    {"cuMemAllocManaged", watch_managed, note_managed, LOGGED("MallocManaged", ALLOCATE, NO_STREAM),
     PLACE_MANAGED},
    {"cuMemAllocHost_v2", NULL, note_allocation, LOGGED("MallocHost", ALLOCATE, NO_STREAM),
     PLACE_PINNED},
    {"cuMemHostAlloc", NULL, note_allocation, LOGGED("MallocHost", ALLOCATE, NO_STREAM),
     PLACE_PINNED},
    {"cuMemHostRegister", NULL, note_bytes, LOGGED("HostRegister", ALLOCATE, NO_STREAM),
     PLACE_PINNED},
    {"cuMemAlloc_v2", NULL, note_allocation, LOGGED("Malloc", ALLOCATE, NO_STREAM), PLACE_DEVICE},
    {"cuMemFree_v2", NULL, note_free, LOGGED("Free", FREE, NO_STREAM)},
    {"cuMemFreeHost", NULL, note_free, LOGGED("FreeHost", FREE, NO_STREAM)},
    {"cuMemAddressReserve", NULL, note_reserved, QUIET},
    {"cuMemAddressFree", forget_reserved, NULL, QUIET},
    {"cuMemMapArray", NULL, NULL, QUIET},
    {"cuMemMap", NULL, note_mapped, QUIET},
    {"cuMemUnmap", forget_mapped, NULL, QUIET},
    {"cuEventRecord", NULL, note_mark, LOGGED("EventRecord", MARK, 1)},
    {"cuStreamWaitEvent", NULL, note_mark, LOGGED("StreamWaitEvent", FOLLOW_MARK, 0)},
    {"cuEventSynchronize", NULL, note_mark, LOGGED("EventSynchronize", WAIT_MARK, NO_STREAM)},
    {"cuStreamSynchronize", NULL, NULL, LOGGED("StreamSynchronize", WAIT_STREAM, 0)},
    {"cuCtxSynchronize", NULL, NULL, LOGGED("DeviceSynchronize", WAIT_DEVICE, NO_STREAM)},
    {"cuStreamCreateFor", NULL, NULL, QUIET},
    {"cuStreamCreate", NULL, note_stream, QUIET},
    {"cuStreamBeginCapture", NULL, begin_recording, QUIET},
    {"cuStreamEndCapture", end_recording, NULL, QUIET},
    {"cuModuleLoadData", NULL, note_image, QUIET},
    {"cuModuleLoadFatBinary", NULL, note_image, QUIET},
    {"cuLibraryLoadData", NULL, note_image, QUIET},
    {"cuModuleLoad", NULL, note_file, QUIET},
    {"cuLibraryLoadFromFile", NULL, note_file, QUIET},
    {"cuLibraryGetKernelCount", NULL, NULL, QUIET},
    {"cuLibraryGetKernel", NULL, note_part, QUIET},
    {"cuLibraryGetModule", NULL, note_part, QUIET},
    {"cuKernelGetFunction", NULL, note_part, QUIET},
    {"cuTexObjectCreate", NULL, note_texture, QUIET},
    {"cuTexObjectDestroy", NULL, forget_texture, QUIET},
    {"cuDevicePrimaryCtxReset", end_context, NULL, QUIET},
    {"cuCtxDestroy", end_context, NULL, QUIET},
};

// Reports an error that ends the context. It comes from a kernel, and the program may well ignore
// it.
static void check_result(const CUpti_CallbackData *data, CUresult result)
{
    if (result != CUDA_ERROR_ILLEGAL_ADDRESS && result != CUDA_ERROR_ASSERT &&
        (result < CUDA_ERROR_HARDWARE_STACK_ERROR || result > CUDA_ERROR_LAUNCH_FAILED))
        return;
    Error error;
    driver_check(result, data->functionName, &error);
    error_add_context(&error,
                      "a kernel faulted on the GPU (without --gpu, warplint names the line)");
    error.code = EXIT_PROGRAM;
    tracer_report(&error);
}

static void enter(TracedCall *call)
{
    const CallRow *row = call->row;
    call->is_empty = false;
    if (row->name) {
        call->record =
            (TraceRecord){TRACE_CALL, .correlation = call->data->correlationId,
                          .call = {row->kind, site_number(row->name, row->kind == EVENT_LAUNCH)}};
        set_stream(call, row->stream == NO_STREAM ? NULL : call->words[row->stream]);
    }
    if (row->before)
        row->before(call);
    call->record.start_ns = now_ns();
}

static void leave(TracedCall *call)
{
    CUresult result = *(const CUresult *)call->data->functionReturnValue;
    call->record.end_ns = now_ns();
    check_result(call->data, result);
    EventKind kind = call->row->kind;
    if (result != CUDA_SUCCESS && !call->is_empty && (kind == EVENT_LAUNCH || kind == EVENT_GRAPH))
        tracer_write((TraceRecord){TRACE_REFUSED}, NULL, 0);
    if (result != CUDA_SUCCESS)
        return;
    if (call->row->after)
        call->row->after(call);
    if (!call->row->name || is_recording(call->stream))
        return;
    if (kind == EVENT_COPY || kind == EVENT_SET || kind == EVENT_PREFETCH)
        snapshot_note_touch((uintptr_t)call->words[0]);
    const TracedStream *stream = stream_of(call->stream);
    CUdevice device = 0;
    driver.cuCtxGetDevice(&device);
    call->record.call.device = device;
    call->record.call.stream = stream->number;
    call->record.call.non_blocking = stream->non_blocking;
    tracer_write(call->record, NULL, 0);
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *data)
{
    static _Thread_local TracedCall call;
    (void)unused, (void)domain;
    if (tracer_is_calling || tracer.status->finished)
        return;
    tracer_is_calling = true;
    call.row = rows_by_id[id];
    call.data = data;
    call.words = call.data->functionParams;
    pthread_mutex_lock(&tracer.lock);
    (call.data->callbackSite == CUPTI_API_ENTER ? enter : leave)(&call);
    pthread_mutex_unlock(&tracer.lock);
    tracer_is_calling = false;
}

CUptiResult calls_start(void)
{
    const Cupti *cupti = &tracer.cupti;
    CUpti_SubscriberHandle subscriber;
    call_sites = call_sites_open();
    CUptiResult result = cupti->cuptiSubscribe(&subscriber, on_call, NULL);
    for (CUpti_CallbackId id = 0; id < MOST_CALLBACKS && result == CUPTI_SUCCESS; id++) {
        const char *name = NULL;
        if (cupti->cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
            !name)
            continue;
        for (size_t i = 0; i < COUNT_OF(rows) && !rows_by_id[id]; i++)
            if (text_starts_with(name, rows[i].prefix))
                rows_by_id[id] = &rows[i];
        if (rows_by_id[id])
            result = cupti->cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    return result;
}
