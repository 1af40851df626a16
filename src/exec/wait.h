// What a warp does in a loop that polls memory. How often such a loop goes round in vain says
// nothing about the program, only about the order in which blocks ran here. So after one time round
// that does no work the warp goes quiet: until it works or leaves, nothing it does is counted, and
// its accesses are not reported. It also yields, so that the warp that it waits for can run.
//
// decode/spin.c finds these loops, and decode/emit.c puts the handlers below in and around them.
#pragma once

#include "exec/state.h"

Handler wait_enter_loop, wait_leave_loop;
Handler wait_begin_turn; // at the top of the loop, each time round
Handler wait_note_work;  // in a block that does more than wait
Handler wait_end_turn;   // jumps back to the top, or yields
// Stands before wait_end_turn if only the loop's registers can tell work from waiting: it has
// worked if it leaves them in a new state. A cycle of states, as when a warp polls several places
// in rotation, passes for a single time round.
Handler wait_watch_state;
// Stands before whatever reaches outside the block, and suspends a round that is not due: see
// round.h.
Handler wait_until_due;

// These count the fences, and the waits for other blocks, that hold up the whole block.
Handler wait_count_fence, wait_count_wait;

// The block's work, less what it did quietly. That stands still while all its warps only wait.
uint64_t wait_counted_work(const Block *block);
