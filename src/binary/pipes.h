// The pipes of a multiprocessor: the execution units among which machine instructions are divided.
#pragma once

// X(enumerator, stored name)
#define MACHINE_PIPES(X)                                                              \
    X(FP32, "fp32")           /* add, multiply, fused multiply-add */                 \
    X(FP64, "fp64")           /* also double comparisons */                           \
    X(HALF, "half")           /* half and bfloat16, scalar or paired */               \
    X(INTEGER, "integer")     /* the ALU: add, logic, shift, compare, select, move */ \
    X(MULTIPLY, "multiply")   /* integer multiply-add, on half of the FP32 units */   \
    X(SPECIAL, "special")     /* reciprocal, root, sine, logarithm; bit counts */     \
    X(CONVERT, "convert")     /* between 32-bit and narrower formats */               \
    X(CONVERT64, "convert64") /* to or from a 64-bit format */                        \
    X(TENSOR, "tensor")       /* matrix multiply-accumulate */                        \
    X(GLOBAL, "global")       /* loads, stores and atomics; generic ones too */       \
    X(LOCAL, "local")         /* arrays and spills */                                 \
    X(SHARED, "shared")       /* loads, stores and atomics */                         \
    X(SHUFFLE, "shuffle")     /* through the shared memory's crossbar */              \
    X(TEXTURE, "texture")     /* and surfaces */                                      \
    X(CONSTANT, "constant")   /* loads that are not folded into an operand */         \
    X(UNIFORM, "uniform")     /* once a warp, on the uniform datapath */              \
    X(BARRIER, "barrier")     /* block barriers and fences */                         \
    X(CONTROL, "control")     /* branches, reconvergence, special registers, the rest */

typedef enum MachinePipe {
#define X(name, text) PIPE_##name,
    MACHINE_PIPES(X)
#undef X
        PIPE_COUNT
} MachinePipe;

extern const char *const machine_pipe_names[PIPE_COUNT];
