// What each value of a listing is computed from: thread and block indices, kernel parameters,
// variables and loads. Counters show that an access scatters; this shows that its index was read
// from memory. A value has the origins of all that is ever written to it, through calls too.
#pragma once

#include "ptx/values.h"

typedef enum PtxTrait {
    PTX_FROM_THREAD_X = 1 << 0,
    PTX_FROM_THREAD_Y = 1 << 1, // or z
    PTX_FROM_BLOCK_X = 1 << 2,
    PTX_FROM_BLOCK_Y = 1 << 3, // or z
    PTX_FROM_GRID_SIZE = 1 << 4,
    PTX_FROM_LOAD = 1 << 5,
    PTX_FROM_GATHER = 1 << 6,     // a load from an address that differs between threads
    PTX_FROM_COORDINATE = 1 << 7, // a float turned into an integer
    // Why it is a double. Turning it into a float clears these.
    PTX_FROM_WIDENING = 1 << 8,       // a float turned into a double
    PTX_FROM_DOUBLE_LITERAL = 1 << 9, // or a double argument, or a double math function
    PTX_FROM_DOUBLE_DATA = 1 << 10,   // a double from memory, or one that a loop accumulates

    PTX_FROM_THREAD = PTX_FROM_THREAD_X | PTX_FROM_THREAD_Y,
    PTX_FROM_BLOCK = PTX_FROM_BLOCK_X | PTX_FROM_BLOCK_Y,
    PTX_FROM_POSITION = PTX_FROM_THREAD | PTX_FROM_BLOCK,
    PTX_FROM_DOUBLE = PTX_FROM_WIDENING | PTX_FROM_DOUBLE_LITERAL | PTX_FROM_DOUBLE_DATA,
} PtxTrait;

// What is loaded keeps only the position of its address: not its parameters, nor its variable.
typedef struct PtxOrigin {
    uint32_t traits;             // PtxTrait bits
    uint64_t parameters;         // a bit for each of the kernel's first 64
    const PtxVariable *variable; // the first that its address was found in; or null
} PtxOrigin;

typedef struct PtxOrigins {
    const PtxOrigin *of;        // by value
    const PtxOrigin *inputs;    // by step: of all that it takes as data, with its guard
    const PtxOrigin *addresses; // by step
} PtxOrigins;

// They are larger than the graph and wanted for less long, so the caller keeps them.
const PtxOrigins *ptx_origins(Arena *arena, const PtxValues *values);

// Whether an address is in one of the math library's own tables, which hold no data of the user's.
bool ptx_is_library_table(const PtxOrigin *address);
