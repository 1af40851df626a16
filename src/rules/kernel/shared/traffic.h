// What a group of launches asks of each buffer, beside what it touches there. That tells data that
// is read many times from data of which only a part is wanted.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Bytes, as they were recorded, summed over the launches.
typedef struct ArrayTraffic {
    double loaded, stored; // lane by lane
    double touched;        // in distinct sectors
} ArrayTraffic;

// Indexed by sketch_buffer_place.
const ArrayTraffic *traffic_by_buffer(const Sketch *sketch);
// How often each touched byte is loaded, or stored if that is more. Below 1, sectors hold other
// data too.
double traffic_uses(const ArrayTraffic *traffic);
