// A profile is the record of a run: all that rules and reports need, once the program has gone.
//
// A kernel's launches fold into a bounded number of groups, and a group keeps sums for each
// instruction that ran, so a profile grows with the code and never with the length of the run.
// It is plain data in one arena: whoever holds one may add to it.
#pragma once

#include "exec/exec.h"
#include "machine/variant.h"
#include "model/estimate.h"
#include "profile/events.h"
#include "profile/sample.h"

enum { PROFILE_NONE = -1, PROFILE_LIMIT = 1 << 30 /* bytes of a saved one */ };

// A place in the user's own code.
typedef struct ProfileLine {
    const char *file; // null without line tables, or if it is all library code
    uint32_t line, column;
} ProfileLine;

// A result that an observer has for a rule, under a name that the two agree on.
typedef struct ProfileObservation {
    const char *name;
    double value;
} ProfileObservation;

typedef ARRAY(ProfileObservation) ProfileObservations; // in no order

// How often the longest warp of each launch ran an instruction, beyond a mean warp.
#define PROFILE_LONG_WARP_RUNS "long_warp_runs"

// One instruction, summed over a group's launches.
typedef struct ProfileSite {
    uint32_t index;         // in the kernel's listing
    ProfileLine at;         // through inlining, calls and accessors
    ProfileLine written_at; // in the accessor, if `at` only uses one; else it has no file
    ExecCount executed;
    Cost cost;
    ProfileObservations observations;

    // For an instruction that touched memory; otherwise `bytes` is 0.
    PtxSpace space; // never generic
    AccessKind kind;
    uint32_t bytes;         // that a lane moves, in the PTX
    uint32_t machine_bytes; // in ptxas's widest access for it; 0 if merged away or removed
    int32_t buffer;         // in the group's buffers, or PROFILE_NONE
    WarpSamples samples;    // may be empty
} ProfileSite;

// A buffer as a group's first launch used it.
typedef struct ProfileBuffer {
    const char *name; // may be null
    BufferKind kind;
    uint64_t size;
    int32_t parameter; // the first parameter that points into it, or PROFILE_NONE
    bool read, written;
} ProfileBuffer;

// What a group's work would have been, had the kernel been assembled with a change. Only changes
// that can matter appear.
typedef struct ProfileVariant {
    MachineChange change;
    KernelResources resources;
    Cost cost; // in place of the workload's
} ProfileVariant;

// Launches from one host line, with one block shape and grids within a factor of two, that behave
// alike.
typedef struct ProfileGroup {
    Dim3 grid; // of the first launch; the workload has the block shape and the totals
    ProfileLine launched_at;
    Workload workload;        // its cost is the sum of the sites'
    double estimated_us;      // each launch estimated on its own, and summed
    double measured_us;       // on a GPU, summed; or 0
    bool sampled;             // counters are scaled up from some of the blocks or launches
    uint32_t manner;          // tells apart groups that differ in nothing but behaviour
    ARRAY(ProfileSite) sites; // those that ran, by rising index
    ARRAY(ProfileBuffer) buffers;
    ARRAY(ProfileVariant) variants;
} ProfileGroup;

typedef struct ProfileArgument {
    uint32_t bytes;
    uint64_t bits; // in the first launch; the first 8 bytes of a larger one
    bool constant; // 8 bytes or fewer, and the same in every launch
    bool pointer;  // into a buffer
} ProfileArgument;

typedef struct ProfileKernel {
    const char *symbol, *name;
    int32_t module;      // in the profile's modules, or PROFILE_NONE if it has no PTX
    ProfileLine at;      // its first line
    ProfileLine body_at; // that of the lambda or functor that it runs, if any
    KernelResources resources;
    bool is_debug;         // built with -G
    bool has_machine_code; // for this device; otherwise a driver would compile it at start-up
    const char *caveat;    // what is missing from its figures and why, or null
    const char *doubt;     // why --skim may have misjudged it, or null
    bool went_astray;      // on data that --skim never computed, so no finding in it is sure
    Strings assumptions;   // what was made up in order to launch it, for the user
    bool made_up_data;     // the contents of its buffers were made up too
    ARRAY(ProfileArgument) arguments;
    ARRAY(ProfileGroup) groups; // none if it could not be run
} ProfileKernel;

// PTX texts that link together.
typedef struct ProfileModule {
    Strings sources;
} ProfileModule;

// A zeroed profile is empty.
typedef struct Profile {
    const char *device; // its name
    bool cold_caches;
    ARRAY(ProfileModule) modules;
    ARRAY(ProfileKernel) kernels; // that were analysed, in order of first launch
    uint64_t other_launches;      // that ran but were left out by --kernel
    EventLogs logs;               // one for each process
    Strings problems;             // why it is incomplete; none if it is whole
} Profile;

bool profile_save(const Profile *profile, const char *path, Error *error);
bool profile_load(Arena *arena, const char *path, Profile *profile, Error *error);
// Adds another run on the same device. Both must be in `arena`, and `from` is used up.
void profile_merge(Arena *arena, Profile *into, const Profile *from);

// Gives each kernel a name that no other has. Do this once the profile is whole.
void profile_name_kernels(Arena *arena, Profile *profile);

// Whether a kernel is Thrust's, CUB's or the like, so that the user cannot change it.
bool profile_is_library(const PtxFunction *kernel);
// Parses a module again: `ptx_function` and `ptx_listing` then give the listing that sites index.
PtxModule *profile_parse_module(Arena *arena, const ProfileModule *module, Error *error);
// The user's line of each instruction of a listing, whether it ran or not.
const ProfileLine *profile_locate(Arena *arena, const PtxListing *listing);
// The same, but what an accessor does is on the accessor's own line.
const ProfileLine *profile_locate_as_written(Arena *arena, const PtxListing *listing);
const ProfileSite *profile_site(const ProfileGroup *group, uint32_t index); // null if it never ran
double profile_observation(const ProfileSite *site, const char *name); // 0 if nothing was added
double profile_long_warp_share(const ProfileSite *site); // of its cost, in Workload.long_warp

double profile_group_us(const ProfileGroup *group); // measured if it was, else estimated

// A kernel over all its groups.
typedef struct ProfileTotals {
    uint64_t launches;
    double estimated_us, measured_us;
    bool sampled;
    Cost cost;
    const ProfileGroup *costliest; // null if there is none
} ProfileTotals;

ProfileTotals profile_totals(const ProfileKernel *kernel);
double profile_kernels_us(const Profile *profile); // of every group of every kernel

// For those who build a profile.
// Whether two groups have the same host line, block shape, class of grid size and manner.
bool profile_groups_alike(const ProfileGroup *a, const ProfileGroup *b);
// Adds the launches, blocks, times and means of `from`, but not its cost, sites or variants.
void profile_add_launches(ProfileGroup *into, const ProfileGroup *from);
void profile_sum_long_warp(ProfileGroup *group); // from its sites
// Adds to one observation, or adds `times` each of several. A name that is new is copied into
// `arena`.
void profile_add_observation(Arena *arena, ProfileObservations *into, const char *name,
                             double value);
void profile_add_observations(Arena *arena, ProfileObservations *into,
                              const ProfileObservations *from, double times);
