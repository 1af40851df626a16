// What ptxas made of a kernel. The executor runs PTX, but the hardware runs machine code, in which
// accesses are merged, loops unrolled, divisions expanded and registers spilled. This maps the one
// to the other, so that counts of PTX instructions become counts of what the hardware does.
#pragma once

#include "binary/cubin.h"
#include "binary/fatbin.h"
#include "binary/pipes.h"
#include "device/access.h"
#include "device/device.h"
#include "exec/exec.h"

typedef struct MachineModule MachineModule; // not thread-safe
typedef struct MachineMap MachineMap;

typedef enum MachineFidelity {
    MACHINE_MAPPED,    // through the line tables of real machine code
    MACHINE_RESOURCES, // resources are real; each PTX instruction stands for itself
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
    SharedAtomic shared_atomic; // how an atomic is made, when it is on shared memory
} MachineAccess;

typedef struct MachineKernel {
    MachineFidelity fidelity;
    const char *caveat; // for the user, unless it is mapped: what is missing and how to get it
    KernelResources resources;
    const MachineAccess *accesses; // by listing index
    MachineMap *map;
} MachineKernel;

// What a matrix product multiplies, which sets its rate. X(constant, stored name)
#define TENSOR_TYPES(X)                                       \
    X(MIXED, "mixed") /* half or bfloat16, summed in float */ \
    X(HALF, "half")   /* summed in half as well */            \
    X(TF32, "tf32")                                           \
    X(FP8, "fp8")                                             \
    X(INT8, "int8")                                           \
    X(INT4, "int4")                                           \
    X(BIT, "bit")                                             \
    X(FP64, "fp64")                                           \
    X(SMALL_FP64, "small_fp64") /* the 8x8x4 shape, which wmma uses */

typedef enum TensorType {
#define X(constant, name) TENSOR_##constant,
    TENSOR_TYPES(X)
#undef X
        TENSOR_TYPE_COUNT
} TensorType;

extern const char *const tensor_type_names[TENSOR_TYPE_COUNT];

// Sums over all warps. Only doubles, so counts can be added and scaled as one array.
//
// A warp alone on its scheduler takes `stall_cycles`, plus a latency for each of its `waits`. A
// wait is a point where it must have a result of unknown latency; loads issued together make one
// wait. So `waits[PIPE_GLOBAL]` is the dependent round trips to memory, and `global_load_bytes`
// over it is the bytes that a warp has in flight.
typedef struct MachineCounts {
    double warp_instructions, thread_instructions;
    double warps[PIPE_COUNT];         // instructions issued
    double threads[PIPE_COUNT];       // and their active lanes
    double fp64_threads;              // as Nsight Compute counts FP64 thread instructions
    double flops32, flops64, flops16; // a fused multiply-add is two
    double tensor_flops[TENSOR_TYPE_COUNT];
    double taken_branches;    // each also costs a fetch
    double stall_cycles;      // fixed by ptxas: issue, and dependences of known latency
    double waits[PIPE_COUNT]; // under the slowest pipe waited for
    double global_load_bytes; // over active lanes; textures and returning atomics too
    // Spills are not in the PTX, so no observer sees them. They are part of warps[PIPE_LOCAL].
    double spill_loads, spill_stores, spill_load_sectors, spill_store_sectors;
    double spill_waits; // the part of waits[PIPE_LOCAL] that is for spills
} MachineCounts;

// `arena`, `code` and `device` must outlive the module. Reads and assembles nothing yet.
MachineModule *machine_module(Arena *arena, const DeviceCode *code, const Device *device);
// A kernel's resources alone, for attribute and occupancy queries. False if they are unknown.
bool machine_resources(MachineModule *module, const char *symbol, KernelResources *resources);
// Never fails: see `fidelity`. The listing must outlive the result, which is in the module's arena.
const MachineKernel *machine_kernel(MachineModule *module, const PtxListing *listing);

// `executed` is by listing index, for one launch or summed over several. Cheap enough for every
// launch; not thread-safe for one kernel.
void machine_count(const MachineKernel *kernel, const ExecCount *executed, MachineCounts *total);
// The same split by listing index, added to `each`. Slower: call it on sums, at the end.
void machine_count_each(const MachineKernel *kernel, const ExecCount *executed,
                        MachineCounts *each);

typedef enum MachineChangeKind {
    CHANGE_NO_REGISTER_CAP, // no launch bounds or -maxrregcount, for blocks of `value` threads
    CHANGE_REGISTER_CAP,    // at most `value` registers
    CHANGE_NO_DEBUG_CALLS,  // without the printf and assert calls that never ran
    CHANGE_CONSTANT,        // the parameter numbered `parameter` always has the bits `value`
    CHANGE_NO_ALIASING,     // loads through the parameters in the bit mask `value` are read-only
} MachineChangeKind;

typedef struct MachineChange {
    MachineChangeKind kind;
    uint32_t parameter;
    uint64_t value;
} MachineChange;

// What if? Assembles the kernel with a change. The result takes the same `executed` counts and has
// the same listing indices. Null if it cannot be built, or if a look at `executed` shows that the
// change cannot matter; that test is quick, so ask freely. A build takes 30 ms or more, once.
const MachineKernel *machine_variant(const MachineKernel *kernel, const ExecCount *executed,
                                     MachineChange change);
// The edits alone, as PTX for a real GPU. `limits`, unless null, is the directives that replace the
// kernel's launch bounds and register cap; `constants` are of the kind CHANGE_CONSTANT.
DeviceCode machine_edit(Arena *arena, DeviceCode code, const struct PtxListing *listing,
                        const char *limits, const MachineChange *constants, size_t count);
