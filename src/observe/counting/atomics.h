// Finds where atomics queue. Each global atomic is tallied in a bucket, by a hash
// of its sector, and the fullest bucket shows the busiest place, whichever worker ran which block.
// Compare-and-swap loops in shared memory are tallied by word in the same way.
#pragma once

#include "device/device.h"
#include "observe/counting/sites.h"

// Buckets are grouped as sectors are in the slices of L2. A mask of the slices must fit in 64 bits.
enum { CROWD_SLICES = 64, CROWD_BUCKETS = CROWD_SLICES * SLICE_SECTORS };

// How many atomics have fallen in each bucket.
typedef struct Crowd {
    uint64_t used; // a bit for each slice with any, so that a small launch costs little
    uint64_t buckets[CROWD_BUCKETS];
} Crowd;

// In a few blocks of a grid, some buckets and slices are the fullest only by chance. These are the
// shares of their lead over the mean that the whole grid would not show.
typedef struct CrowdChance {
    double bucket, slice;
} CrowdChance;

// From how far the `earlier` blocks of a sample agree with the rest of `all`.
CrowdChance crowd_chance(const Crowd *earlier, const Crowd *all, double share_of_grid);
void crowd_add_all(Crowd *into, const Crowd *from);

bool atomics_any(const Counters *counters); // whether any of them went into a crowd
void crowd_move(Crowd *into, Crowd *from);  // leaves `from` empty
void crowd_empty(Crowd *crowd);

// Gives a site's counters their queues and overlaps, from its own crowd.
void atomics_settle_site(const Device *device, Counters *counters, const Crowd *crowd,
                         const Site *site, CrowdChance chance);
// Queues in different places move at the same time, so the sites share the longest between them.
void atomics_settle_launch(const Device *device, SiteRecord *records, size_t count,
                           const Crowd *of_all, CrowdChance chance);
// Swaps on different words of a sector queue together, but do not make each other fail.
void atomics_settle_words(SiteRecord *record);
// Swaps that are too few to fill a bucket still meet, if the memory that they cover is small.
void atomics_settle_footprint(Counters *counters, double footprint_bytes);
