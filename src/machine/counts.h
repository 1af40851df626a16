// What the hardware does in a launch, counted in machine instructions: the input of the time model.
// machine.h works these counts out from how often each PTX instruction ran.
#pragma once

#include "binary/pipes.h"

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
    double wide_products;     // the part of warps[PIPE_MULTIPLY] that takes that pipe twice
    double operand_stalls;    // cycles that schedulers lose to reading registers
    double taken_branches;    // each also costs a fetch
    double calls;             // of functions and of ptxas's own routines
    double pointer_calls;     // the part of those that goes through a pointer
    double stall_cycles;      // fixed by ptxas: issue, and dependences of known latency
    double waits[PIPE_COUNT]; // under the slowest pipe waited for
    double global_load_bytes; // over active lanes; textures and returning atomics too
    double code_misses, far_code_misses; // instructions that miss the first cache, and the second
    double far_code_jumps; // over code that seldom runs, to an instruction that misses both
    double heap_calls, heap_threads; // of malloc and free, and their active lanes
    // Spills are not in the PTX, so no observer sees them. They are part of warps[PIPE_LOCAL].
    double spill_loads, spill_stores, spill_load_sectors, spill_store_sectors;
    double spill_waits; // the part of waits[PIPE_LOCAL] that is for spills
    double hit_waits; // waits[PIPE_GLOBAL] were all loads to hit in L1: other work hides more then
} MachineCounts;
