// An instruction that ran, as a kernel rule sees it: what was recorded of it, what the PTX says of
// it, and what it costs with the repairs made so far.
#pragma once

#include "rules/kernel/shared/code.h"
#include "rules/kernel/shared/geometry.h"

enum { WORD_BYTES = 4 }; // what one register holds

typedef struct SketchSite {
    const ProfileSite *recorded;
    const CodeStep *step;
    const Geometry *geometry;
    const Cost *cost; // as its sketch has it now
    double blame;     // its part in the cause, in any unit; the rule sets it
    // The sites of one source line form a list, by their places among the sketch's sites. The list
    // ends with a place that is past them all.
    uint32_t first_on_line, next_on_line;
} SketchSite;

const PtxBlock *site_block(const SketchSite *site);
bool site_is_untouched(const SketchSite *site); // by any repair so far

bool site_accesses(const SketchSite *site, PtxSpace space);
double site_lane_bytes(const SketchSite *site); // that all its lanes moved, as recorded
// Whether it is a global load or store in the user's code.
bool site_is_global(const SketchSite *site);
bool site_is_global_load(const SketchSite *site);
bool site_is_atomic(const SketchSite *site); // on global or shared memory

// Of global loads and stores together.
double site_requests(const SketchSite *site);
double site_sectors(const SketchSite *site);
double site_ideal_sectors(const SketchSite *site);

const char *site_verb(const SketchSite *site); // "read" or "write"
