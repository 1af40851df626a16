// Asks Linux for this process's time and cores, and ends the process by a signal or a status.
#include "process/process.h"

#include "process/real_time.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

RealTime real_time = {clock_gettime, clock_nanosleep, pthread_cond_clockwait,
                      pthread_mutex_clocklock, sem_clockwait};

struct timespec real_time_after(time_t seconds)
{
    struct timespec moment;
    real_time.clock_gettime(CLOCK_MONOTONIC, &moment);
    moment.tv_sec += seconds;
    return moment;
}

double process_clock(void)
{
    struct timespec now = real_time_after(0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

size_t process_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

void process_catch(const int *numbers, size_t count, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
    for (size_t i = 0; i < count; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) // as under nohup
            sigaction(numbers[i], &action, NULL);
}

void process_die_of(int number)
{
    sigset_t just_that;
    sigemptyset(&just_that);
    sigaddset(&just_that, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &just_that, NULL);
    raise(number);
    _exit(128 + number); // a container's first process does not die of its own signals
}

void process_end_as(int wait_status)
{
    if (WIFEXITED(wait_status))
        _exit(WEXITSTATUS(wait_status));
    prctl(PR_SET_DUMPABLE, 0); // our core would replace the one that matters
    process_die_of(WTERMSIG(wait_status));
}
