// The calls by which warplint reads the time, or waits until one. Use only these in code that runs
// inside the user's program: under `--clock model` libc's names lead to the modelled clock there.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

typedef struct RealTime {
    __typeof__(clock_gettime) *clock_gettime;
    __typeof__(clock_nanosleep) *clock_nanosleep;
    __typeof__(pthread_cond_clockwait) *pthread_cond_clockwait;
    __typeof__(pthread_mutex_clocklock) *pthread_mutex_clocklock;
    __typeof__(sem_clockwait) *sem_clockwait;
} RealTime;

extern RealTime real_time;

struct timespec real_time_after(time_t seconds); // by CLOCK_MONOTONIC
