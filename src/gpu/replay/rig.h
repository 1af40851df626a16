// A Rig is a captured launch set up on the card, in the child process that replays it.
//
// All the capture's regions lie in one allocation, a *slab*, with guard bytes between them. There
// are three slabs: the inputs, the original's results, and the live one that launches run on.
#pragma once

#include "gpu/card.h"
#include "gpu/replay.h"
#include "support/map.h"

enum { RIG_MOST_POISONED = 64 };

typedef enum SpanUse {
    SPAN_UNTESTED,
    SPAN_KEPT, // read, or not touched at all
    SPAN_WRITE_ONLY,
} SpanUse;

// Memory that is shared with the parent, and so outlasts a child. Filling a span with poison may
// make the kernel fault or hang. Such a test is marked here first, so that the next child does not
// repeat it.
typedef struct RigNotes {
    SpanUse uses[RIG_MOST_POISONED];
    double original_us;   // once the original has run
    double check_seconds; // how long checking the original takes, on the host's clock
    _Atomic bool testing;
    _Atomic unsigned tests; // begun so far
} RigNotes;

// A part of a slab that is checked as one. The slab is cut at each region's ends and wherever an
// argument points, since a framework carves many arrays from one allocation.
typedef struct RigSpan {
    uint64_t offset, size;
    bool may_poison; // it holds data, and neither pointers nor constants
    bool is_guard;
    bool unsteady; // the original does not repeat it bit for bit
    bool restored; // it is reset before every launch, which both reads and writes it
} RigSpan;

typedef struct Rig {
    Arena arena;
    const ReplaySettings *settings;
    RigNotes *notes;
    Card card;
    CUfunction evict, compare, judge_poison;
    CUdeviceptr inputs, expected, live, flags, evict_buffer;
    uint64_t size, evict_size;
    uint64_t *offsets; // of each region in a slab
    CUtexObject *textures;
    ARRAY(RigSpan) spans;
    Map modules; // by the hash of the cubin
    bool dirty;  // `live` may differ from the inputs anywhere
} Rig;

// A launch that is loaded and ready.
typedef struct RigLaunch {
    const ReplayLaunch *launch;
    CUfunction function;
    uint8_t *parameters;
    uint64_t *addresses; // of each region; a variable is in its module
} RigLaunch;

// In memory.c. A failure is recorded in the card, whose later calls then do nothing.
void rig_lay_out(Rig *rig);
bool rig_load(Rig *rig, Arena *arena, const ReplayLaunch *launch, RigLaunch *loaded);
void rig_copy(Rig *rig, CUdeviceptr to, CUdeviceptr from, uint64_t offset, uint64_t size);
// Resets the inputs that the last launch may have changed.
void rig_restore(Rig *rig);
// Copies `__device__` and `__constant__` variables from the live slab into the launch's module, or
// back.
void rig_move_variables(Rig *rig, const RigLaunch *loaded, bool into_module);
void rig_launch(Rig *rig, const RigLaunch *loaded);

// In check.c. rig_open sets the rig up, and learns what the original launch does.
bool rig_open(Rig *rig, Error *error);
ReplayResult rig_check(Rig *rig, const RigLaunch *loaded);

// In measure.c.
double rig_time_us(Rig *rig, const RigLaunch *loaded);
bool rig_watts(Rig *rig, const RigLaunch *loaded, double *watts, Error *error);
