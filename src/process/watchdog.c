// Times the steps of warplint's own work. Against the time limit, a step is charged only for the
// time in which the worker computes. So a busy machine, Ctrl-Z, or a pager that is slow to take the
// report does not make it late.
#include "process/watchdog.h"

#include "support/bits.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

enum { SECONDS_PAST_LIMIT = 5, SECONDS_AFTER_INTERRUPT = 2, SECONDS_TO_WRAP_UP = 2 };

// In memory that the guardian's three processes share.
typedef struct WatchdogState {
    double time_limit, tool_limit;
    atomic_uint step, overdue_step;
    atomic_int interrupts;
    atomic_bool interrupts_are_heeded;
} WatchdogState;

static WatchdogState unwatched = {.step = 1}, *watch = &unwatched;
static atomic_bool was_cut_short;

bool watchdog_start(double time_limit, double tool_limit, Error *error)
{
    WatchdogState *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(error, "cannot map memory: %s", strerror(errno));
    *shared = (WatchdogState){time_limit, tool_limit, .step = 1};
    watch = shared;
    return true;
}

double watchdog_tool_limit(void)
{
    return watch->tool_limit;
}

void watchdog_begin_step(void)
{
    watch->step++;
}

bool watchdog_is_overdue(void)
{
    if (watch->overdue_step == watch->step)
        was_cut_short = true;
    return was_cut_short;
}

static bool fail_as_late(Error *error)
{
    return watch->interrupts
               ? error_set_program(error, "interrupted")
               : error_set_program(error, "the analysis ran past the time limit of %g s",
                                   watch->time_limit);
}

bool watchdog_check(Error *error)
{
    return !was_cut_short || fail_as_late(error);
}

void watchdog_note_interrupt(void)
{
    watch->interrupts++;
}

int watchdog_interrupts(void)
{
    return watch->interrupts;
}

void watchdog_heed_interrupts(void)
{
    watch->interrupts_are_heeded = true;
}

bool watchdog_interrupts_are_heeded(void)
{
    return watch->interrupts_are_heeded;
}

// How far a clock has moved on since `*last`, which is then brought up to date.
static double advance(clockid_t clock, double *last)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return 0;
    double before = *last;
    *last = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    return before ? *last - before : 0;
}

bool watchdog_watch(pid_t worker, Error *error)
{
    static double wall_clock, work_clock, computed, since_interrupt;
    static unsigned step;
    clockid_t worker_clock;
    double passed = advance(CLOCK_MONOTONIC, &wall_clock);
    double worked =
        clock_getcpuclockid(worker, &worker_clock) ? 0 : advance(worker_clock, &work_clock);
    computed += MIN(passed, worked);
    since_interrupt += watch->interrupts ? passed : 0;
    if (step != watch->step) {
        step = watch->step;
        computed = since_interrupt = 0;
    }
    double lateness = since_interrupt - SECONDS_AFTER_INTERRUPT;
    if (watch->time_limit)
        lateness = MAX(lateness, computed - watch->time_limit - SECONDS_PAST_LIMIT);
    if (lateness > 0)
        watch->overdue_step = step;
    return lateness <= SECONDS_TO_WRAP_UP || fail_as_late(error);
}
