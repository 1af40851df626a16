// Where the index of a gathered access comes from. Only some sources leave the user free to put the
// items in another order.
#pragma once

#include "rules/kernel/shared/sketch.h"

typedef enum IndexSource {
    INDEX_LISTED,     // a list that the kernel only reads, such as a mesh's neighbours
    INDEX_POSITION,   // coordinates that it reads, such as a particle's
    INDEX_CHASED,     // each step finds the next, as in a tree or a search
    INDEX_CALCULATED, // a hash, a counter, or anything else that the kernel works out
} IndexSource;

// It takes time linear in the code, so ask about few sites.
IndexSource indexing_source(const Sketch *sketch, const SketchSite *site);
// Whether most lanes lie close to the lane before them, so that the items are in order already.
bool indexing_is_ordered(const SketchSite *site);
