// Watches launches, and gives each memory instruction its counters: those counted on every access,
// and those that the cache models estimate. The results are the same for any number of workers.
#pragma once

#include "exec/exec.h"
#include "model/workload.h"
#include "observe/counting/l1.h"

typedef struct Recorder Recorder;

// How many of the blocks that run are counted.
typedef enum Coverage {
    COVER_ALL,
    COVER_A_SAMPLE, // some hundreds; L2 is shown them all
    COVER_A_GLANCE, // a few, other ones each time; L2 is not shown the launch
} Coverage;

typedef struct RecorderLaunch {
    L1Launch shape;
    SiteRecord *records; // by site number, for what is seen in this launch
    Arena *arena;        // for the records' samples
    bool trace_l1;       // which takes samples too
    bool take_samples;
    Coverage coverage;
    bool cold; // L2 starts empty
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
// `executed` is by listing index, for the whole grid.
Recording recorder_count(Recorder *recorder, const ExecCount *executed);
// Then, and optionally after a glance: adds what the caches make of the counts. `records` have
// those counts, and each site's latest outcome in L1.
void recorder_estimate(Recorder *recorder, SiteRecord *records);
