// The same recording as on the CPU (record.h), with the tracer in place of the stand-in runtime.
// Each process leaves a trace, which becomes a profile here, after the program has ended.
#include "run/gpu.h"

#include "gpu/card_device.h"
#include "gpu/sample.h"
#include "process/preload.h"
#include "support/temporary.h"
#include "toolchain/names.h"
#include "toolchain/tools.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#define TRACER "libwarplint_tracer.so"

enum { FEWEST_ROUNDS = 5, MOST_ROUNDS = 9 };

static const double plainly_slower = 0.9;

typedef struct Loading {
    Gpu *gpu;
    const RunSettings *settings;
    GpuDepth depth;
    Traces *traces;
} Loading;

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
    if (!process_find_installed(arena, "lib/warplint/" TRACER, error))
        return error_set(error, "this warplint cannot trace a GPU: it was built without CUPTI's "
                                "headers, or " TRACER " has been removed");
    process_catch_interrupts();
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
    const Loading *loading = context;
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

// The driver says nothing if it cannot load the tracer, so the dynamic loader is asked.
static bool check_tracer(Arena *arena, Error *error)
{
    Dl_info loader;
    const char *tracer = process_find_installed(arena, "lib/warplint/" TRACER, error);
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

bool gpu_record(Gpu *gpu, RecordRequest request, GpuDepth depth, Recording *recording,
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
    request.context = &(Loading){gpu, settings, depth, traces};
    request.progress = &gpu->progress;
    if (!request.activity)
        request.activity = arena_format(gpu->arena, "running on the %s", gpu->facts.name);
    if (!record_run(gpu->arena, &request, recording, error) ||
        (!recording->processes && !check_tracer(gpu->arena, error)))
        return false;
    recording->profile->device = gpu->device->name;
    return true;
}

// Only the counts of what was lost are filled.
static Trace losses_of(const Traces *traces)
{
    Trace all = {0};
    ARRAY_EACH (trace, traces) {
        all.untimed += trace->untimed;
        all.dropped += trace->dropped;
        all.refused += trace->refused;
        all.uncounted += trace->uncounted;
    }
    return all;
}

static bool has_counters(const Profile *profile)
{
    ARRAY_EACH (kernel, &profile->kernels)
        ARRAY_EACH (group, &kernel->groups)
            if (group->sites.count)
                return true;
    return false;
}

// A kernel with no PTX is no gap beside others: it is a library's, and its time is all there is.
static void add_gaps(Arena *arena, const Profile *profile, const Traces *traces, Analysis *analysis)
{
    Trace lost = losses_of(traces);
    const struct {
        uint64_t count;
        const char *before, *one, *many, *after;
    } gaps[] = {
        {lost.dropped, "CUPTI dropped", "record", "records",
         "of the GPU's work, so some kernels or copies are left out"},
        {lost.untimed, "left out:", "launch", "launches",
         lost.dropped ? "with no record" : "whose times were lost to a fault or an early exit"},
        {lost.refused, "left out:", "launch", "launches", "that the driver refused"},
        {lost.uncounted, "there are no counters for", "launch", "launches",
         "that could not be run on the CPU; each kernel's note says why"},
    };
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (gaps[i].count)
            analysis_gap(arena, analysis,
                         arena_format(arena, "%s %s %s", gaps[i].before,
                                      text_plural(arena, gaps[i].count, gaps[i].one, gaps[i].many),
                                      gaps[i].after));
    if (profile->kernels.count && !has_counters(profile))
        analysis_gap(arena, analysis, "no kernel has counters, so only launches were judged");
}

static void add_remarks(Gpu *gpu, const Recording *recording, Analysis *analysis)
{
    if (gpu->remark)
        analysis_remark(gpu->arena, analysis, gpu->remark);
    if (recording->launches)
        analysis_remark(gpu->arena, analysis,
                        "unused-result, redundant-copy, fusable-kernels and missed-overlap "
                        "follow the data of every launch, so they need a run without --gpu");
}

static bool analyse_on(Gpu *gpu, const RunRequest *request, Analysis *analysis, Error *error)
{
    RecordRequest record = {.process = {.inherit_input = true,
                                        .inherit_output = true,
                                        .inherit_errors = true,
                                        .time_limit = request->time_limit},
                            .settings = request->settings};
    Recording recording;
    Traces traces;
    if (!program_prepare(gpu->arena, &request->program, gpu_build(gpu), gpu->folder,
                         &record.process.arguments, error) ||
        !gpu_record(gpu, record, GPU_COUNTERS, &recording, &traces, error))
        return false;
    if (recording.incomplete)
        analysis_cut_short(analysis, &recording.reason);
    run_gather(gpu->arena, &request->program, gpu->folder, &recording, analysis);
    add_gaps(gpu->arena, recording.profile, &traces, analysis);
    add_remarks(gpu, &recording, analysis);
    analysis_add(gpu->arena, analysis, gpu->device, recording.profile);
    return true;
}

bool gpu_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error)
{
    *analysis = (Analysis){.subject = request->program.title};
    Gpu gpu;
    if (!gpu_open(arena, &request->devices, &gpu, error))
        return false;
    bool ran = analyse_on(&gpu, request, analysis, error);
    gpu_close(&gpu);
    if (ran)
        analysis_finish(arena, analysis, &request->program.sources, &request->program.flags);
    return ran;
}

const char *gpu_kernel_name(Arena *arena, const char *symbol)
{
    const char *name = name_readable(arena, symbol);
    return arena_copy(arena, name, strcspn(name, "<"));
}

// Of the kernel with that symbol or, if no such one ran, of those with its name.
static double kernel_us(Arena *arena, const Traces *traces, const char *symbol)
{
    const char *name = gpu_kernel_name(arena, symbol);
    double exact = 0, alike = 0;
    ARRAY_EACH (trace, traces) {
        ARRAY_EACH (shape, &trace->shapes) {
            exact += text_equal(shape->symbol, symbol) ? shape->us : 0;
            alike += text_equal(gpu_kernel_name(arena, shape->symbol), name) ? shape->us : 0;
        }
    }
    return exact > 0 ? exact : alike;
}

static double total_us(const Traces *traces)
{
    double us = 0;
    ARRAY_EACH (trace, traces)
        ARRAY_EACH (event, &trace->log.events)
            us += event->device_us;
    return us;
}

static bool time_once(Gpu *gpu, const ProcessRequest *process, const char *kernel, double *us,
                      Error *error)
{
    Arena scratch = {0};
    Gpu once = *gpu;
    once.arena = &scratch;
    Recording recording;
    Traces traces;
    bool ran = gpu_record(&once, (RecordRequest){*process, .is_trial = true}, GPU_TIMES, &recording,
                          &traces, error);
    if (ran && recording.incomplete && recording.reason.code != EXIT_DONE) {
        *error = recording.reason;
        ran = false;
    }
    if (ran && losses_of(&traces).dropped)
        ran = error_set(error, "CUPTI dropped some of its records, so the run's time is not known");
    if (ran)
        *us = kernel ? kernel_us(&scratch, &traces, kernel) : total_us(&traces);
    if (ran && *us == 0)
        ran = kernel
                  ? error_set(error, "`%s` did not run on the GPU", name_readable(&scratch, kernel))
                  : error_set(error, "nothing ran on the GPU");
    arena_free(&scratch);
    return ran;
}

bool gpu_contrast(Arena *arena, const ProcessRequest *before, const ProcessRequest *after,
                  const char *kernel, Contrast *contrast, Error *error)
{
    const ProcessRequest *builds[] = {before, after};
    double times[2][MOST_ROUNDS];
    Gpu gpu;
    if (!gpu_open(arena, &(Strings){0}, &gpu, error))
        return false;
    bool ran = true;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        // Each goes first in turn, so that a card that warms up favours neither.
        for (size_t i = 0, which = round % 2; ran && i < 2; i++, which ^= 1)
            ran = time_once(&gpu, builds[which], kernel, &times[which][round], error);
        if (!ran)
            break;
        *contrast = statistics_contrast(times[0], times[1], round + 1);
        // Only a gain has to be proven.
        contrast->slower |= round > 0 && contrast->speedup < plainly_slower;
        if (contrast->slower)
            break;
        if (round + 1 >= FEWEST_ROUNDS && (contrast->faster || contrast->speedup <= 1))
            break;
    }
    gpu_close(&gpu);
    return ran;
}
