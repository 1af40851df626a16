// A session's own state, shared by the files that run launches, fold them and take snapshots.
#pragma once

#include "model/recorder.h"
#include "profile/session.h"

typedef struct GroupRecord {
    ProfileGroup group;  // with no cost, sites or variants
    ExecCount *executed; // by listing index
    // By site number.
    SiteRecord *sites;
    Counters *sums;
    int32_t *buffers;
    ARRAY(uint32_t) buffer_ids; // beside the group's buffers
    uint64_t runs;              // launches that ran here, whatever they stood for
    uint64_t untraced_work;     // warp instructions since the L1 was last traced
    Imbalance imbalance;        // in the last launch that was watched
} GroupRecord;

typedef struct KernelRecord {
    SessionKernel kernel;
    SessionModule *module;
    PtxFunction *function;
    const DeviceCode *code;
    MachineModule *machine_module;
    bool selected; // by the kernel pattern
    // From its first launch on.
    const PtxListing *listing;
    ExecKernel *exec;
    const MachineKernel *machine;
    Sites sites;
    ExecCount *scaled; // room for one launch's counts
    ARRAY(ProfileArgument) arguments;
    ARRAY(GroupRecord *) groups;
} KernelRecord;

struct SessionModule {
    Session *session;
    PtxModule *ptx;
    ExecModule *exec;
    DeviceCode *codes; // beside the PTX's sources
    MachineModule **machines;
    Map kernels; // by symbol
};

struct Session {
    Arena arena;
    SessionSettings settings;
    Recorder *recorder;
    struct Writes *writes; // null until the first launch that is to be recorded
    ARRAY(SessionModule *) modules;
    ARRAY(KernelRecord *) launched; // that are selected, in order of first launch
    uint64_t other_launches;
};

// The group that a launch belongs to. Past a limit on their number, the most like it.
GroupRecord *fold_find_group(Arena *arena, KernelRecord *kernel, const SessionLaunch *launch);
void fold_arguments(Session *session, KernelRecord *kernel, const void *parameters);
// Adds a launch that has run, and returns its estimate. `executed` is for its whole grid.
// `recording` is null if it was not watched: each site then costs, a run, what it last did.
Estimate fold_launch(Session *session, KernelRecord *kernel, GroupRecord *group,
                     const SessionLaunch *launch, const ExecCount *executed,
                     const Recording *recording);
// Adds `times` a launch's counts, by listing index.
void fold_executed(ExecCount *totals, const ExecCount *executed, size_t count, double times);

// Gives the kernel's groups their what-if assemblies.
void variants_add(Arena *arena, const Device *device, const KernelRecord *record,
                  ProfileKernel *kernel);
