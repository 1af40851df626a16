// Follows data through a running program, and leaves verdicts on its event log: results that
// nothing read, copies that changed nothing, launches that could have been one kernel.
// Whenever it cannot tell, it gives no verdict.
#pragma once

#include "observe/observer.h"

typedef struct Dataflow Dataflow;

typedef struct DataCopy {
    DataEnd from, to;
    bool dense;        // every byte of the ranges moves: there are no gaps between rows
    const void *bytes; // the source's, which may have been set aside; null if they are in place
} DataCopy;

typedef struct DataLaunch {
    Dim3 grid, block;
    bool prints; // or has another effect that memory does not show
    double estimated_us;
} DataLaunch;

// The result lives as long as the process, and so must the log and the arena that it grows in.
Dataflow *dataflow_create(Arena *arena, EventLog *log, const Device *device);

// Each of these adds the call to the log. Call dataflow_copy before the bytes move.
void dataflow_copy(Dataflow *flow, const Call *call, const DataCopy *copy, double device_us);
void dataflow_set(Dataflow *flow, const Call *call, DataEnd to, bool dense, double device_us);
void dataflow_launch(Dataflow *flow, const Call *call, const DataLaunch *launch);

// Around a launch, before dataflow_launch: its observer, and then what it touched (null if
// unknown). Other calls may come between the two if the launch waits for them.
ExecObserver dataflow_watch(Dataflow *flow, const Call *call, Dim3 grid);
const BufferUses *dataflow_watched(Dataflow *flow);

void dataflow_release(Dataflow *flow, const Buffer *buffer); // before it is freed
void dataflow_finish(Dataflow *flow); // the program has ended: what is unread stays so
