// Ending a launch early, with a message that says in which thread. When several blocks fail, the
// lowest one's failure is told, whichever worker came first.
#pragma once

#include "exec/state.h"

// Returns null, for a handler to return.
__attribute__((format(printf, 5, 6))) const Op *failure_in_lane(Warp *warp, const Op *op,
                                                                unsigned lane, ExecStatus status,
                                                                const char *format, ...);
// The block's warps wait at different barriers.
void failure_by_deadlock(const Block *block);
// All `running` blocks poll in vain, and the `unstarted` ones have no room on the device.
void failure_by_waiting(const Stall *stall, uint64_t running, uint64_t unstarted);
// The launch's `stop` was set.
void failure_by_request(const Block *block);
