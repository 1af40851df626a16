// The map from a kernel's PTX to its machine code, which the files of this folder share.
//
// An *op* is one machine instruction. It is a *counterpart* if it does the very thing that its PTX
// instruction names, and a *helper* otherwise. A *region* is the blocks of ops that always run
// equally often, and its *home* is the PTX block whose count tells how often. The passes, in order:
//   ops.c       decodes the code, and ties each op to the PTX instruction that it came from
//   graph.c     splits the ops into blocks, and groups those into regions
//   regions.c   finds each region's home and, for a launch, how often each region ran
//   waits.c     finds which results a warp stands waiting for
//   operands.c  finds the cycles that are lost to reading registers
//   accesses.c  says what became of each PTX access
//   fetch.c     finds, for a launch, which blocks miss the instruction caches
//   count.c     turns how often each region ran into MachineCounts
#pragma once

#include "binary/sass.h"
#include "machine/machine.h"
#include "ptx/values.h"
#include "support/map.h"

#define NONE UINT32_MAX

// One machine instruction.
typedef struct MachineOp {
    SassInstruction sass;
    uint32_t index;  // the listing index that it is charged to
    uint32_t target; // the op that it branches to or calls, or NONE
    uint32_t block;
    PtxIndices cases;    // the ops that a jump table leads to
    bool has_line;       // the line table names `index`; else that is only a neighbour's
    bool is_counterpart; // of that PTX instruction
    bool is_spill;
    bool holds_all;        // a guarded load for which the warps that skip it wait too
    uint8_t operand_stall; // cycles
    float wait;            // the part of its latency that the warp stands waiting for
    float hit_wait;        // the same, if every global load hits in L1
    float freeing_stall;   // cycles that it waits until an earlier op has read its operands
    float lead;            // for a global load, the part of its latency that no earlier one shares
} MachineOp;

typedef struct MachineBlock {
    uint32_t first, end;
    PtxIndices successors, predecessors; // without paths that are taken never to run
    PtxIndices callers;
    uint32_t rank;       // its place in `order`, or NONE if nothing leads to it
    uint32_t region;     // NONE if nothing leads to it
    uint32_t last_latch; // for a loop's header, the last block that leads back to it; else NONE
    uint32_t loop_depth;
    double misses, far_misses; // of each of its ops, in the launch last solved
    double far_jumps;          // that land on it, likewise
    uint32_t helper_root;      // for a helper's block, the one that its callers call
    bool is_root;              // of a function or subroutine
    bool is_helper;            // in a subroutine of ptxas's own, such as a 64-bit division
} MachineBlock;

// How often some code ran.
typedef struct RunCount {
    double warps, lanes;
} RunCount;

typedef struct MachineRegion {
    PtxIndices blocks; // in order; the first leads
    uint32_t home;     // the first listing index of the PTX block that it stands for, or NONE
    uint32_t copies;   // of that block, in this region
    // Regions that hold copies of the same code share its count. They form a list.
    uint32_t first_sibling, next_sibling;
    RunCount flow, bound; // in the launch last solved: how often it ran, and the most it could have
    double unclaimed;     // in the first sibling, while solving: the count not yet given out
} MachineRegion;

// The PTX side of the map, for one instruction.
typedef struct PtxSide {
    uint32_t start;    // the listing index of its function
    uint32_t block;    // the listing index at which its block starts
    uint32_t absorber; // where the block starts at whose count its code runs; often `block`
    PtxIndices ops;
} PtxSide;

struct MachineMap {
    Arena *arena;
    MachineModule *module;
    const PtxListing *listing;
    PtxSide *sources; // by listing index
    const PtxValues *values;
    ARRAY(MachineOp) ops;
    PtxIndices roots; // the ops at which sections of code start
    ARRAY(MachineBlock) blocks;
    PtxIndices order;             // each block after those that lead to it, back edges aside
    ARRAY(MachineRegion) regions; // in that order too
    bool has_siblings;
    struct Weights *weights;
    Map variants; // MachineKernels, by their edits
    const Device *device;
};

static inline MachineOp *map_last_op(const MachineMap *map, uint32_t block)
{
    return &map->ops.items[map->blocks.items[block].end - 1];
}

static inline const PtxInstruction *map_ptx(const MachineMap *map, uint32_t index)
{
    return map->listing->instructions.items[index];
}

static inline const PtxBlock *map_ptx_block(const MachineMap *map, uint32_t index)
{
    return ptx_step_block(map->values, index);
}

static inline const PtxFlow *map_ptx_flow(const MachineMap *map, uint32_t index)
{
    return ptx_step_part(map->values, index)->flow;
}

static inline bool op_is_access(const MachineOp *op)
{
    return op->sass.opcode->role >= SASS_LOAD && op->sass.opcode->role <= SASS_COPY;
}

// False if the cubin's line tables do not cover the kernel.
bool ops_decode(MachineMap *map, const Cubin *cubin);
// Makes up one op for each PTX instruction, for a kernel that has no machine code.
void ops_imitate(MachineMap *map);
void graph_build(MachineMap *map);
void regions_place(MachineMap *map);
// How many copies of a PTX block a region holds.
uint32_t regions_copies(const MachineMap *map, const MachineRegion *region, uint32_t home);
void regions_solve(MachineMap *map, const ExecCount *executed);
void operands_find_stalls(MachineMap *map);
// After regions_solve. Sets the blocks' misses, unless it returns false because there are none.
bool fetch_solve(MachineMap *map);
void waits_find(MachineMap *map);
const MachineAccess *accesses_find(const MachineMap *map, bool is_mapped);
void count_prepare(MachineMap *map);

// Assembles and maps an edited text of a kernel, in which no line has moved. Null on failure.
const MachineKernel *module_assemble(const MachineMap *like, const char *ptx, const char *options);
const char *module_options(const MachineMap *map);
// The kernel's text with the module's other kernels blanked, so that it assembles quickly.
char *module_kernel_text(Arena *arena, const PtxListing *listing);
