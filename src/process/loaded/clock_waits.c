// Part of the modelled clock (process/model_clock.h): sleeps, and waits with a deadline. A deadline
// was worked out from the modelled clock, so the system is given the real one that is as far off.
// If the clock stands meanwhile, the wait goes on until it has caught up.
#include "process/loaded/clock_state.h"

#include "support/bits.h"

#include <errno.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <unistd.h>

enum { LEAST_WHILE_STANDING = 1000000 }; // or a wait that is nearly over would spin
#define NEVER (INT64_MAX / SECOND / 2)   // in seconds

// Any other is left to the system, which refuses it or waits for ever.
static bool is_ordinary(clockid_t id, const struct timespec *time)
{
    return clock_is_wall(id) && time && time->tv_sec >= 0 && time->tv_sec < NEVER &&
           time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}

static int64_t time_left(clockid_t id, const struct timespec *deadline)
{
    return nanoseconds_of(*deadline) - clock_modelled(id);
}

static const struct timespec *real_deadline(clockid_t id, const struct timespec *deadline,
                                            struct timespec *room)
{
    if (!is_ordinary(id, deadline))
        return deadline;
    int64_t left = time_left(id, deadline);
    if (left > 0 && clock_stands())
        left = MAX(left, LEAST_WHILE_STANDING);
    int64_t real = clock_real(id) + left;
    *room = timespec_of(MAX(real, 1));
    return room;
}

static bool is_early(clockid_t id, const struct timespec *deadline)
{
    return is_ordinary(id, deadline) && clock_prolongs_waits() && time_left(id, deadline) > 0;
}

// A condition variable or a timer does not say which clock it has, but the two lie decades apart.
static clockid_t clock_near(const struct timespec *deadline)
{
    int64_t between = (clock_real(CLOCK_MONOTONIC) + clock_real(CLOCK_REALTIME)) / 2 / SECOND;
    return deadline->tv_sec > between ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

// The result of `call`, which waits until `until`, once it is not a premature `timed_out`.
#define WAIT(id, deadline, call, timed_out)              \
    ({                                                   \
        const struct timespec *until;                    \
        struct timespec room;                            \
        __typeof__(call) result;                         \
        do {                                             \
            until = real_deadline(id, deadline, &room);  \
            result = call;                               \
        } while ((timed_out) && is_early(id, deadline)); \
        result;                                          \
    })

// ---- Sleeps

static int sleep_until(clockid_t id, const struct timespec *deadline)
{
    return WAIT(id, deadline, NEXT(clock_nanosleep)(id, TIMER_ABSTIME, until, NULL), !result);
}

EXPORT int clock_nanosleep(clockid_t clock_id, int flags, const struct timespec *req,
                           struct timespec *rem)
{
    if (flags & TIMER_ABSTIME)
        return sleep_until(clock_id, req);
    if (!is_ordinary(clock_id, req))
        return NEXT(clock_nanosleep)(clock_id, flags, req, rem);
    struct timespec deadline = timespec_of(clock_modelled(CLOCK_MONOTONIC) + nanoseconds_of(*req));
    int failure = sleep_until(CLOCK_MONOTONIC, &deadline);
    if (failure == EINTR && rem) {
        int64_t left = time_left(CLOCK_MONOTONIC, &deadline);
        *rem = timespec_of(MAX(left, 0));
    }
    return failure;
}

EXPORT int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    int failure = clock_nanosleep(CLOCK_MONOTONIC, 0, requested_time, remaining);
    errno = failure ?: errno;
    return failure ? -1 : 0;
}

EXPORT int usleep(useconds_t useconds)
{
    struct timespec time = timespec_of(useconds * INT64_C(1000));
    return nanosleep(&time, NULL);
}

EXPORT unsigned sleep(unsigned seconds)
{
    struct timespec time = {seconds};
    return nanosleep(&time, &time) ? (unsigned)time.tv_sec : 0;
}

EXPORT int thrd_sleep(const struct timespec *time_point, struct timespec *remaining)
{
    int failure = clock_nanosleep(CLOCK_MONOTONIC, 0, time_point, remaining);
    return !failure ? 0 : failure == EINTR ? -1 : -2;
}

// ---- Condition variables. To wait again here could miss a signal, so the caller is woken for
// nothing, as it must expect.

EXPORT int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock_id,
                                  const struct timespec *abstime)
{
    int result = NEXT(pthread_cond_clockwait)(
        cond, mutex, clock_id, real_deadline(clock_id, abstime, &(struct timespec){0}));
    return result == ETIMEDOUT && is_early(clock_id, abstime) ? 0 : result;
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                  const struct timespec *abstime)
{
    return pthread_cond_clockwait(cond, mutex, clock_near(abstime), abstime);
}

EXPORT int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time_point)
{
    int result = NEXT(cnd_timedwait)(
        cond, mutex, real_deadline(CLOCK_REALTIME, time_point, &(struct timespec){0}));
    return result == thrd_timedout && is_early(CLOCK_REALTIME, time_point) ? thrd_success : result;
}

// ---- Locks, semaphores, threads and queues

// A wait for one object, in its form that takes a clock and its form that does not.
#define TIMED(Object, object, with_clock, without, timed_out)                               \
    EXPORT int with_clock(Object object, clockid_t clockid, const struct timespec *abstime) \
    {                                                                                       \
        return WAIT(clockid, abstime, NEXT(with_clock)(object, clockid, until), timed_out); \
    }                                                                                       \
    EXPORT int without(Object object, const struct timespec *abstime)                       \
    {                                                                                       \
        return with_clock(object, CLOCK_REALTIME, abstime);                                 \
    }
#define RETURNS_TIMEOUT (result == ETIMEDOUT)
#define SETS_TIMEOUT (result < 0 && errno == ETIMEDOUT)

TIMED(pthread_mutex_t *, mutex, pthread_mutex_clocklock, pthread_mutex_timedlock, RETURNS_TIMEOUT)
TIMED(pthread_rwlock_t *, rwlock, pthread_rwlock_clockrdlock, pthread_rwlock_timedrdlock,
      RETURNS_TIMEOUT)
TIMED(pthread_rwlock_t *, rwlock, pthread_rwlock_clockwrlock, pthread_rwlock_timedwrlock,
      RETURNS_TIMEOUT)
TIMED(sem_t *, sem, sem_clockwait, sem_timedwait, SETS_TIMEOUT)

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *time_point)
{
    return WAIT(CLOCK_REALTIME, time_point, NEXT(mtx_timedlock)(mutex, until),
                result == thrd_timedout);
}

EXPORT int pthread_clockjoin_np(pthread_t th, void **thread_return, clockid_t clockid,
                                const struct timespec *abstime)
{
    return WAIT(clockid, abstime, NEXT(pthread_clockjoin_np)(th, thread_return, clockid, until),
                RETURNS_TIMEOUT);
}

EXPORT int pthread_timedjoin_np(pthread_t th, void **thread_return, const struct timespec *abstime)
{
    return pthread_clockjoin_np(th, thread_return, CLOCK_REALTIME, abstime);
}

EXPORT int mq_timedsend(mqd_t mqdes, const char *msg_ptr, size_t msg_len, unsigned msg_prio,
                        const struct timespec *abs_timeout)
{
    return WAIT(CLOCK_REALTIME, abs_timeout,
                NEXT(mq_timedsend)(mqdes, msg_ptr, msg_len, msg_prio, until), SETS_TIMEOUT);
}

EXPORT ssize_t mq_timedreceive(mqd_t mqdes, char *msg_ptr, size_t msg_len, unsigned *msg_prio,
                               const struct timespec *abs_timeout)
{
    return WAIT(CLOCK_REALTIME, abs_timeout,
                NEXT(mq_timedreceive)(mqdes, msg_ptr, msg_len, msg_prio, until), SETS_TIMEOUT);
}

// C++'s futures, and Rust's library, wait on a futex with no help from libc.
EXPORT long syscall(long sysno, ...)
{
    long word[6];
    va_list rest;
    va_start(rest, sysno);
    for (size_t i = 0; i < COUNT_OF(word); i++)
        word[i] = va_arg(rest, long);
    va_end(rest);
    if (sysno == SYS_clock_gettime && word[1])
        return clock_gettime((clockid_t)word[0], (struct timespec *)word[1]);
    if (sysno != SYS_futex || ((int)word[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET)
        return NEXT(syscall)(sysno, word[0], word[1], word[2], word[3], word[4], word[5]);
    clockid_t id = word[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    return WAIT(id, (const struct timespec *)word[3],
                NEXT(syscall)(sysno, word[0], word[1], word[2], until, word[4], word[5]),
                SETS_TIMEOUT);
}

// ---- Timers, which run in real time once they are set

static const struct itimerspec *real_setting(bool is_absolute, const struct itimerspec *setting,
                                             struct itimerspec *room)
{
    if (!is_absolute || !setting || !(setting->it_value.tv_sec || setting->it_value.tv_nsec))
        return setting;
    *room = *setting;
    real_deadline(clock_near(&setting->it_value), &setting->it_value, &room->it_value);
    return room;
}

EXPORT int timer_settime(timer_t timerid, int flags, const struct itimerspec *value,
                         struct itimerspec *ovalue)
{
    // Asked for no version, libc before 2.36 gives one with another kind of timer_t, if it has
    // that.
    __typeof__(timer_settime) *next = (__typeof__(next))dlvsym(RTLD_NEXT, __func__, "GLIBC_2.3.3");
    return (next ?: NEXT(timer_settime))(
        timerid, flags, real_setting(flags & TIMER_ABSTIME, value, &(struct itimerspec){0}),
        ovalue);
}

EXPORT int timerfd_settime(int ufd, int flags, const struct itimerspec *utmr,
                           struct itimerspec *otmr)
{
    return NEXT(timerfd_settime)(
        ufd, flags, real_setting(flags & TFD_TIMER_ABSTIME, utmr, &(struct itimerspec){0}), otmr);
}
