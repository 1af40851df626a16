// The tracer: a library that the driver loads into the user's program (CUDA_INJECTION64_PATH),
// where CUPTI tells it of each call to the driver and of the time that each kernel and copy took.
// That needs no hardware counter and no privilege, and works whichever runtime the program uses.
//
// It never changes what the program computes: it only reads device memory, and waits only for the
// stream of a launch that it captures. If it cannot capture a launch, it says why, and goes on.
//
// Each of its parts uses only those below it:
//
//     start.c     the entry point
//     calls       the host's calls to the driver
//     launch      which launches to capture
//     snapshot    the memory of a capture
//     code        the PTX of a capture
//     mappings    the address ranges that the program maps itself
//     collector   the thread that saves the trace
//     activity    the device's work, and its times
//     tracer      the shared state and the trace's file, which this header declares
#pragma once

#include "gpu/card.h"
#include "gpu/trace.h"
#include "process/settings.h"
#include "process/status.h"

#include <cupti.h>
#include <pthread.h>

#define CUPTI_FUNCTIONS(X)                        \
    X(cuptiGetResultString)                       \
    X(cuptiGetCallbackName)                       \
    X(cuptiSubscribe)                             \
    X(cuptiEnableCallback)                        \
    X(cuptiActivityRegisterCallbacks)             \
    X(cuptiActivityEnable)                        \
    X(cuptiActivityDisable)                       \
    X(cuptiActivityConfigureUnifiedMemoryCounter) \
    X(cuptiActivityGetNextRecord)                 \
    X(cuptiActivityGetNumDroppedRecords)          \
    X(cuptiActivityFlushAll)

typedef struct Cupti {
#define X(name) __typeof__(name) *name;
    CUPTI_FUNCTIONS(X)
#undef X
} Cupti;

typedef struct Tracer {
    RunSettings settings;
    ProcessStatus *status;
    Cupti cupti;
    // Guards the arena, and the state of calls.c and of the parts that capture. CUPTI may be
    // flushed while it is held, so activity.c never takes it.
    pthread_mutex_t lock;
    Arena arena;
} Tracer;

extern Tracer tracer;
// Set while this thread is in the tracer, so that our own calls to the driver are not traced.
extern _Thread_local bool tracer_is_calling;

bool tracer_open_file(const char *path, Error *error);

// These three are safe from any thread. A record, with `size` bytes of text after it, waits in
// memory until tracer_save_records.
void tracer_write(TraceRecord record, const void *text, size_t size);
void tracer_save_records(void);
void tracer_report(const Error *problem); // to warplint; only the first is kept

// The key's number in a map that numbers its keys from 0, as they come.
uint32_t tracer_number(Arena *arena, Map *numbers, const void *key, size_t size);
