// Times that a launch cannot beat, however its warps overlap: those of the link to the host, of the
// device heap, of fetching its code, and of blocks that take turns. Few kernels come near any, and
// one that does is ruled by it, so they are kept apart from the queues of estimate.c.
#pragma once

#include "model/estimate.h"

// How a launch lies on its busiest SM.
typedef struct Layout {
    double rounds, resident; // blocks in all, and at a time
    double active_sms;
} Layout;

// `cycles` is a launch's time without these limits. Returns it with them, and notes each.
double rare_limits_apply(const Device *device, const Workload *workload, Layout layout,
                         double cycles, Estimate *result);
