// The least time that some work can take on a device, however it is written and launched.
#pragma once

#include "model/estimate.h"

typedef struct Floor {
    double us;   // over all the launches
    Bound bound; // the busiest unit, unless start-up is most of the floor
} Floor;

// The start-up of each launch, and then the busiest unit with the work spread over all SMs.
Floor floor_of(const Device *device, const Workload *workload);
