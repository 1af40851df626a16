// Turns a tap's sum of costs into counters.
#include "observe/counting/tap.h"

static double summed(const Tap *tap, unsigned field)
{
    return (double)tap->sum[field];
}

// Global and local requests, and textures, share the L1 and the way to L2.
static void add_l1_requests(Tap *tap, double requests)
{
    Counters *counters = &tap->counters;
    double sectors = summed(tap, COST_SECTORS), ideal = summed(tap, COST_IDEAL);
    AccessKind kind = tap->summed.kind;
    bool is_local = tap->summed.space == PTX_LOCAL;
    if (access_writes(kind)) {
        counters->l2_write_sectors += sectors;
        counters->l2_write_lines += summed(tap, COST_LINES);
        counters->l2_partial_lines += summed(tap, COST_PARTIAL);
    }
    if (kind != ACCESS_LOAD && kind != ACCESS_STORE) {
        counters->texture_requests += requests;
        counters->texture_sectors += sectors;
        return;
    }
    counters->l1_lines += summed(tap, COST_LINES);
    counters->l1_wavefronts += summed(tap, COST_WAVEFRONTS);
    if (is_local && kind == ACCESS_LOAD) {
        counters->local_load_requests += requests;
        counters->local_load_sectors += sectors;
    } else if (is_local) {
        counters->local_store_requests += requests;
        counters->local_store_sectors += sectors;
    } else if (kind == ACCESS_LOAD) {
        counters->global_load_requests += requests;
        counters->global_load_sectors += sectors;
        counters->global_load_sectors_ideal += ideal;
        counters->uniform_requests += requests > 0 ? summed(tap, COST_UNIFORM) : 0;
    } else {
        counters->global_store_requests += requests;
        counters->global_store_sectors += sectors;
        counters->global_store_sectors_ideal += ideal;
    }
}

void tap_flush(Tap *tap)
{
    tap_settle_repeats(tap);
    tap_settle_batch(tap);
    if (!tap->sum[COST_REQUESTS])
        return;
    Counters *counters = &tap->counters;
    double requests = tap->summed.continues ? 0 : summed(tap, COST_REQUESTS);
    if (tap->summed.space == PTX_SHARED) {
        *(tap->summed.kind == ACCESS_LOAD ? &counters->shared_load_instructions
                                          : &counters->shared_store_instructions) += requests;
        counters->shared_wavefronts += summed(tap, COST_WAVEFRONTS);
        counters->shared_wavefronts_ideal += summed(tap, COST_IDEAL);
    } else if (tap->summed.space == PTX_CONST) {
        counters->constant_requests += requests;
        counters->constant_passes += summed(tap, COST_WAVEFRONTS);
        counters->constant_misses += summed(tap, COST_PARTIAL);
    } else {
        add_l1_requests(tap, requests);
    }
    tap->sum = (TapSum){0};
}

void tap_clear(Tap *tap)
{
    *tap = (Tap){.batch = tap->batch, .crowd = tap->crowd};
}
