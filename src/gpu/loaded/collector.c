// The thread that saves the trace. Since a thread does the saving, no signal handler is needed for
// a trace to survive its process.
#include "gpu/loaded/collector.h"

#include "gpu/loaded/activity.h"
#include "process/flush.h"

#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { COLLECT_EVERY_NS = 200000000, LAST_WAIT_MS = 2000 };

static pthread_t collector;
static sem_t ending;

static void collect(uint32_t flags)
{
    uint64_t launches = tracer.status->launches;
    tracer.cupti.cuptiActivityFlushAll(flags);
    activity_count_dropped(NULL, 0);
    tracer_save_records();
    tracer.status->saved_launches = launches;
}

void collector_collect(void)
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
        collector_collect();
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

void collector_end_process(void)
{
    finish();
    flush_all_streams();
    _exit(0);
}

// The thread blocks all signals, since the program's must go to its own threads.
bool collector_start(Error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&ending, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&collector, NULL, keep_collecting, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return error_set(error, "cannot start a thread: %s", strerror(failure));
    return !atexit(finish);
}
