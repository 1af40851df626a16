// A trial is a working copy of a group of launches. A kernel rule looks for its cause there,
// removes the cost, blames the instructions at fault and words the finding. The time model then
// says what that gained; the rule itself never works out a time.
#pragma once

#include "device/occupancy.h"
#include "rules/code.h"
#include "rules/geometry.h"
#include "rules/neighbours.h"
#include "support/bits.h"
#include "support/text.h"

// An instruction that ran.
typedef struct Site {
    const ProfileSite *recorded;
    const Step *step;
    const Geometry *geometry;
    const Cost *cost; // as the trial has it now
    double blame;     // its part in the cause, in any unit
    // Places among the trial's sites. The last on a line has their count for its next.
    uint32_t first_on_line, next_on_line;
} Site;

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

typedef struct Trial {
    Arena *arena; // for scratch and for wording; what is kept gets copied out
    const Device *device;
    const ProfileKernel *kernel;
    const ProfileGroup *group;
    const Code *code;  // null without PTX
    ARRAY(Site) sites; // by rising index; none without PTX

    // What no repair changes is worked out once, so that no rule has to compare every pair of
    // sites.
    bool has_barriers;
    LoopSites *loops;       // by the listing index of a loop's header
    Neighbours *neighbours; // the global accesses, with their buffers for classes

    Workload workload;
    double added_launches; // that the repair needs, for each launch
    uint32_t items;        // that a thread now handles for each that it did

    // Left for the rule to fill. With no line, the finding goes where the blame is.
    Finding finding;
    Standing standing;
} Trial;

// Returns whether it found its cause.
typedef bool KernelRule(Trial *trial);

Trial trial_begin(Arena *arena, const Device *device, const ProfileKernel *kernel,
                  const ProfileGroup *group, const Code *code);
Trial trial_copy(const Trial *trial); // with no blame and no finding
double trial_us(const Trial *trial);
Bound trial_bound(const Trial *trial);
// Keeps the better of a best so far and another attempt, with what each says.
void trial_keep_faster(Trial *best, const Trial *attempt);

void trial_replace(Trial *trial, Site *site, const Cost *better);
void trial_scale(Trial *trial, Site *site, double factor);
const ProfileVariant *trial_variant(const Trial *trial, MachineChangeKind kind); // or null
void trial_adopt(Trial *trial, const ProfileVariant *variant);

Site *trial_site(const Trial *trial, uint32_t index); // null if it never ran
// Of the loop with that header, in the function of `site`.
LoopSites trial_loop(const Trial *trial, const Site *site, uint32_t header);
// The most blamed site on the most blamed line, or null.
const Site *trial_culprit(const Trial *trial);
// Each blamed line, the most blamed first.
Locations trial_blamed_lines(const Trial *trial);
// The sum of the blamed sites' costs, as they were recorded.
Cost trial_blamed_cost(const Trial *trial);
// Attaches the site's worst warp, and says which expression to underline.
void trial_show(Trial *trial, const Site *site);

const ProfileBuffer *trial_buffer(const Trial *trial, const Site *site); // or null
// A place for the site's buffer in a table that has one more, for accesses with none.
size_t trial_buffer_place(const Trial *trial, const Site *site);
double trial_blocks(const Trial *trial); // in one launch

// A global load or store in the user's code.
bool site_is_global(const Site *site);
bool site_is_global_load(const Site *site);
// Of loads and stores together.
double site_requests(const Site *site);
double site_sectors(const Site *site);
double site_ideal_sectors(const Site *site);
const char *site_verb(const Site *site); // "read" or "write"

Location location_of(ProfileLine line);

// For wording, in the trial's arena.
#define SAY(...) arena_format(trial->arena, __VA_ARGS__)
#define COUNT(number) finding_count(trial->arena, (double)(number), trial->group->sampled)
#define ROUGH(number) finding_count(trial->arena, (double)(number), true)  // from a model
#define EXACT(number) finding_count(trial->arena, (double)(number), false) // a size or a distance
