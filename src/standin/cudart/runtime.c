// The state is made on the first call that is not a registration, so a program that forks before
// it uses CUDA gets a working runtime, and a profile, in each child.
#include "standin/cudart/runtime.h"

#include "device/device_file.h"
#include "standin/cudart/keeper.h"
#include "standin/cudart/threads.h"
#include "support/file.h"

#include <unistd.h>

Runtime runtime = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local Caller caller;

static void after_fork(void)
{
    runtime.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (runtime.phase != PHASE_LOADED)
        runtime.phase = PHASE_FORKED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static void start(void)
{
    Arena *arena = &runtime.arena;
    const RunSettings *settings = &runtime.settings;
    Error error;
    if (!environment_import(arena, &runtime.settings, &error) ||
        !(runtime.status =
              environment_join(arena, settings->folder, &runtime.profile_path, &error))) {
        fprintf(stderr, "warplint: error: %s\n", error.message);
        _exit(EXIT_CANNOT);
    }
    runtime.device =
        device_load(arena, settings->device ? settings->device : DEVICE_REFERENCE, &error);
    if (!runtime.device) {
        runtime_report(&error);
        _exit(EXIT_CANNOT);
    }
    runtime.gpu_count = (int)MIN(MAX(settings->device_count, 1), MOST_GPUS);
    runtime.memory = memory_create();
    runtime.call_sites = call_sites_open();
    runtime.log.program = runtime.status->program;
    runtime.dataflow = dataflow_create(arena, &runtime.log, runtime.device);
    runtime.timeline = timeline_new(arena, runtime.device);
    runtime.phase = PHASE_RUNNING;
    keeper_start();
}

// Once a signal is being dealt with, the program must get no further.
static void release_lock(void)
{
    pthread_mutex_unlock(&runtime.lock);
    while (runtime.phase == PHASE_SIGNALLED)
        pause();
}

cudaError_t runtime_enter(const char *function, const void *return_address, Need need)
{
    if (!caller.depth++) {
        pthread_mutex_lock(&runtime.lock);
        caller.function = function;
        caller.return_address = return_address;
    }
    if (need == NEED_LOCK)
        return cudaSuccess;
    if (runtime.phase == PHASE_LOADED)
        start();
    REQUIRE(runtime.phase != PHASE_FORKED, cudaErrorInitializationError);
    REQUIRE(runtime.phase == PHASE_RUNNING, cudaErrorCudartUnloading);
    REQUIRE(!caller.in_host_function, cudaErrorNotPermitted);
    REQUIRE(need == NEED_SETTINGS || !runtime_gpu()->fault, runtime_gpu()->fault);
    return cudaSuccess;
}

void runtime_leave(const cudaError_t *entered)
{
    (void)entered;
    if (caller.depth == 1)
        release_lock();
    caller.depth--;
}

void runtime_begin_host_function(void)
{
    release_lock();
    caller = (Caller){caller.gpu, .in_host_function = true};
    threads_lend(true);
}

void runtime_end_host_function(void)
{
    threads_lend(false);
    caller = (Caller){caller.gpu, .depth = 1};
    pthread_mutex_lock(&runtime.lock);
}

// Without the suffix of its per-thread or versioned form.
static const char *function_name(void)
{
    const char *name = caller.function;
    return arena_copy(&runtime.arena, name, 2 + strcspn(name + 2, "_"));
}

uint32_t runtime_site(void)
{
    const CallSite *site = call_sites_find(runtime.call_sites, caller.return_address);
    const void *key[] = {site, caller.function};
    void **slot = map_slot(&runtime.arena, &runtime.sites, key, sizeof key);
    if (!*slot) {
        *slot = ARENA_NEW(&runtime.arena, uint32_t);
        *(uint32_t *)*slot = events_site(&runtime.arena, &runtime.log,
                                         (HostSite){function_name(), site->file, site->line});
    }
    return *(uint32_t *)*slot;
}

const char *runtime_site_text(uint32_t site)
{
    static Strings texts;
    while (texts.count <= site) {
        const HostSite *next = &runtime.log.sites.items[texts.count];
        ARRAY_PUSH(&runtime.arena, &texts,
                   next->file
                       ? arena_format(&runtime.arena, "%s:%u", path_name(next->file), next->line)
                       : NULL);
    }
    return texts.items[site];
}

void runtime_record(const Call *call)
{
    double device_us = timeline_device_us(runtime.device, call);
    events_add(&runtime.arena, &runtime.log, call, device_us);
    timeline_add(runtime.timeline, call, device_us);
}

void runtime_report(const Error *problem)
{
    if (runtime.status->problem.code == EXIT_DONE)
        runtime.status->problem = *problem;
}

void runtime_remark(const char *format, ...)
{
    if (*runtime.status->remark)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(runtime.status->remark, sizeof runtime.status->remark, format, arguments);
    va_end(arguments);
}

void runtime_give_up(const Error *problem)
{
    runtime_report(problem);
    keeper_end_process((int)problem->code);
}

void runtime_unsupported(const char *feature)
{
    const char *site = runtime_site_text(runtime_site());
    Error error;
    error_record(&error, EXIT_CANNOT,
                 "%s%s%s%s%s is not supported on the CPU; `warplint run --gpu` can analyse this "
                 "program on a GPU",
                 site ? site : "", site ? ": " : "", function_name(), feature ? " with " : "",
                 feature ? feature : "");
    runtime_give_up(&error);
}
