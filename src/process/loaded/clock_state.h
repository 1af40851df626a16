// What the files of the modelled clock's library (process/model_clock.h) share. Nothing here locks
// or allocates, since a signal handler may ask the time.
#pragma once

#include "process/model_clock.h"

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))
#define SECOND INT64_C(1000000000)

// The function that one of ours stands in front of.
#define NEXT(name)                           \
    ({                                       \
        static void *_Atomic found;          \
        if (!found)                          \
            found = dlsym(RTLD_NEXT, #name); \
        (__typeof__(&(name)))(void *)found;  \
    })

static inline int64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

bool clock_is_wall(clockid_t id); // it tells the time of day, or the time since some moment
int64_t clock_real(clockid_t id);
// What the program is told. `id` is a wall clock, or that of this process's or thread's CPU time.
int64_t clock_modelled(clockid_t id);
bool clock_stands(void);
// Whether a wait that is over in real time should go on until it is over by the modelled clock.
bool clock_prolongs_waits(void);
