// The tracer: a library that the driver loads into the user's program (CUDA_INJECTION64_PATH),
// where CUPTI tells it of each call to the driver and of the time that each kernel and copy took.
// That needs no hardware counter and no privilege, and works whichever runtime the program uses.
//
// It never changes what the program computes: it only reads device memory, and waits only for the
// stream of a launch that it captures. Whatever it cannot capture, it says why, and goes on.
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
    // Guards the arena and all that calls.c, code.c and launch.c keep. CUPTI may be flushed while
    // it is held, so activity.c never takes it.
    pthread_mutex_t lock;
    Arena arena;
} Tracer;

extern Tracer tracer;
extern _Thread_local bool tracer_is_calling; // so the calls that this thread makes are our own

// tracer.c. Each is safe from any thread.
void tracer_write(TraceRecord record, const void *text, size_t size);
void tracer_collect(void); // the work that has ended reaches the file
void tracer_report(const Error *problem);
_Noreturn void tracer_end_process(void);

// activity.c
CUptiResult activity_start(void);
// Call it before launching a kernel that another could join: it may wait for those that are
// running.
void activity_allow_overlap(void);
void activity_watch_managed_memory(void);
void activity_count_dropped(CUcontext context, uint32_t stream); // since it was last called

// calls.c
CUptiResult calls_start(void);
