// No workers can share a replay of L2, so those of a launch would all wait for it. But a program's
// launches mostly come round in a cycle, and touch the same lines each time. So the launching
// thread replays what it expects while its helpers run the launch, and undoes that if their logs
// then differ.
#pragma once

#include "observe/counting/l1.h"
#include "observe/counting/l2.h"

enum { KEPT_SEQUELS = 32 };

// The launch that last came in some situation, which is its shape and the launch before it.
typedef struct Sequel {
    uint64_t situation, key; // hashes; the second is of all that its replay depends on
    bool is_kept;            // it came twice, and the rest is filled in
    L2Launch order;
    L2Sample sample;
    Keeping room;
} Sequel;

// A zeroed one is ready to use.
typedef struct Foresight {
    Arena arena;
    uint64_t situation; // of the launch between foresight_begin and foresight_end; else 0
    uint64_t last_key;
    Sequel sequels[KEPT_SEQUELS];
} Foresight;

// Call it while the launch runs, if all its blocks do and l2_replay is to follow.
void foresight_begin(Foresight *foresight, L2 *l2, const L1Launch *shape);
// Then call this once the logs are closed, with the sum of their hashes.
void foresight_end(Foresight *foresight, L2 *l2, const L2Launch *order, uint64_t logs_hash);
void foresight_free(Foresight *foresight);
