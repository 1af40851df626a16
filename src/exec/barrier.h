// A block's 16 barriers. As on the hardware they count warps: a warp arrives once all its lanes
// that have not exited are waiting, in whichever branch, and a warp that exits is no longer
// expected.
#pragma once

#include "exec/state.h"

// Any bar or barrier that waits for other warps.
Handler barrier_wait;
// For a team whose live lanes have all come to __syncthreads at once, with the barrier's number in
// the operation's first slot. It stays one part, and just gets no turn until the barrier is
// complete.
const Op *barrier_wait_as_one(Team *team, const Op *op, Stint stint);

// Ends the stint of some members, and starts their next.
INLINE Stint barrier_end_stint(Team *team, uint32_t members)
{
#ifdef __AVX512F__
    __m512i now = *(__m512i *)team->identity.work, *then = (__m512i *)team->work_at_barrier;
    __m512i work = _mm512_maskz_sub_epi64(members, now, *then);
    *then = _mm512_add_epi64(*then, work);
    return (Stint){_mm512_reduce_add_epi64(work), _mm512_reduce_max_epu64(work)};
#else
    Stint stint = {0};
    EACH_MEMBER (member, members) {
        uint64_t work = team->identity.work[member] - team->work_at_barrier[member];
        team->work_at_barrier[member] = team->identity.work[member];
        stint.total += work;
        stint.longest = MAX(stint.longest, work);
    }
    return stint;
#endif
}

// The instructions by which `warps` warps were ahead of the slowest, summed.
static inline uint64_t stint_idle(Stint stint, unsigned warps)
{
    return stint.longest * warps - stint.total;
}

// Gives bar.arrive and bar.warp.sync their meaning. False for a barrier that needs a handler above.
bool barrier_choose(const PtxInstruction *instruction, Semantic *semantic);
// Whether it names a number of threads. Such a barrier can complete at any warp, so a kernel with
// one keeps its warps apart.
bool barrier_names_count(const PtxInstruction *instruction);

// After a team's turn: counts each member whose live lanes all wait at one barrier.
void barrier_count_arrivals(Team *team);
// After warps have exited: releases the barriers that were waiting only for them.
void barrier_release_finished(Block *block);
// Before a team's turn: lets its members that have been released run again.
void barrier_wake_released(Team *team);
