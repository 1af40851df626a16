// Runs a captured launch again on the GPU, as it was or with changes, to check and to time it.
//
// A fault leaves a CUDA context useless and a hang leaves it busy, so the work is done in a child
// process, which is then simply replaced. This process never starts the driver itself.
#pragma once

#include "gpu/capture.h"
#include "gpu/difference.h"

typedef struct Replay Replay;

enum { REPLAY_ANY_CARVEOUT = -1 };

typedef struct ReplayLaunch {
    Bytes cubin;
    const char *symbol;
    Bytes parameters; // with the capture's own addresses
    Dim3 grid, block;
    uint32_t dynamic_shared;
    int32_t carveout; // percent of the L1 to give to shared memory
} ReplayLaunch;

typedef struct ReplaySettings {
    const Capture *capture;
    ReplayLaunch original;
    Bytes helpers; // CARD_REPLAY_KERNELS, compiled
    bool cold_caches;
    Precisions precisions;
    // Floats and doubles may differ by this much (support/tolerance.h) in buffers that the original
    // itself does not repeat bit for bit; with `lenient`, in all buffers.
    double tolerance;
    bool lenient;
} ReplaySettings;

typedef enum ReplayEnd {
    REPLAY_RIGHT,
    REPLAY_WRONG,
    REPLAY_REFUSED, // the driver would not load or launch it
    REPLAY_FAULTED,
    REPLAY_HUNG,
} ReplayEnd;

typedef struct ReplayResult {
    ReplayEnd end;
    double value;
    Error reason; // set unless it is right
} ReplayResult;

// Runs the original, to learn its results and which bytes it only writes. Those are poisoned before
// every check, so that a launch which does less cannot pass on what was there already.
Replay *replay_open(Arena *arena, const ReplaySettings *settings, Error *error);
// Ends the child. Any later call starts another.
void replay_rest(Replay *replay);
void replay_close(Replay *replay);

// Each of these restores the inputs first. The comment gives the result's value.
ReplayResult replay_check(Replay *replay, const ReplayLaunch *launch); // the largest difference
ReplayResult replay_time(Replay *replay, const ReplayLaunch *launch);  // one sample, in us
ReplayResult replay_power(Replay *replay, const ReplayLaunch *launch); // watts; takes half a second
