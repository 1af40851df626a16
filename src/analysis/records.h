// A session's own state, which only the files of this folder see. Each kernel has a record, and in
// it the running sums of each group of its launches; snapshot.c turns those into a profile.
#pragma once

#include "analysis/reuse/reuse.h"
#include "analysis/session.h"
#include "model/estimate.h"
#include "observe/counting/recorder.h"

typedef struct GroupRecord {
    ProfileGroup group; // with no cost, sites or variants yet
    // By listing index.
    ExecCount *executed;
    ProfileObservations *observations; // null until an observer adds one
    // By site number.
    SiteRecord *sites;
    Counters *sums;
    int32_t *buffers; // each an index in the group's buffers, or PROFILE_NONE

    ARRAY(uint32_t) buffer_ids; // the Buffer.id of each of the group's buffers
    uint64_t runs;              // launches that ran here, however many each stood for
    uint64_t untraced_work;     // warp instructions since the L1 was last traced
    bool was_traced;
    // The latest launch, and its estimate. A loop of tiny launches mostly repeats them.
    Workload latest;
    Estimate latest_estimate;
    struct GroupRecord *next_manner;
} GroupRecord;

// Launches of one shape, from one line of the host's code. They have a group for each manner in
// which they behave: how many instructions they run, and what their accesses cost.
typedef struct Family {
    GroupRecord *first, *latest;
    uint32_t manners;
    uint32_t traces_owed; // launches still to trace, to catch one of a manner that has no trace
    bool was_slight;      // the latest launch did too little for its manner to matter
    bool accesses_vary;   // between launches, so --fast may not reuse one's counts for another
} Family;

typedef struct KernelRecord {
    SessionKernel kernel;
    SessionModule *module;
    PtxFunction *function;
    const DeviceCode *code;
    MachineModule *machine_module;
    const char *functor; // see session_functor
    bool knows_functor;
    bool selected; // by the kernel pattern
    // From its first launch on.
    const PtxListing *listing;
    ExecKernel *exec;
    const MachineKernel *machine;
    Sites sites;
    ExecCount *scaled; // room for the counts of a sample of blocks, scaled to the whole grid
    SiteRecord *seen;  // by site number: the latest launch, before its group is known
    struct LongWarpRoom *long_warp; // null until a launch has one
    KernelReuse reuse;
    struct SkimKernel *skim; // null until it is launched under --skim
    ARRAY(ProfileArgument) arguments;
    ARRAY(Family) families;
    ARRAY(GroupRecord *) groups;
} KernelRecord;

struct SessionModule {
    Session *session;
    PtxModule *ptx;
    ExecModule *exec;
    // Both have an entry for each of the PTX's sources.
    DeviceCode *codes;
    MachineModule **machines;

    Map kernels; // KernelRecord, by symbol
};

struct Session {
    Arena arena;
    SessionSettings settings;
    SessionId id;
    Observers *observers;                     // GPU 0's first session owns them
    Reuse *reuse;                             // and this, which may be null
    struct Skim *skim;                        // and this, which is null without --skim
    unsigned sessions_of[EVENT_DEVICE_LIMIT]; // in that one: how many each GPU has
    // Room for the launch that is running.
    ExecObservers hooks;
    WorkerObservations *observations; // by worker

    ARRAY(SessionModule *) modules;
    ARRAY(KernelRecord *) launched; // the selected kernels, in order of first launch
    uint64_t other_launches;
};
