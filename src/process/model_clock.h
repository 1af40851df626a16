// How the stand-in drives the clock that the program reads under `--clock model`.
//
// That clock is a library in LD_PRELOAD (process/loaded/clock_state.c), which answers libc's calls
// about time. It runs as the real one does, but stands while work is emulated, and is then moved on
// by the time that the work takes in the model. Times are nanoseconds of CLOCK_MONOTONIC.
#pragma once

#include "process/real_time.h"

#include <stdbool.h>
#include <stdint.h>

// Zeroed, it runs. Processes that share one stand still together, and are moved on separately.
typedef _Atomic uint64_t ClockBrake;

typedef struct ModelClock {
    const RealTime *(*real)(void); // libc's own functions
    // The clock stands while any thread works for the stand-in, or the program waits for its queue.
    void (*set_working)(bool is_working); // of the calling thread
    void (*set_waiting)(bool is_waiting);
    void (*share)(ClockBrake *brake); // null for one of its own

    int64_t (*now)(void);
    int64_t (*last_read)(void);      // the latest time that the program has been told
    void (*move)(int64_t by);        // back too, though the program never sees it go back
    void (*promise)(int64_t moment); // it moves on to that moment when it is next read
} ModelClock;

// Its address is null if the library is not loaded.
__attribute__((weak, visibility("default"))) extern const ModelClock warplint_model_clock;
