// A stage is the memory of one planned launch. Made-up data is written a page at a time, when the
// kernel first touches it, so a buffer may be far larger than the host's memory.
#pragma once

#include "check/plan.h"
#include "exec/texture.h"
#include "observe/announce.h"
#include "support/bits.h"
#include "support/map.h"

typedef struct Stage {
    Arena arena;
    const Subject *subject;
    Plan *plan;
    Memory *memory;
    // A rehearsal gives every buffer ample room, and leaves in the plan how much of it was used.
    bool is_rehearsal;
    double deadline;        // by process_clock; 0 for none
    Observers *observers;   // to tell of the buffers; null for a launch outside a session
    int64_t largest_buffer; // a rehearsal stops if it needs more; 0 for no limit

    struct StagedArgument *arguments; // one for each argument, and one that loaded pointers lead to
    uint32_t shared_start, shared_slice;
    ExecObserver hooks;
    atomic_bool stop;
    bool is_too_large;
    bool has_later_work; // a block other than the first has touched memory
    Map filled;          // the pages that have been touched
    Map writers;         // by address: the warp of the first block that last stored there
    uint64_t accesses, stores, repeated_stores; // the last two in the first block, by lane
} Stage;

// Given the members down to `largest_buffer`, makes the buffers and completes `launch`, which must
// run on one worker. Close the stage even if this fails.
bool stage_open(Stage *stage, ExecModule *module, uint32_t shared_start, ExecLaunch *launch,
                Error *error);
void stage_close(Stage *stage);

static inline uint64_t stage_pages(const Stage *stage)
{
    return stage->filled.count;
}

// Whether the first block's threads stored over each other, as when there are too many for a tile.
static inline bool stage_overlaps(const Stage *stage)
{
    return 4 * stage->repeated_stores >= MAX(stage->stores, 1);
}
