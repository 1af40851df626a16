// A session's own state, shared by the files that run launches, fold them and take snapshots.
#pragma once

#include "analysis/session.h"
#include "observe/counting/recorder.h"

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
    bool was_traced;
    struct GroupRecord *next_manner;
} GroupRecord;

// Launches of one shape, from one line of the host's code.
typedef struct Family {
    GroupRecord *first, *latest;
    uint32_t manners;
    uint32_t traces_owed; // launches to trace, in the hope of meeting a manner that never was
    bool was_slight;      // the latest launch did too little for its manner to matter
    bool accesses_vary;   // so that no launch may go by another's counts
} Family;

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
    SiteRecord *seen;  // in the latest launch, before its group is known
    ARRAY(ProfileArgument) arguments;
    ARRAY(Family) families;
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

// groups.c. Past a limit on their number, a launch goes to the family or the group most like it.
ProfileGroup groups_of_one(const KernelRecord *kernel, const SessionLaunch *launch);
Family *groups_find_family(Arena *arena, KernelRecord *kernel, const SessionLaunch *launch);
// These judge a launch that has run, by `kernel->seen` if it `is_counted`.
bool groups_accesses_differ(const KernelRecord *kernel, const GroupRecord *group);
GroupRecord *groups_choose(Arena *arena, KernelRecord *kernel, Family *family,
                           const SessionLaunch *launch, const ExecCount *executed, bool is_counted);

// fold.c
void fold_arguments(Session *session, KernelRecord *kernel, const void *parameters);
// Each gives the group what was seen of its sites: their counters, and samples where it has none.
void fold_sites(const KernelRecord *kernel, GroupRecord *group);
void fold_samples(Arena *arena, const KernelRecord *kernel, GroupRecord *group);
// Adds a launch that has run, and returns its estimate. `executed` is for its whole grid. Each site
// costs, a run, what it did when the group was last given its counters.
Estimate fold_launch(Session *session, KernelRecord *kernel, GroupRecord *group,
                     const SessionLaunch *launch, const ExecCount *executed,
                     const Recording *recording);
// Adds `times` a launch's counts, by listing index.
void fold_executed(ExecCount *totals, const ExecCount *executed, size_t count, double times);

// Gives the kernel's groups their what-if assemblies.
void variants_add(Arena *arena, const Device *device, const KernelRecord *record,
                  ProfileKernel *kernel);
