// Variants of a kernel: what ptxas would make of it after one change, such as another register cap.
// A rule prices such a repair from the variant's counts, with no need to run the kernel again.
#pragma once

#include "machine/machine.h"

typedef enum MachineChangeKind {
    CHANGE_NO_REGISTER_CAP, // no launch bounds or -maxrregcount, for blocks of `value` threads
    CHANGE_REGISTER_CAP,    // at most `value` registers
    CHANGE_NO_DEBUG_CALLS,  // without the printf and assert calls that never ran
    CHANGE_CONSTANT,        // the parameter numbered `parameter` always has the bits `value`
    CHANGE_NO_ALIASING,     // loads through the parameters in the bit mask `value` are read-only
    CHANGE_FAST_MATH,       // float division and roots are approximate, and denormals are zero
    CHANGE_NO_WIDTH_TESTS,  // 64-bit divisions whose operands always fitted are made in 32 bits
} MachineChangeKind;

typedef struct MachineChange {
    MachineChangeKind kind;
    uint32_t parameter;
    uint64_t value;
} MachineChange;

// Assembles the kernel with a change. The result takes the same `executed` counts and has
// the same listing indices. Null if it cannot be built, or if a look at `executed` shows that the
// change cannot matter; that test is quick, so ask freely. A build takes 30 ms or more, once.
const MachineKernel *machine_variant(const MachineKernel *kernel, const ExecCount *executed,
                                     MachineChange change);
// The edits alone, as PTX for a real GPU. `limits`, unless null, is the directives that replace the
// kernel's launch bounds and register cap; `constants` are of the kind CHANGE_CONSTANT.
DeviceCode machine_edit(Arena *arena, DeviceCode code, const PtxListing *listing,
                        const char *limits, const MachineChange *constants, size_t count);
