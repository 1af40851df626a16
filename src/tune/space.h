// The space that `tune` searches: the knobs of a launch, and the changes that each choice stands
// for.
#pragma once

#include "binary/cubin.h"
#include "device/device.h"
#include "gpu/capture.h"
#include "ptx/ptx.h"
#include "rules/finding.h"
#include "tune/search.h"

typedef struct Macro {
    const char *name;
    Strings values;
} Macro;

typedef ARRAY(Macro) Macros;

typedef enum RegisterLimit {
    LIMIT_AS_BUILT,
    LIMIT_NONE,   // no limit, but that a block must fit if the kernel has launch bounds
    LIMIT_BOUNDS, // launch bounds that keep room for `limit_value` warps on an SM
    LIMIT_CAP,    // -maxrregcount=`limit_value`
} RegisterLimit;

// How a variant differs from the original. All zeros change nothing.
typedef struct Changes {
    Strings macros; // "-DTILE=8": they may change the host code too
    Strings flags;  // for nvcc, which change only device code
    Dim3 block;
    uint32_t half_waves; // the grid, as a multiple of half the blocks that the device holds
    RegisterLimit limit;
    uint32_t limit_value;
    bool fold; // the integer arguments become constants
    bool bypass_l1;
    bool has_carveout;
    uint32_t carveout; // percent
} Changes;

typedef ARRAY(Changes) Knob; // each choice changes one thing, and the first nothing

typedef struct Space {
    ARRAY(Knob) knobs;
} Space;

// What decides which knobs a launch has.
typedef struct SpaceFacts {
    const Device *device;
    const Capture *capture;
    const PtxListing *listing;
    KernelResources resources;
    uint32_t free_registers; // what ptxas takes with no limit; 0 if it cannot be assembled again
    bool has_sources;
    bool unsafe;
    Macros macros;
} SpaceFacts;

enum { SPACE_MOST_MACROS = 8 };

// Reads "TILE=8,16,32".
bool space_parse_macro(Arena *arena, const char *text, Macros *macros, Error *error);
Space space_make(Arena *arena, const SpaceFacts *facts);
Changes space_changes(Arena *arena, const Space *space, const Variant *variant);

typedef struct LaunchShape {
    Dim3 grid, block;
    uint32_t dynamic_shared;
} LaunchShape;

// The shape of a variant's launch. With another block, the grid covers the same threads, and each
// thread keeps its dynamic shared memory.
LaunchShape space_shape(const Device *device, const Capture *capture, const Changes *changes);
// The second argument of the launch bounds that LIMIT_BOUNDS stands for.
uint32_t space_least_blocks(const Device *device, const Changes *changes, Dim3 block);

// The arguments that `fold` makes constant.
RepairArguments space_constants(Arena *arena, const Capture *capture, const PtxFunction *kernel);
