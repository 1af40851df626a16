// The core's state, and what it tells `warplint run` through the status file.
#include "standin/core/state.h"

#include "process/real_time.h"
#include "standin/core/host_clock.h"

#include <math.h>
#include <unistd.h>

CoreState core = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
_Thread_local LibraryCall caller;

void state_unlock(void)
{
    pthread_mutex_unlock(&core.lock);
    while (core.phase == PHASE_SIGNALLED)
        pause();
}

void state_wait(pthread_cond_t *condition, double until)
{
    host_clock_wait(true);
    if (isinf(until)) {
        pthread_cond_wait(condition, &core.lock);
    } else {
        struct timespec moment = {(time_t)until, (long)(fmod(until, 1) * 1e9)};
        real_time.pthread_cond_clockwait(condition, &core.lock, CLOCK_MONOTONIC, &moment);
    }
    host_clock_wait(false);
}

void state_report(const Error *problem)
{
    if (core.status->problem.code == EXIT_DONE)
        core.status->problem = *problem;
}

void state_remark(const char *format, ...)
{
    if (*core.status->remark)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(core.status->remark, sizeof core.status->remark, format, arguments);
    va_end(arguments);
}
