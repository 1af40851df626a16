// A kernel's loops, with how many trips each makes and how its accesses move. carried.h says
// whether several threads could share the trips, and sharing.h prices that.
#pragma once

#include "rules/kernel/shared/sketch.h"

// The warps and lanes that went some way, over all of a group's launches.
typedef struct Passage {
    double warps, lanes;
} Passage;

// A loop that ran, or a basic block that holds one which the compiler unrolled whole.
typedef struct Trips {
    const CodeStep *head; // its first instruction
    bool is_unrolled;
    uint32_t first, end; // its sites lie among these places
    Passage entries;
    double instructions; // of the PTX, that warps ran in it
    double count;        // of the source's trips, for a mean lane that enters
    Map copies;          // how many accesses of each kind one round makes to each array

    // Filled by carried_allows_sharing.
    uint32_t sums, other_reductions;
    bool is_open; // what its trips load decides when it ends
    bool is_scan; // set by carried_allows_scan
    Map marks;
} Trips;

typedef ARRAY(Trips) TripsList;

// From the branch that ends a block to one of its successors.
Passage trips_passage(const SketchSite *branch, uint32_t successor);
// By their first instructions. An inner loop is listed as well as the one around it.
TripsList trips_list(const Sketch *sketch);
bool trips_hold(const Trips *trips, const SketchSite *site);
// Whether a site lies in them, and in no loop within them.
bool trips_hold_directly(const Trips *trips, const SketchSite *site);
// For each site, whether it lies in one of the loops, or in a function that mostly they call.
const bool *trips_cover(const Sketch *sketch, const TripsList *loops);
SketchSite *trips_head(const Sketch *sketch, const Trips *trips);
// The branch that stands for the loop's own line; for unrolled code, its last access.
SketchSite *trips_line_site(const Sketch *sketch, const Trips *trips);
uint32_t trips_reductions(const Trips *trips); // sums and others

typedef enum Motion {
    MOTION_NONE,     // every trip uses the same address
    MOTION_WALKS,    // to the next element
    MOTION_LEAPS,    // past other elements, as down a column
    MOTION_GATHERED, // to an index that the trip loads
} Motion;

// How an access moves from trip to trip. carried_allows_sharing must have accepted them.
Motion trips_motion(const Sketch *sketch, const Trips *trips, const SketchSite *site);
