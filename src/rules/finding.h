// What a rule found: one cause, where it is, what it costs and how to repair it. A finding is plain
// data, and needs nothing from the profile that it came from.
#pragma once

#include "source/source.h"
#include "support/array.h"
#include "support/dim3.h"

#include <stdbool.h>

// X(constant, name, group, summary). Its page is docs/rules/<name>.md.
#define RULES(X)                                                                                  \
    X(UNCOALESCED_ACCESS, "uncoalesced-access", MEMORY, "lanes spread over needless sectors")     \
    X(STRUCT_LAYOUT, "struct-layout", MEMORY, "each thread walks its own record")                 \
    X(MISALIGNED_ACCESS, "misaligned-access", MEMORY, "an offset or pitch off the sector grid")   \
    X(POOR_LOCALITY, "poor-locality", MEMORY, "indices read from memory scatter")                 \
    X(NARROW_ACCESS, "narrow-access", MEMORY, "too few bytes in flight a thread")                 \
    X(BANK_CONFLICT, "bank-conflict", MEMORY, "lanes queue for one bank of shared memory")        \
    X(MISSED_REUSE, "missed-reuse", MEMORY, "a block loads the same data many times")             \
    X(READ_ONLY_PATH, "read-only-path", MEMORY, "data that suits constant or texture memory")     \
    X(CONSTANT_DIVERGENCE, "constant-divergence", MEMORY, "lanes read different constants")       \
    X(POINTER_ALIASING, "pointer-aliasing", MEMORY, "accesses repeated in case pointers overlap") \
    X(LOCAL_ARRAY, "local-array", MEMORY, "a thread's array lives in local memory")               \
    X(REGISTER_SPILL, "register-spill", MEMORY, "registers spill to local memory")                \
    X(DOUBLE_PROMOTION, "double-promotion", CONTROL, "float data is widened, then narrowed")      \
    X(DOUBLE_PRECISION, "double-precision", CONTROL, "double data where FP64 is slow")            \
    X(SCALAR_HALF, "scalar-half", CONTROL, "half values handled one at a time")                   \
    X(SLOW_MATH, "slow-math", CONTROL, "precise division, roots and transcendentals")             \
    X(CONSTANT_ARGUMENT, "constant-argument", CONTROL, "a costly argument that never changes")    \
    X(DIVERGENT_BRANCH, "divergent-branch", CONTROL, "lanes of a warp take different paths")      \
    X(UNEVEN_LOOP, "uneven-loop", CONTROL, "a warp loops as long as its slowest lane")            \
    X(BARRIER_COST, "barrier-cost", CONTROL, "warps idle at barriers")                            \
    X(ATOMIC_CONTENTION, "atomic-contention", CONTROL, "many atomics on few addresses")           \
    X(CAS_LOOP, "cas-loop", CONTROL, "a compare-and-swap loop where an atomic would do")          \
    X(DEBUG_CALL, "debug-call", CONTROL, "a printf or assert that costs without running")         \
    X(BLOCK_SIZE, "block-size", LAUNCH, "blocks too small, too large or not whole warps")         \
    X(BLOCK_SHAPE, "block-shape", LAUNCH, "a block shape that splits rows")                       \
    X(SMALL_GRID, "small-grid", LAUNCH, "idle SMs, or a nearly empty last wave")                  \
    X(LOW_OCCUPANCY, "low-occupancy", LAUNCH, "registers or shared memory keep warps out")        \
    X(LATENCY_BOUND, "latency-bound", LAUNCH, "dependent chains with too few warps to hide them") \
    X(FUSABLE_KERNELS, "fusable-kernels", PROGRAM, "two launches that could be one kernel")       \
    X(UNUSED_RESULT, "unused-result", PROGRAM, "a launch or copy whose result nothing reads")     \
    X(PAGEABLE_COPY, "pageable-copy", PROGRAM, "large copies from unpinned memory")               \
    X(SMALL_COPIES, "small-copies", PROGRAM, "many small copies")                                 \
    X(REDUNDANT_COPY, "redundant-copy", PROGRAM, "data sent back unchanged, or sent twice")       \
    X(MISSED_OVERLAP, "missed-overlap", PROGRAM, "copy, compute and copy back in series")         \
    X(LAUNCH_OVERHEAD, "launch-overhead", PROGRAM, "many tiny launches, or a wait after each")    \
    X(MANAGED_FAULTS, "managed-faults", PROGRAM, "managed memory moved on first touch")           \
    X(BUILD_FLAGS, "build-flags", PROGRAM, "a debug build, or no machine code for the device")    \
    X(PORTABILITY, "portability", PROGRAM, "good on one device and costly on another")

#define RULE_CONSTANT(constant, name, group, summary) RULE_##constant,
typedef enum RuleId { RULES(RULE_CONSTANT) RULE_COUNT } RuleId;

typedef enum Level { LEVEL_NOTE, LEVEL_WARNING } Level;

typedef struct Location {
    const char *file;      // null without line tables
    uint32_t line, column; // the column is where the statement starts, or 0
} Location;

typedef ARRAY(Location) Locations;

// By file and line; columns play no part.
int location_compare(Location a, Location b);
bool location_same_line(Location a, Location b);

// What `warplint fix` could do. The lines to edit are the finding's, unless a field says otherwise.
typedef enum RepairKind {
    REPAIR_NONE,
    REPAIR_PAD_SHARED,    // rows of `row_bytes` in `variable` get `padding_bytes` more
    REPAIR_LAUNCH_BOUNDS, // __launch_bounds__(threads, blocks); with no blocks, loosen or drop it
    REPAIR_NATIVE_ATOMIC,
    REPAIR_WARP_SUM,
    REPAIR_FLOAT_MATH,
    REPAIR_FAST_MATH,
    REPAIR_BLOCK, // the launch takes `block`, and its grid changes to cover as much
    REPAIR_GRID,  // the launch takes `blocks` blocks; only right for a kernel that strides
    REPAIR_SWAP_INDICES,
    REPAIR_RESTRICT,
    REPAIR_DROP_DEBUG_CALL,
    REPAIR_SPECIALISE, // on `arguments`
    REPAIR_PIN_HOST,
    REPAIR_PREFETCH,
} RepairKind;

typedef struct RepairArgument {
    uint32_t parameter, bytes;
    uint64_t bits;
} RepairArgument;

typedef struct Repair {
    RepairKind kind;
    const char *variable; // as the source names it; null for dynamic shared memory
    uint32_t row_bytes, padding_bytes;
    uint32_t threads, blocks;
    bool as_given; // launch bounds that were measured: `threads` replaces the kernel's own
    Dim3 block;
    ARRAY(RepairArgument) arguments;
} Repair;

typedef enum PictureKind { PICTURE_NONE, PICTURE_SECTORS, PICTURE_BANKS } PictureKind;

// One real warp's access.
typedef struct WarpPicture {
    PictureKind kind;
    Dim3 block;                    // where it was in the grid
    uint32_t warp, mask;           // its number in the block, and its active lanes
    uint32_t bytes;                // a lane
    uint64_t addresses[WARP_SIZE]; // from a multiple of 128 at or below the lowest
} WarpPicture;

typedef struct Finding {
    RuleId rule;
    Level level;
    const char *kernel, *kernel_name; // symbol and readable name; null for a whole-program rule
    Location kernel_at;               // its first line
    Location at;                      // the costliest line of the cause
    Locations also;                   // its other lines
    Dim3 grid, block;                 // of the costliest launch; zero if it is about none
    Location launched_at;             // that launch's host line

    // Lower case, with no final stop. Code is in backquotes.
    const char *message;
    const char *counted; // the evidence
    const char *help;
    const char *caveat; // what the figures assume, or null
    bool sampled;       // the evidence is scaled up from some of the blocks or launches

    // The time of what it touches, summed over the run, as it is and with the repair.
    double before_us, after_us;
    bool measured;        // before_us is measured, and after_us is scaled from it
    double program_share; // the saving, as a fraction of the program's GPU time
    const char *device;   // its name

    Repair repair;
    WarpPicture picture;

    // What to underline. `mark` has no file until findings_mark has found it in the source.
    bool has_subject;
    SourceSubject subject;
    const char *subject_name; // or null
    SourceRange mark;
} Finding;

typedef ARRAY(Finding) Findings;

static inline double finding_speedup(const Finding *finding)
{
    return finding->after_us > 0 ? finding->before_us / finding->after_us : 1;
}

static inline double finding_saving_us(const Finding *finding)
{
    return finding->before_us - finding->after_us;
}

// "16,777,216". A rough count comes from a sample, and is good for three digits: "16,800,000".
const char *finding_count(Arena *arena, double count, bool is_rough);
// "2.0x faster kernel on h100 (86 us -> 44 us), 6% of the program's GPU time"
const char *finding_estimate(Arena *arena, const Finding *finding);
// Most time saved first; ties by file, line and rule, so that the order is repeatable.
void findings_sort(Findings *findings);
// Gives findings in the unit's files their exact range, and the source's own names.
void findings_mark(Arena *arena, Findings *findings, const SourceUnit *unit);
