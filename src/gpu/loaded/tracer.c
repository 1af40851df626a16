// Starts and ends the tracer, and keeps its file. A thread of its own collects the finished work a
// few times a second, so that no signal handler is needed for a run to survive its process.
#include "gpu/loaded/tracer.h"

#include "process/flush.h"

#include <dlfcn.h>
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COLLECT_EVERY_NS = 200000000, LAST_WAIT_MS = 2000, OLDEST_CUPTI = 12 };

Tracer tracer = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local bool tracer_is_calling;

static struct {
    pthread_mutex_t lock;
    FILE *file;
    Arena arena;
    Text waiting; // kept here, not in the stream, which a forked child would flush a second time
} output = {PTHREAD_MUTEX_INITIALIZER, .waiting.arena = &output.arena};

static pthread_t collector;
static sem_t ending;

void tracer_report(const Error *problem)
{
    if (!tracer.status->problem.code)
        tracer.status->problem = *problem;
}

void tracer_write(TraceRecord record, const void *text, size_t size)
{
    record.text_size = size;
    pthread_mutex_lock(&output.lock);
    text_add_bytes(&output.waiting, &record, sizeof record);
    if (size)
        text_add_bytes(&output.waiting, text, size);
    pthread_mutex_unlock(&output.lock);
}

static void save_records(void)
{
    pthread_mutex_lock(&output.lock);
    size_t size = output.waiting.size;
    if (size && fwrite(output.waiting.bytes, size, 1, output.file) != 1) {
        Error error;
        error_record(&error, EXIT_CANNOT, "cannot write the trace: %s", strerror(errno));
        tracer_report(&error);
    }
    output.waiting.size = 0;
    pthread_mutex_unlock(&output.lock);
}

static void collect(uint32_t flags)
{
    uint64_t launches = tracer.status->launches;
    tracer.cupti.cuptiActivityFlushAll(flags);
    activity_count_dropped(NULL, 0);
    save_records();
    tracer.status->saved_launches = launches;
}

void tracer_collect(void)
{
    collect(0);
}

static void *keep_collecting(void *unused)
{
    tracer_is_calling = true;
    for (;;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += (next.tv_nsec + COLLECT_EVERY_NS) / 1000000000;
        next.tv_nsec = (next.tv_nsec + COLLECT_EVERY_NS) % 1000000000;
        if (!sem_timedwait(&ending, &next))
            return unused;
        tracer_collect();
    }
}

static void finish(void)
{
    if (getpid() != tracer.status->pid || tracer.status->finished)
        return;
    tracer_is_calling = true;
    sem_post(&ending);
    pthread_join(collector, NULL);
    // A program need not wait for its last launches, but their times are wanted.
    for (int waited = 0;
         waited < LAST_WAIT_MS && driver.cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY; waited++)
        usleep(1000);
    collect(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    tracer.status->finished = true;
}

void tracer_end_process(void)
{
    finish();
    flush_all_streams();
    _exit(0);
}

// A CUPTI that the program has loaded comes first, since two would not work together. Then the
// newest that the driver allows.
static void *open_cupti(void)
{
    int version = 0;
    driver.cuDriverGetVersion(&version);
    Strings folders = text_split(&tracer.arena, tracer.settings.cupti_folders ?: "", ':');
    void *library = NULL;
    for (int loaded_only = RTLD_NOLOAD, pass = 0; pass < 2; pass++, loaded_only = 0) {
        for (int major = version / 1000; !library && major >= OLDEST_CUPTI; major--) {
            const char *name = arena_format(&tracer.arena, "libcupti.so.%d", major);
            library = dlopen(name, RTLD_NOW | loaded_only);
            for (size_t i = 0; !library && i < folders.count; i++)
                library = dlopen(path_join(&tracer.arena, folders.items[i], name),
                                 RTLD_NOW | loaded_only);
        }
    }
    return library;
}

static bool load_cupti(Error *error)
{
    void *library = open_cupti();
    if (!library)
        return error_set(error, "cannot time the GPU's work without CUPTI: install it (the CUDA "
                                "toolkit has it), or put its folder on LD_LIBRARY_PATH");
#define X(name)                                       \
    if (!(tracer.cupti.name = dlsym(library, #name))) \
        return error_set(error, "libcupti has no %s", #name);
    CUPTI_FUNCTIONS(X)
#undef X
    return true;
}

// The program's signals must go to its own threads.
static bool start_collector(Error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&ending, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&collector, NULL, keep_collecting, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || error_set(error, "cannot start a thread: %s", strerror(failure));
}

static bool start(const char *path, Error *error)
{
    if (!driver_load(error) || !load_cupti(error))
        return false;
    if (!(output.file = fopen(path, "we")))
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    setvbuf(output.file, NULL, _IONBF, 0);
    const char *program = tracer.status->program;
    tracer_write((TraceRecord){TRACE_START, .number = TRACE_VERSION}, program, strlen(program));

    CUptiResult result = activity_start();
    if (result == CUPTI_SUCCESS)
        result = calls_start();
    const char *reason = "an unknown error";
    if (result != CUPTI_SUCCESS) {
        tracer.cupti.cuptiGetResultString(result, &reason);
        return error_set(error, "CUPTI would not start (%s); is another profiler running?", reason);
    }
    return start_collector(error) && !atexit(finish);
}

// The driver calls this from cuInit.
__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    Error error = {0};
    const char *path = NULL;
    if (tracer.status || !settings_import(&tracer.arena, &tracer.settings, &error))
        return 1;
    tracer.status = status_create(&tracer.arena, tracer.settings.folder, &path, &error);
    if (!tracer.status)
        return 1;
    flush_on_signals();
    if (!start(path, &error))
        tracer_report(&error);
    return 1;
}
