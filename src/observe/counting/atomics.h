// Counts atomics, and finds where they crowd together. Each goes into a bucket by a hash of its
// place. Sums of buckets show the busiest place, whichever worker ran which block.
#pragma once

#include "device/device.h"
#include "observe/counting/sites.h"

// Neighbouring sectors are served by one slice of L2, and have neighbouring buckets.
enum { CROWD_SLICES = 64, CROWD_BUCKETS = CROWD_SLICES * SLICE_SECTORS };

typedef struct Crowd {
    uint64_t used; // a bit for each slice with any, so that a small launch costs little
    uint64_t buckets[CROWD_BUCKETS];
} Crowd;

void atomics_count(Counters *counters, Crowd *crowd, const Site *site,
                   const ExecTeamAccess *access);
bool atomics_any(const Counters *counters);
void crowd_move(Crowd *into, Crowd *from); // leaves `from` empty
void crowd_empty(Crowd *crowd);

// Gives a site's counters their queues and overlaps, from its own crowd.
void atomics_settle_site(const Device *device, Counters *counters, const Crowd *crowd,
                         const Site *site);
// Queues in different places move at the same time, so the sites share the longest between them.
void atomics_settle_launch(const Device *device, SiteRecord *records, size_t count,
                           const Crowd *of_all);
// Crowds too thin for buckets to show still meet, if the memory that they cover is small.
void atomics_settle_footprint(Counters *counters, double footprint_bytes);
