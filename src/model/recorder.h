// Watches launches, and gives each memory instruction its counters: those counted on every access,
// and those that the cache models estimate. The results are the same for any number of workers.
#pragma once

#include "model/l1.h"
#include "model/workload.h"

struct ExecCount;

typedef struct Recorder Recorder;

typedef struct RecorderLaunch {
    L1Launch shape;
    SiteRecord *records; // by site number: what is known from like launches, to be renewed
    bool trace_l1;       // otherwise each site fares in L1 as it did when last traced
    bool sample;         // count a sample of the blocks that run
    bool cold;           // L2 starts empty
} RecorderLaunch;

typedef struct RecordedUse {
    const Buffer *buffer;
    bool read, written;
} RecordedUse;

typedef struct Recording {
    Imbalance imbalance;
    bool sampled;            // scaled up from some of the blocks
    const RecordedUse *uses; // oldest buffer first; valid until the next launch
    size_t use_count;
} Recording;

Recorder *recorder_create(const Device *device, unsigned jobs);
void recorder_destroy(Recorder *recorder);
void recorder_note_write(Recorder *recorder, uint64_t start, uint64_t size); // model addresses

ExecObserver recorder_begin(Recorder *recorder, const RecorderLaunch *launch);
// `executed` is by listing index, for the whole grid. The records' new samples go in `arena`.
Recording recorder_end(Recorder *recorder, const struct ExecCount *executed, Arena *arena);
