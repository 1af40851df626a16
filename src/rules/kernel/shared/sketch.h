// A sketch is a working copy of a group of launches, on which a kernel rule tries out its repair.
// The rule looks for its cause there, removes the cost, blames the instructions at fault and words
// the finding. The time model then says what that gained; a rule never works out a time itself.
// A rule may be tried twice on a group, so it keeps no state. kernel/scalar_half.c is a short one.
#pragma once

#include "device/occupancy.h"
#include "rules/cost_edits.h"
#include "rules/kernel/shared/neighbours.h"
#include "rules/kernel/shared/site.h"
#include "rules/rule.h"
#include "support/bits.h"
#include "support/text.h"

// The sites of a loop lie among those from `first` to below `end`.
typedef struct LoopSites {
    uint32_t first, end;
    bool has_barrier;
} LoopSites;

// The gain at which a finding becomes a warning.
typedef enum Standing {
    STANDING_MISTAKE,   // 1.1 times
    STANDING_TRADE_OFF, // 2 times
    STANDING_REMARK,    // never
} Standing;

typedef struct Sketch {
    Arena *arena; // for scratch and for wording; what is kept gets copied out
    const Device *device;
    const ProfileKernel *kernel;
    const ProfileGroup *group;
    const Code *code;        // null without PTX
    ARRAY(SketchSite) sites; // by rising index; none without PTX

    // What no repair changes is worked out once, so that no rule has to compare every pair of
    // sites.
    bool has_barriers;
    LoopSites *loops;           // by the listing index of a loop's header
    NeighbourIndex *neighbours; // the global accesses, with their buffers for classes

    // The launches with the repairs made so far.
    Workload workload;
    double added_launches; // extra launches that the repairs need, for each recorded one
    double added_us;       // of the copies that they need, for all the launches
    uint32_t items;        // how many times as many items each thread now handles
    bool shares_trips;     // teams of threads share loops, so the recorded trips no longer hold

    // Left for the rule to fill. With no line, the finding goes where the blame is.
    Finding finding;
    Standing standing;
} Sketch;

Sketch sketch_begin(Arena *arena, const Device *device, const ProfileKernel *kernel,
                    const ProfileGroup *group, const Code *code);
Sketch sketch_copy(const Sketch *sketch); // with no blame and no finding

// ---- Asking the time model

double sketch_us(const Sketch *sketch);
Bound sketch_bound(const Sketch *sketch);
// Makes `best` the attempt, finding and all, if that is clearly faster. Returns whether it was.
bool sketch_keep_faster(Sketch *best, const Sketch *attempt);
// Gives the finding at most the standing `otherwise`, unless the repair gains this much over
// `before`.
void sketch_require_gain(Sketch *sketch, const Sketch *before, double speedup, Standing otherwise);

// ---- Making a repair

void sketch_replace(Sketch *sketch, SketchSite *site, const Cost *better);
void sketch_scale(Sketch *sketch, SketchSite *site, double factor);
void sketch_scale_shared_memory(Sketch *sketch, double factor); // a block's, static and dynamic
bool sketch_can_launch(const Sketch *sketch);                   // a block still fits an SM
// The kernel as ptxas assembled it with such a change, or null if that was not tried.
const ProfileVariant *sketch_variant(const Sketch *sketch, MachineChangeKind kind);
// Takes on the variant's resources, and the difference that it makes to the cost.
void sketch_adopt(Sketch *sketch, const ProfileVariant *variant);

// ---- Looking things up

SketchSite *sketch_site(const Sketch *sketch,
                        uint32_t index); // by listing index; null if it never ran
// The loop with that header, in the function of `site`.
LoopSites sketch_loop(const Sketch *sketch, const SketchSite *site, uint32_t header);
const ProfileBuffer *sketch_buffer(const Sketch *sketch, const SketchSite *site); // or null
// An index into a table with an entry for each buffer, and a last one for accesses with none.
size_t sketch_buffer_place(const Sketch *sketch, const SketchSite *site);
double sketch_blocks(const Sketch *sketch);           // in one launch
double sketch_recorded_threads(const Sketch *sketch); // in all the launches

// ---- Blame

// The most blamed site on the most blamed line, or null.
const SketchSite *sketch_culprit(const Sketch *sketch);
// Each blamed line, the most blamed first.
Locations sketch_blamed_lines(const Sketch *sketch);
// The sum of the blamed sites' costs, as they were recorded.
Cost sketch_blamed_cost(const Sketch *sketch);

// ---- Wording the finding

// Attaches the site's worst warp, and says which expression to underline.
void sketch_show(Sketch *sketch, const SketchSite *site);
Location location_of(ProfileLine line);

// These use the arena of a variable named `sketch`. COUNT keeps three digits if it was sampled.
#define SAY(...) arena_format(sketch->arena, __VA_ARGS__)
#define COUNT(number) finding_count(sketch->arena, (double)(number), sketch->group->sampled)
#define ROUGH(number) finding_count(sketch->arena, (double)(number), true)  // from a model
#define EXACT(number) finding_count(sketch->arena, (double)(number), false) // a size or a distance
#define PHRASES(...)                                     \
    phrases_copy(sketch->arena, (Phrase[]){__VA_ARGS__}, \
                 sizeof((Phrase[]){__VA_ARGS__}) / sizeof(Phrase))
