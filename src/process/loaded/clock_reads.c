// Part of the modelled clock (process/model_clock.h): the calls of libc that tell the time. C++'s
// clocks, omp_get_wtime, MPI_Wtime and Python's `time` all come here.
#include "process/loaded/clock_state.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <unistd.h>

static struct timeval timeval_of(int64_t nanoseconds)
{
    return (struct timeval){nanoseconds / SECOND, nanoseconds % SECOND / 1000};
}

EXPORT int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (!clock_is_wall(clock_id) && clock_id != CLOCK_PROCESS_CPUTIME_ID &&
        clock_id != CLOCK_THREAD_CPUTIME_ID)
        return NEXT(clock_gettime)(clock_id, tp);
    *tp = timespec_of(clock_modelled(clock_id));
    return 0;
}

EXPORT int timespec_get(struct timespec *ts, int base)
{
    if (base != TIME_UTC)
        return NEXT(timespec_get)(ts, base);
    *ts = timespec_of(clock_modelled(CLOCK_REALTIME));
    return base;
}

// It has a name of its own here, since libc's header says that `time` is never null, and it may be.
EXPORT int get_time_of_day(struct timeval *time, void *zone) __asm__("gettimeofday");

EXPORT int get_time_of_day(struct timeval *time, void *zone)
{
    if (time)
        *time = timeval_of(clock_modelled(CLOCK_REALTIME));
    return zone ? NEXT(gettimeofday)(&(struct timeval){0}, zone) : 0;
}

EXPORT time_t time(time_t *timer)
{
    time_t seconds = clock_modelled(CLOCK_REALTIME) / SECOND;
    return timer ? *timer = seconds : seconds;
}

EXPORT int ftime(struct timeb *timebuf)
{
    struct timeval now = timeval_of(clock_modelled(CLOCK_REALTIME));
    *timebuf = (struct timeb){now.tv_sec, (unsigned short)(now.tv_usec / 1000)};
    return 0;
}

EXPORT clock_t clock(void)
{
    return clock_modelled(CLOCK_PROCESS_CPUTIME_ID) / (SECOND / CLOCKS_PER_SEC);
}

// These two give all CPU time as the user's: the system's share of it is mostly the emulation's.

EXPORT clock_t times(struct tms *buffer)
{
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    NEXT(times)(buffer);
    if (buffer) {
        buffer->tms_utime = clock_modelled(CLOCK_PROCESS_CPUTIME_ID) / tick;
        buffer->tms_stime = 0;
    }
    return clock_modelled(CLOCK_MONOTONIC) / tick;
}

EXPORT int getrusage(__rusage_who_t who, struct rusage *usage)
{
    int failure = NEXT(getrusage)(who, usage);
    if (!failure && who != RUSAGE_CHILDREN) {
        usage->ru_utime = timeval_of(clock_modelled(who == RUSAGE_SELF ? CLOCK_PROCESS_CPUTIME_ID
                                                                       : CLOCK_THREAD_CPUTIME_ID));
        usage->ru_stime = (struct timeval){0};
    }
    return failure;
}
