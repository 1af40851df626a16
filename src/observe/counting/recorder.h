// A recorder counts one session's launches. It gives each memory instruction its counters: those
// counted on every access, and those that the models of L1 and L2 estimate. The results are the
// same for any number of workers.
#pragma once

#include "exec/exec.h"
#include "model/workload.h"
#include "observe/counting/l1.h"
#include "observe/counting/partial.h"
#include "observe/keeping.h"

typedef struct Recorder Recorder;

// How many of the blocks that run are counted.
typedef enum Coverage {
    COVER_ALL,
    COVER_A_SAMPLE, // some hundreds; the model of L2 still sees all blocks
    COVER_A_GLANCE, // a few, which `glance` picks; the launch leaves nothing in L2
} Coverage;

// How one launch is to be counted.
typedef struct RecorderLaunch {
    L1Launch shape;
    SiteRecord *records; // by site number, for what is seen in this launch
    Arena *arena;        // for the records' samples
    bool trace_l1;       // replay some blocks through the model of L1, and take samples too
    bool take_samples;   // keep the addresses of a few warps
    Coverage coverage;
    unsigned glance;      // 0 unless it is one
    bool cold;            // L2 starts empty
    const GridPart *part; // null unless the blocks are chosen as the launch goes on
} RecorderLaunch;

typedef struct RecordedUse {
    const Buffer *buffer;
    bool read, written;
} RecordedUse;

// What was seen of a launch as a whole.
typedef struct Recording {
    Imbalance imbalance;
    bool sampled;            // scaled up from some of the blocks
    const RecordedUse *uses; // oldest buffer first; valid until the next launch
    size_t use_count;
    double grid_scale; // with a part of the grid: its blocks for each that ran; else 0
} Recording;

Recorder *recorder_create(const Device *device, unsigned jobs);
void recorder_destroy(Recorder *recorder);
// Puts what the host has written into L2. `start` is a model address (sites.h).
void recorder_note_write(Recorder *recorder, uint64_t start, uint64_t size);
// The same for what a launch touched, or would have, if the recorder did not see all of it.
void recorder_note_unseen(Recorder *recorder, const BufferUses *uses);

// Each launch takes these three steps. The first returns the hooks to run it with.
ExecObserver recorder_begin(Recorder *recorder, const RecorderLaunch *launch);
// Between the first two: the blocks that must run for the L1 to be modelled. See l1_list_blocks.
size_t recorder_traced_blocks(const Recorder *recorder, uint64_t blocks[L1_MOST_BLOCKS + 1]);
// Likewise, while no block runs: where the global atomics have fallen so far.
void recorder_sum_atomics(const Recorder *recorder, Crowd *sum);
// Fills the launch's records. `executed` is by listing index, for the whole grid.
Recording recorder_count(Recorder *recorder, const ExecCount *executed);
// Adds what the caches make of the counts; after a glance it may be left out. `records` must hold
// those counts, and each site's latest outcome in L1, which may be from an earlier launch.
void recorder_estimate(Recorder *recorder, SiteRecord *records);

// What was counted of a launch, under each plan that it has run with. Null is none.
typedef struct KeptCounts KeptCounts;

// Adds the launch that was just counted. Call it before recorder_estimate.
KeptCounts *recorder_keep(Recorder *recorder, const Recording *recording, KeptCounts *kept,
                          Keeping *room);
// The counts that serve for a repeat with this plan, or null.
const KeptCounts *recorder_find_kept(const Recorder *recorder, const RecorderLaunch *launch,
                                     const KeptCounts *kept);
// Takes the place of the first two steps. The caches are replayed, since their state has moved on.
Recording recorder_repeat(Recorder *recorder, const RecorderLaunch *launch,
                          const KeptCounts *found);
