// Why a global access touches more sectors than its bytes need. There is one classification, so
// that each such access falls to one rule.
#pragma once

#include "rules/kernel/shared/sketch.h"

// Bytes. A longer stride is a row of a matrix, and the remedy is to swap indices.
enum { LARGEST_RECORD = 256 };

// The caches hide more of a small waste than the model gives them credit for.
#define SPREAD_LEAST_SPEEDUP 1.25

typedef enum SectorSpread {
    SPREAD_TIGHT,      // it touches as few as it can, or nothing would help
    SPREAD_RECORDS,    // each thread walks the fields of its own record
    SPREAD_GATHERED,   // indices that were read from memory scatter it
    SPREAD_RESAMPLED,  // it reads an image at computed coordinates
    SPREAD_STRIDED,    // lanes are far apart for any other reason
    SPREAD_MISALIGNED, // lanes are contiguous, but start inside a sector
} SectorSpread;

SectorSpread spread_classify(const Sketch *sketch, const SketchSite *site);
// Whether each thread steps through its own run of memory, as in a row of a sparse matrix.
bool spread_walks_alone(const SketchSite *site);

// Blames and repairs each access that spreads for this reason. Shows the worst and returns it, or
// null if there is none.
const SketchSite *spread_repair(Sketch *sketch, SectorSpread spread, void (*repair)(Cost *cost));
// Its two steps, for a rule that chooses among the accesses in between.
void spread_blame(Sketch *sketch, SectorSpread spread);
const SketchSite *spread_repair_blamed(Sketch *sketch, SectorSpread spread,
                                       void (*repair)(Cost *cost));

// Sectors as they were recorded.
typedef struct SectorCount {
    double touched, needed;
} SectorCount;

SectorCount spread_blamed_sectors(const Sketch *sketch);    // of all blamed sites together
SectorCount spread_request_sectors(const SketchSite *site); // of its mean request
// Whether exchanging x and y would mend far more blamed accesses than it spoils others.
bool spread_suits_swapping(const Sketch *sketch);
