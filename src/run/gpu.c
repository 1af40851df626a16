// Records a run on the real GPU. That is done as on the CPU (record.h), with the tracer in place of
// the stand-in runtime. Each process leaves a trace, which becomes a profile here, after the
// program has ended.
#include "run/gpu.h"

#include "gpu/card_device.h"
#include "gpu/sample.h"
#include "process/child.h"
#include "process/interrupt.h"
#include "process/lookup.h"
#include "process/preload.h"
#include "support/temporary.h"
#include "toolchain/names.h"
#include "toolchain/tools.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#define TRACER "libwarplint_tracer.so"

typedef struct TraceLoading {
    Gpu *gpu;
    const RunSettings *settings;
    GpuDepth depth;
    Traces *traces;
} TraceLoading;

static bool choose_device(Gpu *gpu, const char *name, Error *error)
{
    Arena *arena = gpu->arena;
    const DeviceFile *nearest = card_device(arena, &gpu->facts, error);
    if (!nearest || !(gpu->device = name ? device_load(arena, name, error) : &nearest->device))
        return false;
    if (!text_equal(gpu->device->full_name, gpu->facts.name))
        gpu->remark = arena_format(arena,
                                   "times are measured on the %s, but gains are estimated for %s; "
                                   "`warplint probe` writes this card's own file for --device",
                                   gpu->facts.name, gpu->device->name);
    return true;
}

bool gpu_open(Arena *arena, const Strings *devices, Gpu *gpu, Error *error)
{
    *gpu = (Gpu){arena, .progress = progress_start()};
    if (devices->count > 1)
        return error_set(error, "there is one GPU to measure, so give one --device at most");
    if (!card_identify(&gpu->facts, error) ||
        !choose_device(gpu, devices->count ? devices->items[0] : NULL, error))
        return false;
    if (!lookup_installed(arena, "lib/warplint/" TRACER, error))
        return error_set(error, "this warplint cannot trace a GPU: it was built without CUPTI's "
                                "headers, or " TRACER " has been removed");
    interrupt_catch();
    return (gpu->folder = folder_make_temporary(arena, error));
}

void gpu_close(Gpu *gpu)
{
    progress_clear(&gpu->progress);
    folder_remove(gpu->folder);
}

Build gpu_build(const Gpu *gpu)
{
    return (Build){.architecture = gpu->facts.architecture, .for_gpu = true};
}

static void preload_tracer(Arena *arena, const char *libraries, Strings *variables)
{
    preload_follower(arena, libraries, variables);
    ARRAY_PUSH(arena, variables,
               arena_format(arena, "CUDA_INJECTION64_PATH=%s/" TRACER, libraries));
}

// A toolkit's CUPTI is seldom on the loader's path.
static const char *cupti_folders(Arena *arena)
{
    Error unused;
    const char *root = tool_cuda_root(arena, &unused);
    return root ? arena_format(arena, "%s/lib64:%s/lib:%s/extras/CUPTI/lib64", root, root, root)
                : NULL;
}

static bool write_evict_cubin(Gpu *gpu, const char **path, Error *error)
{
    Bytes cubin;
    *path = path_join(gpu->arena, gpu->folder, "evict.cubin");
    return file_exists(*path) ||
           (card_compile(gpu->arena, CARD_REPLAY_KERNELS, gpu->facts.architecture, &cubin, error) &&
            file_write(*path, cubin.data, cubin.size, error));
}

static bool load_trace(void *context, const char *path, Profile *profile, Error *error)
{
    const TraceLoading *loading = context;
    Gpu *gpu = loading->gpu;
    Trace trace;
    if (!trace_load(gpu->arena, path, gpu->folder, gpu->device, &trace, error))
        return false;
    if (loading->depth == GPU_COUNTERS) {
        const RunSettings *settings = loading->settings;
        progress_show(&gpu->progress, "counting a sample of blocks on the CPU");
        sample_trace(gpu->arena, &trace,
                     (SessionSettings){gpu->device, .jobs = settings->jobs,
                                       .kernel_pattern = settings->kernel_pattern,
                                       .cold_caches = settings->cold_caches},
                     profile);
        progress_clear(&gpu->progress);
    }
    ARRAY_PUSH(gpu->arena, loading->traces, trace);
    return true;
}

// The driver says nothing if it cannot load the tracer, so this asks the dynamic loader whether it
// can.
static bool check_tracer(Arena *arena, Error *error)
{
    Dl_info loader;
    const char *tracer = lookup_installed(arena, "lib/warplint/" TRACER, error);
    if (!tracer || !dladdr((void *)getauxval(AT_BASE), &loader))
        return tracer;
    const char *words[] = {loader.dli_fname, "--list", tracer};
    ProcessResult result;
    if (!process_run(arena, &(ProcessRequest){{words, COUNT_OF(words)}}, &result, error))
        return false;
    const char *cause = result.errors;
    return result.end != PROCESS_EXITED || !result.status ||
           error_set(error, "the driver cannot load warplint's tracer: %.*s",
                     (int)strcspn(cause, "\n"), cause);
}

bool gpu_record(Gpu *gpu, RecordRequest request, GpuDepth depth, RecordedRun *recording,
                Traces *traces, Error *error)
{
    RunSettings *settings = &request.settings;
    *traces = (Traces){0};
    settings->capture_folder = depth == GPU_TIMES ? NULL : gpu->folder;
    settings->cupti_folders = cupti_folders(gpu->arena);
    if (settings->cold_caches && !write_evict_cubin(gpu, &settings->evict_cubin, error))
        return false;
    request.preload = preload_tracer;
    request.load = load_trace;
    request.context = &(TraceLoading){gpu, settings, depth, traces};
    request.progress = &gpu->progress;
    if (!request.activity)
        request.activity = arena_format(gpu->arena, "running on the %s", gpu->facts.name);
    if (!record_run(gpu->arena, &request, recording, error) ||
        (!recording->processes && !check_tracer(gpu->arena, error)))
        return false;
    recording->profile->device = gpu->device->name;
    return true;
}

const char *gpu_kernel_name(Arena *arena, const char *symbol)
{
    const char *name = name_readable(arena, symbol);
    return arena_copy(arena, name, strcspn(name, "<"));
}
