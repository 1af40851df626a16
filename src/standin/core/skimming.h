// The core's part in --skim: copies and memsets that cost little at any size, and what `warplint
// run` is told. Each of these does nothing without --skim.
#pragma once

#include "observe/observer.h"

// Call before a copy is recorded. Sets its `contents`, and returns whether its bytes are to move.
bool skimming_plan_copy(HostWrite *copy);
// Each returns true if it has dealt with the bytes, and false if the caller is to.
bool skimming_copy(const HostWrite *copy, char *to);
bool skimming_set(const HostWrite *set, char *to, unsigned value, unsigned element_size);

// The host may now read what launches wrote to pinned and managed memory.
void skimming_after_wait(uint32_t site);
void skimming_release(const Buffer *buffer);
// These may end the process, if the program seems to wait for results that will never come. The
// second is for any moment at which the program is not in the core.
void skimming_after_launch(void);
void skimming_look_in(void);
