// Runs an instruction's Semantic for one warp. A Semantic knows nothing of slots: it reads and
// writes the worker's rows, one for each operand, of 64 bits a lane.
#pragma once

#include "exec/state.h"

// Copies the sources of the lanes in `mask` from their slots to the rows.
INLINE void rows_gather(Warp *warp, const Plain *plain, LaneMask mask)
{
    for (unsigned i = plain->result_count; i < plain->value_count; i++) {
        SlotValue value = plain->values[i];
        uint64_t *restrict row = warp->worker->rows[i];
        if (mask != ALL_LANES)
            EACH_ACTIVE_LANE (lane, mask)
                row[lane] = value_read(warp, &value, lane);
        else if (value.is_wide)
            VECTOR_LANES (lane)
                row[lane] =
                    ((wide(warp, value.slot)[lane] ^ value.flip) + value.offset) & value.keep;
        else
            VECTOR_LANES (lane)
                row[lane] =
                    ((narrow(warp, value.slot)[lane] ^ value.flip) + value.offset) & value.keep;
    }
}

// Copies their results back.
INLINE void rows_scatter(Warp *warp, const Plain *plain, LaneMask mask)
{
    for (unsigned i = 0; i < plain->result_count; i++) {
        SlotValue value = plain->values[i];
        const uint64_t *row = warp->worker->rows[i];
        if (mask != ALL_LANES || value.is_predicate)
            EACH_ACTIVE_LANE (lane, mask)
                value_write(warp, &value, lane, row[lane]);
        else if (value.is_wide)
            VECTOR_LANES (lane)
                wide(warp, value.slot)[lane] = row[lane];
        else
            VECTOR_LANES (lane)
                narrow(warp, value.slot)[lane] = (uint32_t)(row[lane] & value.keep);
    }
}

// False if the instruction has ended the launch.
static inline bool rows_run(Warp *warp, const Op *op, LaneMask mask)
{
    const Plain *plain = op->plain;
    LaneRow *rows = warp->worker->rows;
    SemanticCall call = {plain->instruction,
                         plain->semantic.form,
                         mask,
                         (const LaneRow *)rows + plain->result_count,
                         rows,
                         &warp->carry,
                         warp};
    warp->worker->op = op;
    return plain->semantic.run(&call);
}
