// What ptxas made of a kernel. The executor runs PTX, but the hardware runs machine code, in which
// accesses are merged, loops unrolled, divisions expanded and registers spilled. This maps the one
// to the other, so that counts of PTX instructions become counts of what the hardware does.
#pragma once

#include "binary/cubin.h"
#include "binary/fatbin.h"
#include "device/access.h"
#include "device/device.h"
#include "exec/exec.h"
#include "machine/counts.h"

typedef struct MachineModule MachineModule; // not thread-safe
typedef struct MachineMap MachineMap;

typedef enum MachineFidelity {
    MACHINE_MAPPED,    // through the line tables of real machine code
    MACHINE_RESOURCES, // only resources are real; PTX instructions are counted as they are
    MACHINE_UNKNOWN,   // there is no machine code, so registers is 0 too
} MachineFidelity;

// One access by the hardware, at `(address + offset) & -bytes`, where `address` is the PTX's.
typedef struct MachinePiece {
    uint8_t offset, bytes;
    float share; // how many are made for each run of the PTX instruction: 1 unless it was unrolled
} MachinePiece;

enum { MACHINE_MOST_PIECES = 4 };

// What became of a PTX instruction that names memory. Count each piece in its place. There are none
// if it was removed, merged into another's wider piece, or turned into registers or an operand.
typedef struct MachineAccess {
    MachinePiece pieces[MACHINE_MOST_PIECES];
    uint8_t piece_count;
    bool as_written;            // one piece, the same as the PTX: the common case
    bool aggregated;            // an atomic that one lane makes for the warp
    bool is_reloaded;           // ptxas loads it again in a later loop, to spare a register
    SharedAtomic shared_atomic; // how an atomic is made, when it is on shared memory
    // For each piece of a global load: the time since the warp's last, as a share of their latency.
    // It is 1 for the first of loads that are issued together, and next to 0 for the rest.
    float lead;
} MachineAccess;

typedef struct MachineKernel {
    MachineFidelity fidelity;
    const char *caveat; // for the user, unless it is mapped: what is missing and how to get it
    KernelResources resources;
    const MachineAccess *accesses; // by listing index
    MachineMap *map;
} MachineKernel;

// `arena`, `code` and `device` must outlive the module. Reads and assembles nothing yet.
MachineModule *machine_module(Arena *arena, const DeviceCode *code, const Device *device);
// A kernel's resources alone, for attribute and occupancy queries. False if they are unknown.
bool machine_resources(MachineModule *module, const char *symbol, KernelResources *resources);
// Never fails: see `fidelity`. The listing must outlive the result, which is in the module's arena.
const MachineKernel *machine_kernel(MachineModule *module, const PtxListing *listing);

// Sets `total`. `executed` is by listing index, for one launch or summed over several. Cheap enough
// for every launch; not thread-safe for one kernel.
void machine_count(const MachineKernel *kernel, const ExecCount *executed, MachineCounts *total);
// For a load that `is_reloaded`: how often warps made its pieces in the launch last counted.
double machine_load_runs(const MachineKernel *kernel, uint32_t index);
// Adds the same counts to `each`, split by listing index. Slower: call it on sums, at the end.
void machine_count_each(const MachineKernel *kernel, const ExecCount *executed,
                        MachineCounts *each);
